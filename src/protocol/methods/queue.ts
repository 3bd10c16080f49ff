import * as z from 'zod';
import type { WireError } from '../errors.js';
import type { Explanation, MessageView, TabView } from '../views.js';
import { method, milliseconds, name, selector } from './define.js';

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
  from: name.optional(),
  now: z.boolean().optional(),
  ttlMs: milliseconds.optional(),
  coalesce: z.boolean().optional(),
  dedupeKey: z.string().min(1).max(1000).optional(),
  /** The caller will wait on it, so a wait that could never end is refused before anything is queued. */
  awaits: z.boolean().optional(),
});
export type Send = z.infer<typeof send>;

export interface Sent {
  messages: MessageView[];
  /** Tabs of a group that run no agent. */
  skipped: string[];
  /** Tabs of a group that could not take the message. */
  refused: WireError[];
}

const id = z.string().max(100);

export const queueMethods = {
  'queue.send': method(send).returns<Sent>(),
  /** One chunk of a stream, which is never stored; returns when every selected tab has it. No `base64` ends the stream. */
  'queue.stream': method(
    z.object({ selector, stream: id, base64: z.base64().optional(), maxHoldMs: milliseconds.optional() }),
  ).returns<null>(),
  'queue.list': method(z.object({ selector, done: z.boolean().optional() })).returns<{ messages: MessageView[] }>(),
  'queue.show': method(z.object({ id })).returns<MessageView>(),
  /** Returns when each message has got that far, or never will. */
  'queue.wait': method(
    z.object({ ids: z.array(id), until: z.enum(['delivery', 'reply']), maxHoldMs: milliseconds.optional() }),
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
  ).returns<{ tabs: TabView[] }>(),
};
