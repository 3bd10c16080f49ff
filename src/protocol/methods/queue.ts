import * as z from 'zod';
import type { WireError } from '../errors.js';
import { LONGEST_DELAY_MS, MAX_BATCH_BYTES } from '../limits.js';
import { type Explanation, MESSAGE_STATES, type MessageView, type PoolView, type TabView } from '../views.js';
import { continuesCommand, method, milliseconds, name, selector } from './define.js';
import { dedupeKey, terms } from './tasks.js';

export const content = z.discriminatedUnion('as', [
  z.object({ as: z.literal('raw'), base64: z.base64() }),
  /** `submit` is a profile's name, `auto` or `shell`. */
  z.object({ as: z.literal('verbatim'), text: z.string(), submit: z.string() }),
  z.object({ as: z.literal('poke'), text: z.string() }),
  /** For an agent (as a poke, or verbatim) if the tab runs or is launching one, else for its shell. */
  z.object({ as: z.literal('whatever-runs'), text: z.string(), poke: z.boolean().optional() }),
]);
export type Content = z.infer<typeof content>;

export const send = z.object({
  selector,
  content,
  ...terms.shape,
  from: name.optional(),
  now: z.boolean().optional(),
  /** A person wrote it in one of `cs`'s own screens. */
  byPerson: z.boolean().optional(),
  ttlMs: milliseconds.optional(),
  coalesce: z.boolean().optional(),
  dedupeKey: dedupeKey.optional(),
  /** The caller will wait on it, so a wait that could never end is refused before anything is queued. */
  awaits: z.boolean().optional(),
  /** The caller wants the reply, so one that it was kept from by a limit is not asked for again. */
  asks: z.boolean().optional(),
  /** Default: the config's, for a poke. */
  persist: z.boolean().optional(),
  fresh: z.boolean().optional(),
  delayMs: milliseconds.max(LONGEST_DELAY_MS).optional(),
  /** In epoch milliseconds. */
  notBefore: z.int().min(0).max(8e15).optional(),
  /** By then the caller gets the ids, whether or not tmux has answered, so that it can take them back. */
  answerWithinMs: milliseconds.optional(),
});
export type Send = z.infer<typeof send>;

export interface Sent {
  messages: MessageView[];
  /** Tabs of a group that run no agent. */
  skipped: string[];
  /** Tabs of a group that could not take the message. */
  refused: WireError[];
  warnings: string[];
}

/** `text` is a file of tasks, which errors call `source`. */
const sendEach = send.omit({ content: true }).extend({
  text: z.string().max(MAX_BATCH_BYTES),
  source: z.string().max(4096),
  jsonl: z.boolean().optional(),
  /** Without it, only the ids come back. */
  receipts: z.boolean().optional(),
});
export type SendEach = z.infer<typeof sendEach>;

export interface SentEach {
  /** One for each task, in the file's order. */
  ids: string[];
  messages: MessageView[];
  /** How many of them had a receipt already. */
  repeated: number;
  warnings: string[];
}

const listing = z.object({
  selector,
  done: z.boolean().optional(),
  /** Every workspace. */
  all: z.boolean().optional(),
  sinceMs: milliseconds.optional(),
  states: z.array(z.enum(MESSAGE_STATES)).optional(),
  limit: z.int().min(0).optional(),
  /** Only the start of each text, and no reply. */
  brief: z.boolean().optional(),
  stream: z.boolean().optional(),
});
export type Listing = z.infer<typeof listing>;

const id = z.string().max(100);

export const queueMethods = {
  'queue.send': method(send).returns<Sent>(),
  /** All are stored, or none. */
  'queue.sendEach': method(sendEach).returns<SentEach>(),
  'queue.pools': method(z.object({ all: z.boolean().optional() })).returns<{ pools: PoolView[] }>(),
  /** One chunk of a stream, which is never stored; returns when every selected tab has it. No `base64` ends the stream. */
  'queue.stream': method(
    z.object({ selector, stream: id, base64: z.base64().optional(), maxHoldMs: milliseconds.optional() }),
    ({ base64 }) => ({ continuesCommand: Boolean(base64) }),
  ).returns<null>(),
  /** With `stream` they come as events, a few at a time. */
  'queue.list': method(listing).returns<{ messages: MessageView[] }, { messages: MessageView[] }>(),
  'queue.show': method(z.object({ id })).returns<MessageView>(),
  /** Returns when each message has got that far, or never will. */
  'queue.wait': method(
    z.object({
      ids: z.array(id),
      until: z.enum(['delivery', 'reply']),
      maxHoldMs: milliseconds.optional(),
      /** Ends for a message at a usage limit, unless it persists, and fails it if it was never typed. */
      leavesAtLimit: z.boolean().optional(),
    }),
    continuesCommand,
  ).returns<{ messages: MessageView[] }>(),
  /** `withdraw` is for a sender who gives up: a message that is under way, or is another's too, is left as it is. */
  'queue.cancel': method(z.object({ id, withdraw: z.boolean().optional() })).returns<MessageView>(),
  'queue.retry': method(z.object({ id, now: z.boolean().optional() })).returns<MessageView>(),
  'queue.explain': method(z.object({ name })).returns<Explanation>(),
  'tabs.wait': method(
    z.object({
      selector,
      exit: z.boolean().optional(),
      match: z.string().max(1000).optional(),
      maxHoldMs: milliseconds.optional(),
    }),
  ).returns<{ tabs: TabView[]; failed?: MessageView[] }>(),
};
