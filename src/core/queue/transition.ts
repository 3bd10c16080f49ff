import type { CancelledReason, DroppedReason, FailedReason, UnconfirmedReason } from '../../protocol/reasons.js';
import type { Usage } from '../../protocol/views.js';
import { type Attempt, type Message, type OwnText, type Phase, wasDelivered } from './message.js';
import { setbackOf } from './persistence.js';

type Urgency = Pick<Message, 'now' | 'expiresAt' | 'persist' | 'asked'>;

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
  | { type: 'failed'; reason: FailedReason; seenByModel?: boolean | null; usage?: Usage; progressed?: boolean }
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
  stalled: ['working'],
  unstalled: ['working'],
  limited: ['waiting'],
  released: ['waiting'],
  edited: ['waiting'],
  moved: ['waiting'],
  cancelled: ['waiting', 'unconfirmed'],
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
  if (type === 'edited' && (setback || message.first)) return false;
  if (type === 'expired' && setback && wasDelivered(message)) return false;
  return POSSIBLE_IN[type].includes(phase.is);
}

function withEarlier({ setback, earlierAttempts }: Message, last: Usage | undefined): Usage | undefined {
  const earlier = setback ? earlierAttempts.slice(setback.firstTry).flatMap(({ usage }) => usage ?? []) : [];
  return earlier.reduce(
    (sum: Usage | undefined, { input, output }) => ({
      input: input + (sum?.input ?? 0),
      output: output + (sum?.output ?? 0),
    }),
    last,
  );
}

const wishesOf = (message: Message, { persist, asked }: Urgency) => ({
  ...(persist && message.kind === 'poke' && { persist }),
  ...(asked && { asked }),
});

/** Back to the head of its queue, for the next of its turns. */
function waitingAgain(message: Message, progress: Partial<Attempt> = {}): Message {
  const tried = message.attempt ? { ...message.attempt, ...progress, stalled: undefined } : [];
  const earlierAttempts = message.earlierAttempts.concat(tried);
  return { ...message, phase: { is: 'waiting' }, attempt: undefined, earlierAttempts, first: true, now: undefined };
}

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

  const setBack = (reason: string, progress?: Partial<Attempt>, progressed?: boolean): Message | undefined => {
    const setback = setbackOf(message, reason, at, progressed);
    return setback && { ...waitingAgain(message, progress), setback };
  };

  switch (event.type) {
    case 'began': {
      const seenByModel = event.attempt.clears ? false : null;
      return { ...message, phase: { is: 'typing' }, attempt: { ...event.attempt, beganAt: at, seenByModel } };
    }
    case 'backed-out':
      return { ...message, phase: { is: 'waiting' }, attempt: undefined };
    case 'submitted':
      return to(phase, { submittedAt: at, logOffset: event.logOffset, echo: event.echo });
    case 'written':
      return to({ is: 'delivered', at }, { deliveredAt: at, leaves: event.leaves });
    case 'taken':
      return to({ is: 'working' }, message.attempt?.clears ? {} : { deliveredAt: at });
    case 'copy-seen':
      return to(phase, { copyRemains: true });
    case 'recorded':
      return to(phase, { prompt: event.prompt, seenByModel: true });
    case 'answered': {
      const { source, shared, usage } = event;
      return to(
        { is: 'answered', at, source, shared, usage: withEarlier(message, usage) },
        { seenByModel: true, echo },
      );
    }
    case 'ended':
      if (message.attempt?.clears) return { ...waitingAgain(message), clearedAt: at };
      return to({ is: 'delivered', at, reason: event.reason }, { echo });
    case 'failed': {
      const { reason, usage, seenByModel, progressed } = event;
      const seen = seenByModel === undefined ? {} : { seenByModel };
      const failed = { is: 'failed', at, reason, usage: withEarlier(message, usage) } as const;
      return setBack(reason, { ...seen, usage }, progressed) ?? to(failed, seen);
    }
    case 'lost-track':
      return setBack(event.reason) ?? to({ is: 'unconfirmed', at, reason: event.reason });
    case 'stalled':
      return {
        ...to(phase, { stalled: event.until }),
        outlastsLimit: event.until === 'timer' || message.outlastsLimit,
      };
    case 'unstalled':
      return { ...to(phase, { stalled: undefined }), outlastsLimit: !event.calledOff && message.outlastsLimit };
    case 'limited':
      return { ...message, outlastsLimit: true };
    case 'released':
      if (event.from === 'loop') return { ...message, looping: undefined };
      return {
        ...message,
        notBefore: undefined,
        setback: message.setback && { ...message.setback, retryAt: undefined },
      };
    case 'edited':
      return { ...message, command: event.command };
    case 'moved':
      return { ...message, seq: event.seq, placed: true };
    case 'cancelled':
      return to({ is: 'cancelled', at, reason: phase.is === 'unconfirmed' ? phase.reason : event.reason });
    case 'expired':
      return to({ is: 'expired', at });
    case 'abandoned': {
      const { reason, keepsQueue } = event;
      if (phase.is === 'waiting')
        return keepsQueue ? message : to({ is: message.setback ? 'failed' : 'dropped', at, reason });
      // What a person or a reboot has cut short is no try that came to nothing.
      const goesOn = keepsQueue && setBack(reason, {}, true);
      return goesOn || to({ is: phase.is === 'typing' ? 'unconfirmed' : 'failed', at, reason });
    }
    case 'repeated': {
      // The repeat's sender must be served as well as by a message of their own.
      const expiresAt = event.expiresAt && message.expiresAt && Math.max(event.expiresAt, message.expiresAt);
      return { ...message, ...wishesOf(message, event), repeated: true, now: event.now || message.now, expiresAt };
    }
    case 'hurried':
      return { ...message, now: true, placed: undefined };
    case 'persisted':
      return { ...message, persist: true };
    case 'requeued': {
      const { seq, now, first, expiresAt, requestId = message.requestId } = event;
      const earlierAttempts = message.earlierAttempts.concat(message.attempt ?? []);
      const afresh = { phase: { is: 'waiting' }, attempt: undefined, repeated: undefined } as const;
      // What is stuck in the composer goes on from there.
      const past = first ? {} : { setback: undefined, clearedAt: undefined, outlastsLimit: undefined };
      const holds = { notBefore: event.notBefore, looping: event.looping, placed: undefined };
      const kept = { ...message, ...wishesOf(message, event) };
      return { ...kept, ...afresh, ...past, ...holds, seq, now, first, expiresAt, requestId, earlierAttempts };
    }
  }
}
