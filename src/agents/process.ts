import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Entry } from '../base/system/process-table.js';
import { processEnvironment } from '../base/system/processes.js';

/** One agent, and where it keeps its files. One that has exited has no `pids`. */
export interface AgentProcess {
  pids: number[];
  /** The agent's command line without the arguments. */
  program: string[];
  cwd: string;
  /** The environment its tab was opened with, for systems that do not show a process's own. */
  env: Record<string, string | undefined>;
}

/** The agent's environment less `CS_TASK`, so that helpers which `cs` runs with it are not ended as strays. */
export function environmentOf({ pids, env }: AgentProcess): Record<string, string | undefined> {
  const own = processEnvironment(pids[0] ?? 0);
  const { CS_TASK: _, ...unmarked } = own.HOME ? own : env;
  return unmarked;
}

/** The folder that `variable` names, else `fallback` in the agent's home. */
export function agentDir(agent: AgentProcess, variable: string, fallback: string): string {
  const env = environmentOf(agent);
  return env[variable] || join(env.HOME ?? homedir(), fallback);
}

/** An `AgentProcess` for an agent that has not been started. */
export const notRunning = (cwd = process.cwd(), env: AgentProcess['env'] = process.env): AgentProcess => ({
  pids: [],
  program: [],
  cwd,
  env,
});

/**
 * The part of a pane's process tree that is the agent's own, and no command of its model's. Agents run commands in
 * sessions of their own. They keep their helpers on the pane's terminal, except those that `isOwnHelper` recognises.
 */
export function ownProcesses(tree: Entry[], isOwnHelper?: (argv: string[]) => boolean): Entry[] {
  const helperGroups = tree.filter(({ argv }) => isOwnHelper?.(argv)).map(({ pid }) => pid);
  return tree.filter(
    ({ terminalGroup, group }) => terminalGroup === tree[0]?.terminalGroup || helperGroups.includes(group),
  );
}
