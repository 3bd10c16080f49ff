// What can happen to a message, and when.
import type { CancelledReason, DroppedReason, TurnReason, UnconfirmedReason } from '../../protocol/reasons.js';
import type { Usage } from '../../protocol/views.js';
import { type Attempt, type Message, type OwnText, type Phase, wasDelivered } from './message.js';

export type Urgency = Pick<Message, 'now' | 'expiresAt' | 'persist' | 'asked'>;

type OwnHolds = Pick<Message, 'notBefore' | 'looping'>;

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
  /** How another message ended has been added to its text. */
  | { type: 'joined'; carries: string; from: string }
  /** Its work stands still, at a limit or for want of an answer. */
  | { type: 'stalled'; until: NonNullable<Attempt['stalled']>; progressed?: boolean; detail?: string }
  /** `calledOff` means that the agent will not go on after all, by someone's choice. */
  | { type: 'unstalled'; calledOff?: boolean }
  /** A limit holds it back. */
  | { type: 'limited' }
  /** A person lets it past the loop guard, or sends it before its time. */
  | { type: 'released'; from: 'loop' | 'schedule' }
  | { type: 'edited'; command?: boolean }
  | { type: 'moved'; seq: number }
  | { type: 'lost-track'; reason: UnconfirmedReason }
  | { type: 'cancelled'; reason?: CancelledReason }
  /** Its sender has ended its turn, so no outcome is awaited. */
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
  // One that waits to be carried on may prove to have had its answer, or to be beyond telling.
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
