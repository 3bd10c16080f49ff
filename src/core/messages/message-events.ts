import type { CancelledReason, DroppedReason, TurnReason, UnconfirmedReason } from '../../protocol/reasons.js';
import type { Usage } from '../../protocol/views.js';
import { type Attempt, type Message, type OwnText, type Phase, wasDelivered } from './message.js';

export type Urgency = Pick<Message, 'now' | 'expiresAt' | 'persist' | 'asked'>;

type OwnHolds = Pick<Message, 'notBefore' | 'looping'>;

export type MessageEvent =
  /** The gate has let the message through. */
  | { type: 'began'; attempt: Omit<Attempt, 'beganAt' | 'seenByModel'> }
  /** The pane changed after the gate's check, so nothing was typed. */
  | { type: 'backed-out' }
  | { type: 'submitted'; logOffset: number; echo?: string }
  /** The text has reached a program that is no agent. */
  | { type: 'written'; leaves: OwnText }
  | { type: 'taken' }
  /** The agent took the prompt and also kept it in its composer, as codex can at the end of a turn. */
  | { type: 'copy-seen' }
  /** Its prompt was found in a conversation. */
  | { type: 'recorded'; prompt: NonNullable<Attempt['prompt']> }
  | {
      type: 'answered';
      reply: string;
      source: 'transcript' | 'screen';
      shared: boolean;
      isLoose?: boolean;
      usage?: Usage;
    }
  /** Its turn is over with no reply, as a command's is. */
  | { type: 'ended'; reason?: 'no-reply-seen' }
  | {
      type: 'failed';
      reason: TurnReason;
      seenByModel?: boolean | null;
      usage?: Usage;
      progressed?: boolean;
      detail?: string;
    }
  | { type: 'parked'; parked: boolean }
  /** Another message's reply has been appended to this one's text. */
  | { type: 'joined'; carries: string; from: string }
  /** The agent's work is stopped by a limit, or by a model that does not answer. */
  | { type: 'stalled'; until: NonNullable<Attempt['stalled']>; progressed?: boolean; detail?: string }
  /** `calledOff`: someone cancelled the agent's plan to continue. */
  | { type: 'unstalled'; calledOff?: boolean }
  /** A usage limit holds the message back. */
  | { type: 'limited' }
  /** A person lets it past the loop guard, or sends it before its time. */
  | { type: 'released'; from: 'loop' | 'schedule' }
  | { type: 'edited'; command?: boolean }
  | { type: 'moved'; seq: number }
  | { type: 'lost-track'; reason: UnconfirmedReason }
  | { type: 'cancelled'; reason?: CancelledReason }
  /** The sender has interrupted the turn, so no outcome is awaited. */
  | { type: 'stopped' }
  | { type: 'expired' }
  /** Its tab's program is gone. */
  | { type: 'abandoned'; reason: DroppedReason; keepsQueue?: boolean }
  /** Another request asked for the same. */
  | ({ type: 'repeated' } & Urgency)
  | { type: 'hurried' }
  /** It is asked again, this time with `--persist`. */
  | { type: 'persisted' }
  | ({ type: 'requeued'; seq: number; first?: boolean; requestId?: string } & Urgency & OwnHolds);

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
  // While a message waits for a retry, the conversation may show that it was answered, or leave that unknown.
  answered: ['working', 'waiting'],
  ended: ['working'],
  failed: ['waiting', 'typing', 'working'],
  'lost-track': ['typing', 'waiting'],
  parked: ['waiting'],
  joined: ['waiting'],
  stalled: ['working'],
  unstalled: ['working'],
  limited: ['waiting'],
  released: ['waiting'],
  edited: ['waiting'],
  moved: ['waiting'],
  cancelled: ['waiting', 'unconfirmed'],
  stopped: ['waiting', 'typing', 'working'],
  expired: ['waiting'],
  abandoned: ['waiting', 'typing', 'working'],
  repeated: ['waiting', 'typing'],
  hurried: ['waiting', 'typing'],
  persisted: ['waiting', 'typing', 'working'],
  requeued: ['failed', 'unconfirmed', 'cancelled', 'expired', 'dropped'],
};

export function canHappen(message: Message, type: MessageEvent['type']): boolean {
  const { phase, setback } = message;
  if (phase.is === 'waiting' && (type === 'answered' || type === 'lost-track')) return setback !== undefined;
  if ((type === 'edited' || type === 'joined') && (setback || message.first)) return false;
  if (type === 'expired' && setback && wasDelivered(message)) return false;
  return POSSIBLE_IN[type].includes(phase.is);
}
