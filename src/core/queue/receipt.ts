import { isoTime, type MessageView } from '../../protocol/views.js';
import { isOpen, type Message, stateOf } from './message.js';

/** What a receipt says that needs neither the message's texts nor its tab. */
export type Outline = Omit<MessageView, 'text' | 'reply' | 'reply_source' | 'hold' | 'behind'>;

/** True if any try reached the model, and false only if none can have. */
function seenByModel({ attempt, earlierAttempts }: Message): boolean | null {
  const verdicts = earlierAttempts.concat(attempt ?? []).map((one) => one.seenByModel);
  return verdicts.includes(true) || (verdicts.includes(null) ? null : false);
}

const timeOrNull = (ms: number | null | undefined) => (ms ? isoTime(ms) : null);

export function outlineOf(message: Message): Outline {
  const { id, tab, from, phase, queuedAt, attempt } = message;
  return {
    id,
    tab,
    from,
    state: stateOf(message),
    reason: ('reason' in phase && phase.reason) || null,
    queued_at: isoTime(queuedAt),
    delivered_at: timeOrNull(attempt?.deliveredAt),
    finished_at: timeOrNull('at' in phase ? phase.at : null),
    seen_by_model: seenByModel(message),
    usage: ('usage' in phase && phase.usage) || null,
    shared: phase.is === 'answered' && phase.shared,
    resumes_at: timeOrNull(isOpen(message) ? message.notBefore : null),
    turns: message.earlierAttempts.concat(attempt ?? []).filter((one) => one.deliveredAt).length,
  };
}
