// Changing a queue, and waiting for it to run dry.
import * as z from 'zod';
import type { Hold } from '../holds.js';
import type { MessageView, TabView } from '../views.js';
import { continuesCommand, messageText, method, milliseconds, selector } from './define.js';

const id = z.string().max(100);

export interface Progress {
  /** The daemon's time from which messages that end are counted. */
  since: number;
  succeeded: number;
  failed: number;
  left: number;
  /** The tabs with something left that are not simply at work. */
  held: { tab: string; hold: Hold; resumes_at: string | null }[];
}

export const steeringMethods = {
  'queue.pause': method(z.object({ selector })).returns<{ tabs: TabView[] }>(),
  /** Also ends a usage limit, a loop's hold and the wait after an interrupt. */
  'queue.resume': method(z.object({ selector })).returns<{ tabs: TabView[] }>(),
  'queue.edit': method(z.object({ id, text: messageText })).returns<MessageView>(),
  'queue.move': method(
    z.object({ id, to: z.union([z.enum(['first', 'last']), z.object({ before: id })]) }),
  ).returns<MessageView>(),
  /** Cancels all that waits. */
  'queue.clear': method(z.object({ selector })).returns<{ messages: MessageView[] }>(),
  'queue.retryFailed': method(z.object({ selector, sinceMs: milliseconds, now: z.boolean().optional() })).returns<{
    messages: MessageView[];
  }>(),
  'queue.progress': method(z.object({ selector })).returns<Progress>(),
  /** Returns when nothing is waiting or under way, with what has ended `since`, in brief. */
  'queue.drain': method(
    z.object({ selector, since: z.number(), maxHoldMs: milliseconds.optional() }),
    continuesCommand,
  ).returns<{ messages: MessageView[]; failedBefore: MessageView[] }, Progress>(),
};
