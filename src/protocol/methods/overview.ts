import * as z from 'zod';
import type { LostTab, Preview, Restored, TimedChange, WatchedTab } from '../overview.js';
import { method, name, selector, withoutNul } from './define.js';

/** With an empty selector, every lost tab of the workspace; with `all`, of every workspace. */
const lostTabs = z.object({ selector, all: z.boolean().optional() });

export const restoreMethods = {
  'restore.list': method(lostTabs).returns<{ tabs: LostTab[] }>(),
  'restore.reopen': method(
    lostTabs.extend({ callerEnv: z.record(z.string(), withoutNul).optional() }),
  ).returns<Restored>(),
  'restore.forget': method(lostTabs).returns<{ tabs: LostTab[] }>(),
};

export const eventMethods = {
  /** Emits a snapshot, then each change. A reader who falls far behind gets a new snapshot instead. Never returns. */
  'events.watch': method(z.object({ selector, all: z.boolean().optional() })).returns<null, TimedChange>(),
  /** Emits the tab's screen and messages, now and as they change, until it is gone. */
  'tabs.preview': method(z.object({ name })).returns<null, Preview>(),
  'tabs.notify': method(z.object({ name, on: z.boolean() })).returns<WatchedTab>(),
};

export const overviewMethods = { ...restoreMethods, ...eventMethods };
