import { BRANCH_PREFIX } from '../../base/git/notes.js';
import { isoTime, type MessageView } from '../../protocol/views.js';
import { deliveredAt, isInPool, isOpen, type Message, stateOf } from './message.js';

/** What a receipt says that needs neither the message's texts nor its tab. */
export type Outline = Omit<
  MessageView,
  'text' | 'reply' | 'reply_source' | 'hold' | 'behind' | 'check' | 'value' | 'value_text'
>;

/** True if any try reached the model, and false only if none can have. */
function seenByModel({ phase, attempt, earlierAttempts }: Message): boolean | null {
  if (phase.is === 'answered') return true;
  const verdicts = earlierAttempts.concat(attempt ?? []).map((one) => one.seenByModel);
  return verdicts.includes(true) || (verdicts.includes(null) ? null : false);
}

const timeOrNull = (ms: number | null | undefined) => (ms ? isoTime(ms) : null);

export function outlineOf(message: Message): Outline {
  const { id, tab, from, phase, queuedAt, attempt, notBefore, setback } = message;
  return {
    id,
    tab: isInPool(message) ? null : tab,
    from,
    state: stateOf(message),
    reason: ('reason' in phase && phase.reason) || null,
    queued_at: isoTime(queuedAt),
    delivered_at: timeOrNull(deliveredAt(message)),
    finished_at: timeOrNull('at' in phase ? phase.at : null),
    seen_by_model: seenByModel(message),
    usage: ('usage' in phase && phase.usage) || null,
    shared: phase.is === 'answered' && phase.shared,
    resumes_at: timeOrNull(isOpen(message) && !attempt ? (setback ? setback.retryAt : notBefore) : null),
    turns: message.earlierAttempts.concat(attempt ?? []).filter((one) => one.deliveredAt).length,
    group: message.group,
    key: message.dedupeKey ?? null,
    after: message.after ?? [],
    branch: message.branch ? BRANCH_PREFIX + message.branch.name : null,
    detail: message.detail ?? null,
  };
}
