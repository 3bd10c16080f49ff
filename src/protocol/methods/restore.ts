import * as z from 'zod';
import type { LostTab, Restored } from '../events.js';
import { method, selector, withoutNul } from './define.js';

/** With an empty selector, every lost tab of the workspace; with `all`, of every workspace. */
const lostTabs = z.object({ selector, all: z.boolean().optional() });

export const restoreMethods = {
  'restore.list': method(lostTabs).returns<{ tabs: LostTab[] }>(),
  'restore.reopen': method(
    lostTabs.extend({ callerEnv: z.record(z.string(), withoutNul).optional() }),
  ).returns<Restored>(),
  'restore.forget': method(lostTabs).returns<{ tabs: LostTab[] }>(),
};
