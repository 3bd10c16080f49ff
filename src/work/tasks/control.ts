import type { Clock } from '../../base/system/clock.js';
import type { Ledger } from '../../core/messages/ledger.js';
import { isOpen } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import type { CancelledReason } from '../../protocol/reasons.js';
import { ACCEPTABLE_REASONS } from '../../protocol/reasons.js';
import { endOfWaiting, type Prompts } from './prompts.js';
import { isGrave, isInPool, stateOfTask, type Task } from './task.js';
import type { TaskLedger, Update } from './task-ledger.js';
import {
  atStage,
  closing,
  inRound,
  reopened,
  reopenedForReplies,
  tellingReplies,
  withOutcomeOf,
} from './transitions.js';

/** Failures after the agent had finished. A retry first checks whether the work passes now. */
const REFUSED_AFTER_ITS_TURN = ['check', 'commit', 'commit-hook', 'unfinished', 'flagged', 'review'];

const reasonOf = ({ phase }: Task) => ('reason' in phase && phase.reason) || '';

export class TaskControl {
  constructor(
    private readonly tasks: TaskLedger,
    private readonly ledger: Ledger,
    private readonly prompts: Prompts,
    private readonly clock: Clock,
  ) {}

  /** Works in any state, and leaves an ended task as it is. */
  cancel(task: Task, reason?: CancelledReason): Task {
    const { tasks, ledger } = this;
    const ending = { is: 'cancelled', at: 0, reason } as const;
    const dropsReplies = { heardReplies: task.replies?.length };
    const next = task.phase.is === 'closing' && task.phase.next.is;
    // A run's task that is closing as answered has landed.
    if (next === 'cancelled' || (next === 'answered' && task.run)) return task;
    if (task.phase.is !== 'waiting') return isOpen(task) ? tasks.commit(task.id, closing(ending), dropsReplies) : task;
    const message = this.prompts.of(task);
    const end = (now: Task) => endOfWaiting(now, ending, this.clock.wall());
    const cancelled = tasks.commit(task.id, withOutcomeOf(task, message), end, dropsReplies);
    if (message) ledger.record(message, { type: 'stopped' });
    return cancelled;
  }

  /** The task's branch and worktree are kept. */
  drop(task: Task): Task {
    if (isOpen(task)) return this.cancel(task);
    if (task.run && task.phase.is === 'cancelled' && !task.phase.reason) return task;
    return this.tasks.commit(task.id, { phase: { is: 'cancelled', at: this.clock.wall() }, detail: 'it was dropped' });
  }

  retry(task: Task, ...updates: Update[]): Task {
    const skipsTurn = !!task.branch && !!task.answer && REFUSED_AFTER_ITS_TURN.includes(reasonOf(task));
    const round = { skipsTurn, changesFrom: task.round.changesFrom, renewsBase: !!task.work?.base };
    // A person's reply that was cut short is sent again.
    const says = task.says?.from === 'cs' ? undefined : task.says;
    return this.tasks.commit(task.id, reopened(task, this.ledger.nextSeq()), { round, says }, ...updates);
  }

  /** A running task gets the reply when it ends, or at once if its turn was interrupted. */
  reply(task: Task, reply: { text: string; from: string }, ...updates: Update[]): Task {
    const { id, replies = [], round } = task;
    const question = reasonOf(task) === 'blocked' ? task.detail : undefined;
    const added = { replies: [...replies, { ...reply, question }] };
    if (round.interruptedAt && task.phase.is === 'running')
      return this.tasks.commit(id, added, tellingReplies, inRound(task, { interruptedAt: undefined }), ...updates);
    if (!isOpen(task))
      return this.tasks.commit(id, added, (now) => reopenedForReplies(now, this.ledger.nextSeq()), ...updates);
    if (task.attempts.length === 0)
      throw new CsError(
        'failed',
        `${id} has not begun, so there is nothing to reply to; \`cs queue edit ${id}\` changes its text`,
      );
    // A task that was stopped must not first finish, and land, what the reply is meant to change.
    if (isInPool(task))
      return this.tasks.commit(
        id,
        added,
        (now) => tellingReplies(now, now.says?.text),
        inRound(task, { skipsTurn: undefined }),
        ...updates,
      );
    return this.tasks.commit(id, added, ...updates);
  }

  /** Overrules the task's current flags, and judges its work again with no agent. */
  accept(task: Task, ...updates: Update[]): Task {
    const { id, flags = [], accepted = [], round } = task;
    const reason = reasonOf(task);
    if (!ACCEPTABLE_REASONS.includes(reason)) {
      const how = reason ? `${stateOfTask(task)} (${reason})` : stateOfTask(task);
      throw new CsError(
        'failed',
        `${task.run?.key ?? id} is ${task.run && isOpen(task) ? 'not finished' : how}, and only flagged${task.run ? ', review' : ''} or no-change can be overruled; see \`cs task reply\``,
      );
    }
    const overruled = reason === 'flagged' ? flags.filter(isGrave).map(({ detail }) => detail) : [reason];
    const again = { accepted: [...accepted, ...overruled], round: { ...round, skipsTurn: true }, detail: undefined };
    return this.tasks.commit(id, again, { seq: this.ledger.nextSeq() }, atStage('prepare'), ...updates);
  }
}
