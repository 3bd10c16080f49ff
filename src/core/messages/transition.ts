import type { CancelledReason, DroppedReason, TurnReason, UnconfirmedReason } from '../../protocol/reasons.js';
import type { Usage } from '../../protocol/views.js';
import { type Attempt, type Message, type OwnText, type Phase, wasDelivered } from './message.js';
import { mayPasteAgain, setbackOf } from './retry-policy.js';

type Urgency = Pick<Message, 'now' | 'expiresAt' | 'persist' | 'asked'>;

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
  /** The message's prompt was found in a conversation. */
  | { type: 'recorded'; prompt: NonNullable<Attempt['prompt']> }
  | {
      type: 'answered';
      reply: string;
      source: 'transcript' | 'screen';
      shared: boolean;
      isLoose?: boolean;
      usage?: Usage;
    }
  /** The turn is over with no reply, as a slash command's is. */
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
  /** The tab's program is gone. */
  | { type: 'abandoned'; reason: DroppedReason; keepsQueue?: boolean }
  /** Another request asked for the same. */
  | ({ type: 'repeated' } & Urgency)
  | { type: 'hurried' }
  /** The request was repeated with `--persist`. */
  | { type: 'persisted' }
  | ({ type: 'requeued'; seq: number; first?: boolean; requestId?: string } & Urgency & OwnHolds);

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

const flagsAskedFor = (message: Message, { persist, asked }: Urgency) => ({
  ...(persist && message.kind === 'poke' && { persist }),
  ...(asked && { asked }),
});

/** Puts a message back at the head of its queue, for another try. */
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
  // The echo can be a whole screen, so it is kept only while a copy remains in the composer.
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
      const { source, shared, isLoose } = event;
      const usage = withEarlier(message, event.usage);
      return to({ is: 'answered', at, source, shared, isLoose, usage }, { seenByModel: true, echo });
    }
    case 'parked':
      return { ...message, parked: event.parked || undefined };
    case 'joined':
      return { ...message, from: event.from, carries: [...(message.carries ?? []), event.carries] };
    case 'ended':
      if (message.attempt?.clears) return { ...waitingAgain(message), clearedAt: at };
      return to({ is: 'delivered', at, reason: event.reason }, { echo });
    case 'failed': {
      const { reason, usage, seenByModel, progressed, detail } = event;
      const seen = { progressed, detail, ...(seenByModel !== undefined && { seenByModel }) };
      const failed = { is: 'failed', at, reason, usage: withEarlier(message, usage) } as const;
      return setBack(reason, { ...seen, usage }, progressed) ?? to(failed, seen);
    }
    case 'lost-track':
      if (event.reason === 'no-echo' && mayPasteAgain(message)) return waitingAgain(message, { unshown: true });
      return setBack(event.reason) ?? to({ is: 'unconfirmed', at, reason: event.reason });
    case 'stalled':
      return {
        ...to(phase, { stalled: event.until, stalledAt: at, progressed: event.progressed, detail: event.detail }),
        outlastsLimit: event.until === 'timer' || message.outlastsLimit,
      };
    case 'unstalled':
      return {
        ...to(phase, { stalled: undefined, stalledAt: undefined, detail: undefined }),
        outlastsLimit: !event.calledOff && message.outlastsLimit,
      };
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
    case 'stopped':
      return to({ is: 'cancelled', at });
    case 'expired':
      return to({ is: 'expired', at });
    case 'abandoned': {
      const { reason, keepsQueue } = event;
      if (phase.is === 'waiting')
        return keepsQueue ? message : to({ is: message.setback ? 'failed' : 'dropped', at, reason });
      // An interrupt or a reboot does not count as a failed try.
      const carriedOn = keepsQueue && setBack(reason, {}, true);
      return carriedOn || to({ is: phase.is === 'typing' ? 'unconfirmed' : 'failed', at, reason });
    }
    case 'repeated': {
      // The later expiry wins, as it would for a separate message.
      const expiresAt = event.expiresAt && message.expiresAt && Math.max(event.expiresAt, message.expiresAt);
      return { ...message, ...flagsAskedFor(message, event), repeated: true, now: event.now || message.now, expiresAt };
    }
    case 'hurried':
      return { ...message, now: true, placed: undefined };
    case 'persisted':
      return { ...message, persist: true };
    case 'requeued': {
      const { seq, now, first, expiresAt, requestId = message.requestId } = event;
      const earlierAttempts = message.earlierAttempts.concat(message.attempt ?? []);
      const afresh = { phase: { is: 'waiting' }, attempt: undefined, repeated: undefined } as const;
      // A retry of text that is stuck in the composer keeps the message's progress.
      const past = first ? {} : { setback: undefined, clearedAt: undefined, outlastsLimit: undefined };
      const holds = { notBefore: event.notBefore, looping: event.looping, placed: undefined };
      const kept = { ...message, ...flagsAskedFor(message, event) };
      return { ...kept, ...afresh, ...past, ...holds, seq, now, first, expiresAt, requestId, earlierAttempts };
    }
  }
}
