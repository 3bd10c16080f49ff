import type { Usage } from '../../protocol/views.js';
import { type Attempt, deliveredAt, goesOn, isOpen, type Message, type Phase } from './message.js';
import { canHappen, type MessageEvent, type Urgency } from './message-events.js';
import { mayPasteAgain, setbackOf } from './persistence.js';

export const DEFAULT_TRIES = 3;

function withEarlier({ setback, rework, earlierAttempts }: Message, last: Usage | undefined): Usage | undefined {
  const earlier = setback ? earlierAttempts.slice(setback.firstTry).flatMap(({ usage }) => usage ?? []) : [];
  return earlier.concat(rework?.usage ?? []).reduce(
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

/** As if no tab had had it. A branch that was checked out for it is put away first. */
function backInPool(message: Message): Message {
  const { pool = message.tabId, checkout } = message;
  if (checkout) return { ...message, phase: { is: 'closing', next: { is: 'waiting' } } };
  const untouched = { lent: undefined, first: undefined, clearedAt: undefined, setback: undefined };
  return { ...message, ...untouched, phase: { is: 'waiting' }, tabId: pool, tab: message.group };
}

function judged(message: Message, event: MessageEvent & { type: 'judged' }, at: number): Message {
  const { phase, tries = DEFAULT_TRIES } = message;
  if (phase.is !== 'checking') return message;
  const { value, fault, checked = message.checked } = event;
  const { usage } = phase;
  const known = { ...message, checked, detail: fault?.detail };
  if (!fault) return { ...known, phase: { ...phase, is: 'answered', at, value } };
  const count = (message.rework?.count ?? 0) + 1;
  if (count >= tries) return { ...known, phase: { is: 'failed', at, reason: fault.reason, usage } };
  const rework = { count, says: fault.says, deliveredAt: deliveredAt(message), usage };
  return { ...waitingAgain(known), rework, setback: undefined };
}

function closed(
  message: Message,
  { tip = message.tip, fault }: MessageEvent & { type: 'closed' },
  at: number,
): Message {
  if (message.phase.is !== 'closing') return message;
  const { next } = message.phase;
  const done = { ...message, checkout: undefined, tip };
  if (next.is === 'waiting') return backInPool(done);
  const detail = [message.detail, fault?.detail].filter(Boolean).join('; ') || undefined;
  if (!fault || next.is !== 'answered') return { ...done, detail, phase: { ...next, at } };
  return { ...done, detail, phase: { is: 'failed', at, reason: fault.reason, usage: next.usage } };
}

/**
 * The message after `event` at the time `at`. It is the same object when the event comes too late, as the end of a
 * paste does for a message whose tab was restarted meanwhile.
 */
export function transition(message: Message, event: MessageEvent, at: number): Message {
  if (!canHappen(message, event.type)) return message;
  const { lent, phase, attempt } = message;
  const mayStillMove = phase.is === 'waiting' || attempt?.clears;
  const losesTab = event.type === 'abandoned' || (event.type === 'failed' && event.reason === 'exited');
  if (lent && mayStillMove && losesTab) return backInPool(waitingAgain(message));

  const isTyped = lent && !mayStillMove && !['began', 'backed-out', 'repeated', 'hurried'].includes(event.type);
  const after = step(isTyped ? { ...message, lent: undefined } : message, event, at);
  const hasEnded = isOpen(message) && event.type !== 'closed';
  return hasEnded && 'at' in after.phase && (after.checkout || after.replyTo)
    ? { ...after, phase: { is: 'closing', next: after.phase } }
    : after;
}

function step(message: Message, event: MessageEvent, at: number): Message {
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
      const answer = { source: event.source, shared: event.shared, usage: withEarlier(message, event.usage) };
      const next: Phase =
        message.check || message.form ? { is: 'checking', ...answer } : { is: 'answered', at, ...answer };
      return to(next, { seenByModel: true, echo });
    }
    case 'judged':
      return judged(message, event, at);
    case 'closed':
      return closed(message, event, at);
    case 'met':
      return { ...message, unmet: message.unmet?.filter((id) => id !== event.id) };
    case 'lent':
      return { ...message, tabId: event.tabId, tab: event.tab, lent: true };
    case 'returned':
      return backInPool(message);
    case 'branched':
      return { ...message, checkout: event.checkout };
    case 'joined':
      return { ...message, from: event.from, carries: [...(message.carries ?? []), event.carries] };
    case 'ended':
      if (message.attempt?.clears) return { ...waitingAgain(message), clearedAt: at };
      return to({ is: 'delivered', at, reason: event.reason }, { echo });
    case 'failed': {
      const { reason, usage, seenByModel, progressed } = event;
      const seen = seenByModel === undefined ? {} : { seenByModel };
      const failed = { is: 'failed', at, reason, usage: withEarlier(message, usage) } as const;
      return setBack(reason, { ...seen, usage }, progressed) ?? { ...to(failed, seen), detail: event.detail };
    }
    case 'lost-track':
      if (event.reason === 'no-echo' && mayPasteAgain(message)) return waitingAgain(message, { unshown: true });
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
        return keepsQueue ? message : to({ is: goesOn(message) ? 'failed' : 'dropped', at, reason });
      // A check runs outside the pane.
      if (phase.is === 'checking' && keepsQueue) return message;
      // What a person or a reboot has cut short is no try that came to nothing.
      const carriedOn = keepsQueue && setBack(reason, {}, true);
      return carriedOn || to({ is: phase.is === 'typing' ? 'unconfirmed' : 'failed', at, reason });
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
      const past = first
        ? {}
        : { setback: undefined, clearedAt: undefined, outlastsLimit: undefined, rework: undefined };
      const holds = { notBefore: event.notBefore, looping: event.looping, placed: undefined };
      const placed = message.pool && !first ? backInPool(message) : message;
      const kept = { ...placed, ...wishesOf(message, event), checked: undefined, detail: undefined };
      return { ...kept, ...afresh, ...past, ...holds, seq, now, first, expiresAt, requestId, earlierAttempts };
    }
  }
}
