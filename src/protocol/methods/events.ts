import * as z from 'zod';
import type { Preview, TimedChange, WatchedTab } from '../events.js';
import { method, name, selector } from './define.js';

export const eventMethods = {
  /** Emits a snapshot, then each change. A reader who falls far behind gets a new snapshot instead. Never returns. */
  'events.watch': method(z.object({ selector, all: z.boolean().optional() })).returns<null, TimedChange>(),
  /** Emits the tab's screen and messages, now and as they change, until it is gone. */
  'tabs.preview': method(z.object({ name })).returns<null, Preview>(),
  'tabs.notify': method(z.object({ name, on: z.boolean() })).returns<WatchedTab>(),
  /** A person has looked at the tab, which clears its mark. */
  'tabs.seen': method(z.object({ name })).returns<WatchedTab>(),
};
