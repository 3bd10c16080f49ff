// What every agent's transcript is read into. Receipts and history are worked out from these alone.
import type { Usage } from '../protocol/views.js';

export interface LimitFacts {
  resetsAt?: number;
  /** The vendor's own, which may be all that gives the reset. */
  words?: string;
  /** No reset will come, as when the credits have run out. */
  needsPerson?: boolean;
  /** A `continuation` may be about to follow. */
  mayContinue?: boolean;
}

/** Why the model gave no answer. */
export type Refusal = ({ type: 'limit' } & LimitFacts) | { type: 'error' | 'signed-out'; words?: string };

export type Happening =
  /** Typed into the composer. `joins` marks one that can enter a turn already under way. */
  | { type: 'prompt'; by: 'user'; text: string; joins?: boolean }
  /** Made up by the agent: to go on with the last turn or after a limit, to answer a subagent's report, or for another reason. */
  | { type: 'prompt'; by: 'agent'; about: 'last-turn' | 'limit' | 'other' | { subagent: string }; joins?: boolean }
  /** One whole message of the model's. It is `final` when the model stopped there of its own accord. */
  | { type: 'text'; text: string; final: boolean; isPieced?: boolean }
  /** The model's last message did not end of its own accord. Unless the agent goes on, it is no answer. */
  | { type: 'cut-off'; words: string }
  | { type: 'plan'; text: string }
  | { type: 'tool-call' }
  /** The tools have finished, and the agent waits for the model again. */
  | { type: 'request' }
  /** Only for a subagent that outlasts its tool call. */
  | { type: 'subagent-started' | 'subagent-ended'; id: string }
  /** The subagent `id` has been waiting for its own model since this time. */
  | { type: 'subagent-request'; id: string }
  | { type: 'compaction'; tokensLeft?: number }
  | Refusal
  /** The agent has set, or given up, a timer to go on by itself when its limit resets. */
  | { type: 'continuation'; armed: boolean }
  | { type: 'interrupt' }
  | { type: 'turn-end' }
  /** A request has failed, and the agent does not record whether it will try again. */
  | { type: 'trouble'; cause: Refusal }
  /** The agent took the last prompt back out of the conversation. */
  | { type: 'prompt-withdrawn' }
  /** Of one request to the model. `input` includes what was cached. */
  | ({ type: 'usage' } & Usage);

/** `at` is the agent's own time for it, in epoch milliseconds. */
export type ConversationEvent = Happening & { at: number };

/** Each call returns all events since the reader's start time, but reads only what is new on disk. */
export type Reader = () => Promise<ConversationEvent[]>;

/** A message that goes on from `pieces`, the start of a reply that broke off. A model may begin again instead. */
export function textAfter(pieces: string, text: string, final: boolean): Happening & { type: 'text' } {
  const continuesPieces = pieces.trim() !== '' && !text.trimStart().startsWith(pieces.trim());
  return continuesPieces ? { type: 'text', text: pieces + text, final, isPieced: true } : { type: 'text', text, final };
}

/** An agent that retries a request shows the retry within this time. */
export const NEXT_TRY_MS = 1000;

/** For an agent idle for `NEXT_TRY_MS`: turns a trailing `trouble` into the failure that caused it. */
export function afterGivingUp(events: ConversationEvent[]): ConversationEvent[] {
  const last = events.at(-1);
  return last?.type === 'trouble' ? [...events, { ...last.cause, at: last.at }] : events;
}

/** How much of its context the conversation fills; null when a compaction left that unknown, undefined with no news. */
export function contextTokensAfter(events: ConversationEvent[]): number | null | undefined {
  const last = events.findLast((event) => event.type === 'compaction' || (event.type === 'usage' && event.input > 0));
  if (last?.type === 'usage') return last.input + last.output;
  return last?.type === 'compaction' ? (last.tokensLeft ?? null) : undefined;
}
