import { homedir } from 'node:os';
import { join } from 'node:path';
import { processEnvironment } from '../../base/system/processes.js';
import type { Report } from '../classify.js';
import type { Outcome } from '../screen-outcome.js';

/** One running agent. */
export interface Subject {
  pids: number[];
  /** Its command line without the arguments. */
  program: string[];
  cwd: string;
  /** The environment its tab was opened with, for systems that do not show a process's own. */
  env: Record<string, string | undefined>;
}

export interface TurnQuery {
  prompt: string;
  /** When it was submitted. */
  since: number;
  /** The transcript it is already known to be in. */
  transcript?: string;
}

export interface FoundTurn {
  transcript: string;
  /** Absent while the transcript shows no end to the turn. */
  outcome?: Outcome;
}

/** Reads what an agent writes for its own use, so that nothing is added to its config and adopted ones work too. */
export interface Adapter {
  report?(subject: Subject): Report | undefined;
  findTurn(subject: Subject, query: TurnQuery): Promise<FoundTurn | undefined>;
  /** Two of these in one directory can be told apart only by what they were sent, and when. */
  anonymous?: boolean;
  /** Reading starts a process and takes about a second. */
  costly?: boolean;
}

export function environmentOf({ pids, env }: Subject): Record<string, string | undefined> {
  const own = processEnvironment(pids[0] ?? 0);
  return own.HOME ? own : env;
}

/** The folder that `variable` names, else `fallback` in the agent's home. */
export function agentDir(subject: Subject, variable: string, fallback: string): string {
  const env = environmentOf(subject);
  return env[variable] || join(env.HOME ?? homedir(), fallback);
}
