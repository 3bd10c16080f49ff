// What every agent's transcript is read into. Receipts and history are worked out from these alone.
import type { Usage } from '../protocol/views.js';

export type Happening =
  /** Typed into the composer. `joins` marks one that can enter a turn already under way. */
  | { type: 'prompt'; by: 'user'; text: string; joins?: boolean }
  /** Made up by the agent: to go on with the last turn, to answer a subagent's report, or for a reason of its own. */
  | { type: 'prompt'; by: 'agent'; about: 'last-turn' | 'other' | { subagent: string }; joins?: boolean }
  /** One whole message of the model's. It is `final` when the model stopped there of its own accord. */
  | { type: 'text'; text: string; final: boolean }
  | { type: 'plan'; text: string }
  | { type: 'tool-call' }
  /** Only for a subagent that outlasts its tool call. */
  | { type: 'subagent-started' | 'subagent-ended'; id: string }
  | { type: 'compaction'; tokensLeft?: number }
  | { type: 'limit'; resetsAt?: number }
  | { type: 'error' | 'interrupt' | 'turn-end' }
  /** The agent took the last prompt back out of the conversation. */
  | { type: 'prompt-withdrawn' }
  /** Of one request to the model. `input` includes what was cached. */
  | ({ type: 'usage' } & Usage);

/** `at` is the agent's own time for it, in epoch milliseconds. */
export type ConversationEvent = Happening & { at: number };

/** Each call gives every event since the time that the reader was opened for, and reads only what is new. */
export type Reader = () => Promise<ConversationEvent[]>;

export const isLimit = (errorText: string): boolean =>
  /\b429\b|rate.?limit|usage.?limit|quota|too many requests|resource.?exhausted/i.test(errorText);

/** Only for text that the agent itself marks as an error, as a reply may quote one. */
export const failureEvent = (errorText: string, resetsAt?: number): Happening =>
  isLimit(errorText) ? { type: 'limit', resetsAt } : { type: 'error' };

/** How much of its context the conversation fills; null when a compaction left that unknown, undefined with no news. */
export function contextTokensAfter(events: ConversationEvent[]): number | null | undefined {
  const last = events.findLast((event) => event.type === 'compaction' || (event.type === 'usage' && event.input > 0));
  if (last?.type === 'usage') return last.input + last.output;
  return last?.type === 'compaction' ? (last.tokensLeft ?? null) : undefined;
}
