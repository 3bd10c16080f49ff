import * as z from 'zod';
import type { Ending, Overview, Place } from '../report.js';
import type { MessageView } from '../views.js';
import { continuesCommand, method, milliseconds, name, selector } from './define.js';

/** `tabs` are ids. */
const page = z.object({ tabs: z.array(name), from: z.object({ at: z.number(), row: z.int() }), until: z.number() });

export const reportMethods = {
  'report.overview': method(
    z.object({ selector, all: z.boolean().optional(), sinceMs: milliseconds, ready: z.boolean().optional() }),
  ).returns<Overview>(),
  /** The messages that ended, oldest first, a page at a time. The last page has no `next`. */
  'report.endings': method(page.extend({ characters: z.int().min(1).max(500) }), continuesCommand).returns<{
    endings: Ending[];
    next?: Place;
  }>(),
  /** The same, whole. */
  'report.receipts': method(page, continuesCommand).returns<{ messages: MessageView[]; next?: Place }>(),
};
