// What can happen to a message, and when.
import type { CancelledReason, DroppedReason, FailedReason, UnconfirmedReason } from '../../protocol/reasons.js';
import type { Usage } from '../../protocol/views.js';
import {
  type Attempt,
  type Checkout,
  goesOn,
  isInPool,
  type Message,
  type OwnText,
  type Phase,
  wasDelivered,
} from './message.js';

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
  | { type: 'answered'; reply: string; source: 'transcript' | 'screen'; shared: boolean; usage?: Usage }
  /** Its turn is over with no reply, as a command's is. */
  | { type: 'ended'; reason?: 'no-reply-seen' }
  | {
      type: 'failed';
      reason: FailedReason;
      seenByModel?: boolean | null;
      usage?: Usage;
      progressed?: boolean;
      detail?: string;
    }
  /** One of those that it comes after has succeeded. */
  | { type: 'met'; id: string }
  | { type: 'lent'; tabId: string; tab: string }
  /** The tab that it was lent to cannot take it after all. */
  | { type: 'returned' }
  | { type: 'branched'; checkout: Checkout }
  /** With no `fault`, its reply has passed. `says` is what the agent is told if it has a try left. */
  | {
      type: 'judged';
      value?: string;
      checked?: Message['checked'];
      fault?: { reason: 'check' | 'bad-reply'; says: string; detail?: string };
    }
  | { type: 'closed'; tip?: string; fault?: { reason: 'commit' | 'commit-hook'; detail: string } }
  /** How another message ended has been added to its text. */
  | { type: 'joined'; carries: string; from: string }
  /** Its work stands still at a limit, until the agent's own timer or an answer to its dialog. */
  | { type: 'stalled'; until: NonNullable<Attempt['stalled']> }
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
  met: ['waiting'],
  lent: ['waiting'],
  returned: ['waiting'],
  branched: ['waiting'],
  judged: ['checking'],
  closed: ['closing'],
  joined: ['waiting'],
  stalled: ['working'],
  unstalled: ['working'],
  limited: ['waiting'],
  released: ['waiting'],
  edited: ['waiting'],
  moved: ['waiting'],
  cancelled: ['waiting', 'checking', 'unconfirmed'],
  expired: ['waiting'],
  abandoned: ['waiting', 'typing', 'working', 'checking'],
  repeated: ['waiting', 'typing'],
  hurried: ['waiting', 'typing'],
  persisted: ['waiting', 'typing', 'working'],
  requeued: ['failed', 'unconfirmed', 'cancelled', 'expired', 'dropped'],
};

export function canHappen(message: Message, type: MessageEvent['type']): boolean {
  const { phase, setback } = message;
  if (phase.is === 'waiting' && (type === 'answered' || type === 'lost-track')) return setback !== undefined;
  if ((type === 'edited' || type === 'joined') && (goesOn(message) || message.first)) return false;
  if (type === 'expired' && goesOn(message) && wasDelivered(message)) return false;
  if ((type === 'lent' && !isInPool(message)) || (type === 'returned' && !message.lent)) return false;
  return POSSIBLE_IN[type].includes(phase.is);
}
