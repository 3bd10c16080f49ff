import { isoTime, type MessageView } from '../../protocol/views.js';
import { attemptsOf, deliveredAt, isOpen, lastAttempt, type Message, stateOf } from './message.js';

/** The fields of a receipt that need neither the message's texts nor its tab. */
export type Outline = Omit<
  MessageView,
  'text' | 'reply' | 'reply_source' | 'hold' | 'behind' | 'check' | 'value' | 'value_text'
>;

/** True if any try reached the model, and false only if none can have. */
export const anySeen = (verdicts: (boolean | null)[]): boolean | null =>
  verdicts.includes(true) || (verdicts.includes(null) ? null : false);

export const timeOrNull = (ms: number | null | undefined): string | null => (ms ? isoTime(ms) : null);

/** What a receipt is waiting for. */
export type Wait = Pick<MessageView, 'hold' | 'behind'> & { resumesAt?: number };

/** The view of a message or a task. A task's then gets its check and its value. */
export function viewOf(
  { id, tab, from, state, reason, queued_at, delivered_at, ...rest }: Outline,
  { hold, behind, resumesAt }: Wait,
  { text, reply, reply_source }: Pick<MessageView, 'text' | 'reply' | 'reply_source'>,
): MessageView {
  return {
    id,
    tab,
    from,
    text,
    state,
    hold,
    behind,
    reason,
    queued_at,
    delivered_at,
    reply,
    reply_source,
    ...rest,
    resumes_at: resumesAt ? isoTime(resumesAt) : hold === 'scheduled' ? rest.resumes_at : null,
    check: null,
    value: null,
    value_text: null,
  };
}

export function outlineOf(message: Message): Outline {
  const { id, tab, from, phase, queuedAt, attempt, notBefore, setback } = message;
  return {
    id,
    tab,
    from,
    state: stateOf(message),
    reason: ('reason' in phase && phase.reason) || null,
    queued_at: isoTime(queuedAt),
    delivered_at: timeOrNull(deliveredAt(message)),
    finished_at: timeOrNull('at' in phase ? phase.at : null),
    seen_by_model: phase.is === 'answered' || anySeen(attemptsOf(message).map((one) => one.seenByModel)),
    usage: ('usage' in phase && phase.usage) || null,
    shared: phase.is === 'answered' && phase.shared,
    resumes_at: timeOrNull(isOpen(message) && !attempt ? (setback ? setback.retryAt : notBefore) : null),
    turns: attemptsOf(message).filter((one) => one.deliveredAt).length,
    group: message.group,
    key: message.dedupeKey ?? null,
    after: [],
    branch: null,
    detail:
      (phase.is === 'failed' || isOpen(message) ? (attempt ?? (setback && lastAttempt(message)))?.detail : undefined) ??
      null,
    flags: [],
    worktree: null,
  };
}
