// What a task needs of whoever works on it. Its messages go through the ledger, by the worker's id.
import type { Message } from '../../core/messages/message.js';
import type { Conversation } from '../../core/tabs/record.js';
import type { Hold } from '../../protocol/holds.js';
import type { Task } from './task.js';

export interface Place {
  cwd: string;
  env: Record<string, string>;
}

export interface Worker {
  readonly id: string;
  readonly name: string;
  /** Which of a run's agents it is. */
  readonly agent?: string;
  /** Where its agent works between tasks, the agent's program, and the set-up command if it has its own. */
  readonly home: Place & { program?: string; setUp?: string };
  /** The worker's agent can be started in another directory. */
  readonly canBranch: boolean;
  /** What its queue is waiting for. */
  readonly hold: Hold | undefined;
  /** When the usage limit or the refused login that holds it now was first met. */
  readonly limitedSince: number | undefined;
  /** No end is known: the login is refused, or the limit has outlasted several tries. */
  readonly isOutIndefinitely: boolean;
  /** The worker's agent is running, and needs no person. */
  readonly isAvailable: boolean;
  /** What its agent printed last, if that has exited. */
  readonly lastWords?: string;
  readonly isAtDialog: boolean;
  readonly isIdle: boolean;
  readonly isInTurn: boolean;
  /** A script, and no person, has just pressed keys there. */
  readonly wasScripted: boolean;

  /** Resolves once its agent could be ended without cutting short a turn or spoiling a person's draft. */
  untilAtRest(signal: AbortSignal): Promise<void>;
  /** Starts its agent in a task's worktree. Returns whether that goes on with the `earlier` conversation. */
  enter(taskId: string, place: Place, earlier?: Conversation): Promise<boolean>;
  /** Ends that agent, and starts one at home. Does nothing if it is not in that task's worktree. */
  leave(taskId: string): Promise<void>;
  /** Where its agent is running now, and with which variables. */
  agentPlace(): Promise<Place>;
  /** The processes that the agent itself consists of, as opposed to what its commands have left running. */
  agentProcesses(): Promise<number[]>;
  /** With `taskId`, only while its agent is in that task's worktree. */
  conversation(taskId?: string): Promise<Conversation | undefined>;
  /** Ends the turn that this message began, and takes its text out of the composer. */
  stopTurn(message: Message): Promise<void>;
  /** The reply to the first turn that anyone completes after `since`. Undefined if `signal` is aborted first. */
  nextReply(since: number, signal: AbortSignal): Promise<{ text: string; source: 'transcript' | 'screen' } | undefined>;
  /** What the agent said last, without any plan, if its conversation shows that it has finished a turn since then. */
  lastReply(since: number): Promise<{ text: string; usedTools: boolean } | undefined>;
  /** Shows that a task is at work there, whatever its agent shows. */
  setBusy(isBusy: boolean): void;
}

export interface Workers {
  get(id: string): Worker | undefined;
  /** Whether another member of the task's pool could work on it. */
  hasOtherFor(task: Task): boolean;
}
