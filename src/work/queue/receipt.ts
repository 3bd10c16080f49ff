// Messages and tasks as people see them: each has one id and one receipt.
import {
  isLimitOrLogin,
  isOpen,
  type Message,
  deliveredAt as messageDeliveredAt,
  wasTurnedAway as messageWasTurnedAway,
  stateOf as stateOfMessage,
} from '../../core/messages/message.js';
import { anySeen, type Outline, outlineOf as outlineOfMessage, timeOrNull } from '../../core/messages/receipt.js';
import type { Reason } from '../../protocol/reasons.js';
import { isoTime, type MessageState } from '../../protocol/views.js';
import { branchOf, isInPool, stateOfTask, type Task } from '../tasks/task.js';

export type Receipt = Task | (Message & { pool?: undefined; after?: undefined });

export const isTask = (receipt: Receipt): receipt is Task => 'attempts' in receipt;

export const stateOf = (receipt: Receipt): MessageState =>
  isTask(receipt) ? stateOfTask(receipt) : stateOfMessage(receipt);

export const isQueued = (receipt: Receipt): boolean => stateOf(receipt) === 'queued';

export const reasonOf = ({ phase }: Receipt): Reason | undefined => ('reason' in phase ? phase.reason : undefined);

export const deliveredAt = (receipt: Receipt): number | undefined =>
  isTask(receipt) ? receipt.round.deliveredAt : messageDeliveredAt(receipt);

/** An agent has it, or it is being checked. */
export const isUnderWay = ({ phase }: Receipt): boolean => ['working', 'running', 'closing'].includes(phase.is);

/** An `ask` that left at a known limit, with nothing typed. */
export const wasTurnedAway = (receipt: Receipt): boolean =>
  isTask(receipt) ? isLimitOrLogin(reasonOf(receipt)) && !receipt.round.deliveredAt : messageWasTurnedAway(receipt);

/** `prompt` is the message that a task has under way. */
export function outlineOf(receipt: Receipt, prompt?: Message): Outline {
  if (!isTask(receipt)) return outlineOfMessage(receipt);
  const { id, from, phase, sent, round, work } = receipt;
  const live = prompt && outlineOfMessage(prompt);
  return {
    id,
    tab: isInPool(receipt) ? null : receipt.tab,
    from,
    state: stateOfTask(receipt),
    reason: reasonOf(receipt) ?? null,
    queued_at: isoTime(receipt.queuedAt),
    delivered_at: timeOrNull(round.deliveredAt),
    finished_at: timeOrNull('at' in phase ? phase.at : null),
    seen_by_model: anySeen([sent.seen, live ? live.seen_by_model : false]),
    usage: ('usage' in phase && phase.usage) || null,
    shared: phase.is === 'answered' && phase.shared,
    resumes_at: live ? live.resumes_at : timeOrNull(isOpen(receipt) && !round.deliveredAt ? receipt.notBefore : null),
    turns: sent.turns + (live?.turns ?? 0),
    group: receipt.group,
    key: receipt.dedupeKey ?? null,
    after: receipt.after ?? [],
    branch: branchOf(receipt) ?? null,
    detail: receipt.detail ?? receipt.fault ?? live?.detail ?? null,
    flags: receipt.flags ?? [],
    worktree: work?.worktree ?? null,
  };
}
