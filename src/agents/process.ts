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

/** How to recognise the processes that have left the terminal, and are the agent's own and no command of its model's. */
export interface Helpers {
  /** The process and all that stays in its process group. */
  withGroup(argv: string[]): boolean;
  /** The process alone, where a model's command could look the same. */
  alone(argv: string[]): boolean;
}

/** The part of a pane's tree that is its agent's own. Agents run commands in sessions of their own, off the terminal. */
export function ownProcesses(tree: Entry[], helpers?: Helpers): Entry[] {
  const groups = tree.filter(({ argv }) => helpers?.withGroup(argv)).map(({ pid }) => pid);
  return tree.filter(
    ({ terminalGroup, group, argv }) =>
      terminalGroup === tree[0]?.terminalGroup || groups.includes(group) || helpers?.alone(argv),
  );
}
