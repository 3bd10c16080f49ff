import type { Observation, Reading } from '../../agents/classify.js';
import type { RunningAgent } from '../../agents/identify.js';
import type { AgentProcess } from '../../agents/process.js';
import type { ShellLine } from '../../agents/shell-line.js';
import type { ProcessInfo } from '../../base/system/processes.js';
import type { Hold } from '../../protocol/holds.js';
import type { TabState } from '../../protocol/views.js';
import type { PromptMark } from '../../terminal/log/signals.js';
import type { Pane } from '../../terminal/tmux/panes.js';

/** Output must stop for this long before a program that is no agent counts as waiting. */
export const QUIET_MS = 150;

/** Everything known about a tab's pane at one instant. */
export interface Snapshot {
  /** When the look began, by the wall clock and by the monotonic one. */
  at: number;
  tick: number;
  pane: Pane;
  /** When a client with this pane active last pressed a key, to the second. */
  keyAt?: number;
  foreground: ProcessInfo[];
  observation: Observation;
  logEnd: number;
  /** The program is not yet taking input, or may still raise a start-up dialog. */
  starting: boolean;
  agent?: RunningAgent & { place: AgentProcess; reading: Reading };
  /** The name of an agent that is running, and has no profile. */
  unprofiled?: string;
  /** The agent is a stopped job of the shell's. */
  suspended?: boolean;
  /** The interactive shell that has the keyboard. It has no `line` while it runs a builtin. */
  shell?: { name: string; line?: ShellLine };
  /** From the prompt hooks, when the tab's shell has them. */
  mark?: PromptMark;
}

export interface Status {
  state: TabState;
  agent: string | null;
  cwd: string;
  /** These two are set by the tab's queue. */
  hold: Hold | null;
  queueDepth: number;
}

export function stateOf(snapshot: Snapshot, delegating: boolean): TabState {
  const { pane, agent, shell, starting, mark, observation, foreground } = snapshot;
  if (pane.dead) return 'exited';
  if (agent?.reading.activity === 'dialog') return 'blocked';
  if (starting) return 'starting';
  if (agent) return delegating ? 'busy' : (agent.reading.activity as TabState);
  if (snapshot.unprofiled) return 'unknown';
  if (shell) return shell.line && (mark?.phase === 'prompt' || observation.quietMs >= QUIET_MS) ? 'idle' : 'busy';
  // For an instant after a shell's job has ended, nothing has the keyboard.
  const underShell = foreground[0]?.group !== pane.pid;
  return underShell || observation.quietMs < QUIET_MS ? 'busy' : 'idle';
}

/** A client's keys are timed to the second. */
export const KEY_ROUNDING_MS = 1000;
