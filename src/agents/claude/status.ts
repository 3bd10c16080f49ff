import { join } from 'node:path';
import { parseJson } from '../../base/system/expected.js';
import { listDir, readText } from '../../base/system/files.js';
import { signalProcess } from '../../base/system/processes.js';
import type { Activity, Report } from '../activity.js';
import { type AgentProcess, agentDir } from '../process.js';

/** Each claude process keeps one of these current for as long as it runs, interrupts and denials included. */
interface Status {
  pid: number;
  sessionId: string;
  status?: string;
  statusUpdatedAt?: number;
  /** Set when this claude runs a conversation in the background, for whichever terminal shows that job. */
  jobId?: string;
  /** The background job to which the conversation was moved, as by the Left key. This process only displays it. */
  parkedJobId?: string;
  /** No terminal shows that job. */
  unwatched?: boolean;
}

/** `shell` is idle, with a background shell still running. */
const ACTIVITIES: Record<string, Activity> = { idle: 'idle', shell: 'idle', busy: 'busy', waiting: 'dialog' };

export const stateFile = (agent: AgentProcess): string =>
  join(agentDir(agent, 'CLAUDE_CONFIG_DIR', ''), '.claude.json');

export const configDir = (agent: AgentProcess): string => agentDir(agent, 'CLAUDE_CONFIG_DIR', '.claude');

const statusIn = (file: string) => parseJson<Status>(readText(file) ?? '');

export function backgroundJobs(agent: AgentProcess): Status[] {
  const dir = join(configDir(agent), 'sessions');
  const all = listDir(dir).flatMap((name) => (name.endsWith('.json') && statusIn(join(dir, name))) || []);
  return all.filter(({ jobId, pid }) => jobId && signalProcess(pid, 0));
}

/** The status of the process that runs the conversation, which may be a background job. */
export function statusOf(agent: AgentProcess): Status | undefined {
  const own = statusIn(join(configDir(agent), 'sessions', `${agent.pids[0]}.json`));
  return own?.parkedJobId ? backgroundJobs(agent).find(({ jobId }) => jobId === own.parkedJobId) : own;
}

export function reportOf(agent: AgentProcess): Report | undefined {
  const status = statusOf(agent);
  const activity = ACTIVITIES[status?.status ?? ''];
  return activity && { source: 'status file', activity, at: status?.statusUpdatedAt, coversSubagents: true };
}
