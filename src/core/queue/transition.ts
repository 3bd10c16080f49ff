import type { CancelledReason, DroppedReason, FailedReason, UnconfirmedReason } from '../../protocol/reasons.js';
import type { Usage } from '../../protocol/views.js';
import type { Attempt, Message, OwnText, Phase } from './message.js';

type Urgency = Pick<Message, 'now' | 'expiresAt'>;

export type MessageEvent =
  /** The gate has let it through. */
  | { type: 'began'; attempt: Omit<Attempt, 'beganAt' | 'seenByModel'> }
  /** The pane changed under the gate's eyes, and nothing was typed. */
  | { type: 'backed-out' }
  | { type: 'submitted'; logOffset: number; echo?: string }
  /** A program that is no agent has it. */
  | { type: 'written'; leaves: OwnText }
  | { type: 'taken' }
  /** Codex may both start a turn for a prompt and hand it back, when that meets the end of an earlier turn. */
  | { type: 'copy-seen' }
  /** Its prompt was found in a conversation. */
  | { type: 'recorded'; prompt: NonNullable<Attempt['prompt']> }
  | { type: 'answered'; reply: string; source: 'transcript' | 'screen'; shared: boolean; usage?: Usage }
  /** Its turn is over with no reply, as a command's is. */
  | { type: 'ended'; reason?: 'no-reply-seen' }
  | { type: 'failed'; reason: FailedReason; seenByModel?: boolean | null; usage?: Usage }
  | { type: 'lost-track'; reason: UnconfirmedReason }
  | { type: 'cancelled'; reason?: CancelledReason }
  | { type: 'expired' }
  /** Its tab's program is gone. */
  | { type: 'abandoned'; reason: DroppedReason }
  /** Another request asked for the same. */
  | ({ type: 'repeated' } & Urgency)
  | { type: 'hurried' }
  | ({ type: 'requeued'; seq: number; first?: boolean; requestId?: string } & Urgency);

/** The phases in which each event can happen. */
const POSSIBLE_IN: Record<MessageEvent['type'], Phase['is'][]> = {
  // A daemon that died before the paste leaves an attempt to be begun again.
  began: ['waiting', 'typing'],
  'backed-out': ['typing'],
  submitted: ['typing'],
  written: ['typing'],
  taken: ['typing'],
  'copy-seen': ['working'],
  recorded: ['typing', 'working'],
  answered: ['working'],
  ended: ['working'],
  failed: ['waiting', 'typing', 'working'],
  'lost-track': ['typing'],
  cancelled: ['waiting', 'unconfirmed'],
  expired: ['waiting'],
  abandoned: ['waiting', 'typing', 'working'],
  repeated: ['waiting', 'typing'],
  hurried: ['waiting', 'typing'],
  requeued: ['failed', 'unconfirmed', 'cancelled', 'expired', 'dropped'],
};

export const canHappen = (message: Message, type: MessageEvent['type']): boolean =>
  POSSIBLE_IN[type].includes(message.phase.is);

/**
 * The message after `event` at the time `at`. It is the same object when the event comes too late, as the end of a
 * paste does for a message whose tab was restarted meanwhile.
 */
export function transition(message: Message, event: MessageEvent, at: number): Message {
  if (!canHappen(message, event.type)) return message;
  const to = (phase: Phase, progress: Partial<Attempt> = {}): Message => ({
    ...message,
    phase,
    attempt: message.attempt && { ...message.attempt, ...progress },
  });
  const { phase } = message;
  // It can be a whole screen, and is kept only for finding the text in the composer again.
  const echo = message.attempt?.copyRemains ? message.attempt.echo : undefined;

  switch (event.type) {
    case 'began':
      return { ...message, phase: { is: 'typing' }, attempt: { ...event.attempt, beganAt: at, seenByModel: null } };
    case 'backed-out':
      return { ...message, phase: { is: 'waiting' }, attempt: undefined };
    case 'submitted':
      return to(phase, { submittedAt: at, logOffset: event.logOffset, echo: event.echo });
    case 'written':
      return to({ is: 'delivered', at }, { deliveredAt: at, leaves: event.leaves });
    case 'taken':
      return to({ is: 'working' }, { deliveredAt: at });
    case 'copy-seen':
      return to(phase, { copyRemains: true });
    case 'recorded':
      return to(phase, { prompt: event.prompt, seenByModel: true });
    case 'answered': {
      const { source, shared, usage } = event;
      return to({ is: 'answered', at, source, shared, usage }, { seenByModel: true, echo });
    }
    case 'ended':
      return to({ is: 'delivered', at, reason: event.reason }, { echo });
    case 'failed': {
      const { reason, usage, seenByModel } = event;
      return to({ is: 'failed', at, reason, usage }, seenByModel === undefined ? {} : { seenByModel });
    }
    case 'lost-track':
      return to({ is: 'unconfirmed', at, reason: event.reason });
    case 'cancelled':
      return to({ is: 'cancelled', at, reason: phase.is === 'unconfirmed' ? phase.reason : event.reason });
    case 'expired':
      return to({ is: 'expired', at });
    case 'abandoned':
      if (phase.is === 'waiting') return to({ is: 'dropped', at, reason: event.reason });
      return to({ is: phase.is === 'typing' ? 'unconfirmed' : 'failed', at, reason: event.reason });
    case 'repeated': {
      // The repeat's sender must be served as well as by a message of their own.
      const expiresAt = event.expiresAt && message.expiresAt && Math.max(event.expiresAt, message.expiresAt);
      return { ...message, repeated: true, now: event.now || message.now, expiresAt };
    }
    case 'hurried':
      return { ...message, now: true };
    case 'requeued': {
      const { seq, now, first, expiresAt, requestId = message.requestId } = event;
      const earlierAttempts = message.earlierAttempts.concat(message.attempt ?? []);
      const afresh = { phase: { is: 'waiting' }, attempt: undefined, repeated: undefined } as const;
      return { ...message, ...afresh, seq, now, first, expiresAt, requestId, earlierAttempts };
    }
  }
}
