// Detects work that has stopped although its agent has not given it up.
import { isOver, type Work } from '../../../agents/work.js';
import type { Attempt } from '../../messages/message.js';
import type { MessageEvent } from '../../messages/transition.js';

/** Claude announces that it will continue within milliseconds of a limit, but in a separate write. */
const UNDECIDED_MS = 1000;

interface Timer {
  wallTime: number;
  /** When the tab's limit stops holding it, which allows for the agent's own timer. */
  limitEnd: number;
  agentGone: boolean;
}

/** Returns the events to record. While `waits` is set, the work has no outcome yet. */
export function stallOf(
  stalled: Attempt['stalled'],
  { continuation, failure, lastAt, begun }: Work,
  { wallTime, limitEnd, agentGone }: Timer,
): { waits: boolean; events: MessageEvent[] } {
  if (continuation === 'undecided' && !agentGone && wallTime - lastAt < UNDECIDED_MS)
    return { waits: true, events: [] };
  if (continuation === 'armed') {
    // If the agent's own timer has not fired in time it never will, so `cs` retries the message instead.
    const events = stalled ? [] : [{ type: 'stalled', until: 'timer', progressed: begun } as const];
    return { waits: !agentGone && wallTime < limitEnd, events };
  }
  const calledOff = failure !== undefined && !agentGone;
  return { waits: false, events: stalled === 'timer' ? [{ type: 'unstalled', calledOff }] : [] };
}

/** An agent that is still busy after the end of its turn has asked its model for something else, such as a summary. */
export const withOwnRequest = (work: Work): Work =>
  isOver(work) && !work.failure ? { ...work, askedAt: work.lastAt } : work;

/** Why work is stalled: the agent keeps retrying its request, or is waiting on a hung stream. */
export function retriesOf(
  { askedAt, trouble }: Work,
  wallTime: number,
  noAnswerMs: number,
): 'retrying' | 'no-answer' | undefined {
  if (askedAt === undefined) return undefined;
  if (trouble?.type === 'limit' && trouble.needsPerson) return 'retrying';
  if (wallTime - askedAt < noAnswerMs) return undefined;
  return trouble && trouble.type !== 'error' ? 'retrying' : 'no-answer';
}
