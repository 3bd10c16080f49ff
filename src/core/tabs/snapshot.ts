import type { Subject } from '../../agents/adapters/adapter.js';
import type { Observation, Reading } from '../../agents/classify.js';
import type { RunningAgent } from '../../agents/identify.js';
import type { ShellLine } from '../../agents/shell-line.js';
import type { ProcessInfo } from '../../base/system/processes.js';
import type { TabState } from '../../protocol/views.js';
import type { PromptMark } from '../../terminal/log/signals.js';
import type { Pane } from '../../terminal/tmux/panes.js';

/** Output must stop for this long before a program that is no agent counts as waiting. */
export const QUIET_MS = 150;

/** Everything known about a tab's pane at one instant. */
export interface Snapshot {
  /** When the look began. */
  at: number;
  pane: Pane;
  foreground: ProcessInfo[];
  observation: Observation;
  logEnd: number;
  /** The program is not yet taking input, or may still raise a start-up dialog. */
  starting: boolean;
  agent?: RunningAgent & { subject: Subject; reading: Reading };
  /** The interactive shell that has the keyboard. It has no `line` while it runs a builtin. */
  shell?: { name: string; line?: ShellLine };
  /** From the prompt hooks, when the tab's shell has them. */
  mark?: PromptMark;
}

export function stateOf({ pane, agent, shell, starting, mark, observation, foreground }: Snapshot): TabState {
  if (pane.dead) return 'exited';
  if (agent?.reading.activity === 'dialog') return 'blocked';
  if (starting) return 'starting';
  if (agent) return agent.reading.activity as TabState;
  if (shell) return shell.line && (mark?.phase === 'prompt' || observation.quietMs >= QUIET_MS) ? 'idle' : 'busy';
  const underShell = foreground[0] !== undefined && foreground[0].group !== pane.pid;
  return underShell || observation.quietMs < QUIET_MS ? 'busy' : 'idle';
}
