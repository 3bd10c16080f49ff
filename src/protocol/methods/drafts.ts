import * as z from 'zod';
import type { MessageView, TabView } from '../views.js';
import { client, method, name, selector, withoutNul } from './define.js';

export interface PromptTarget {
  tab: TabView;
  /** The draft's file. */
  draft: string;
  /** How many surveys wait behind the popup. */
  surveys: number;
}

export const draftMethods = {
  /** Makes the tab's draft file if it is not there. */
  'drafts.open': method(z.object({ name })).returns<{ path: string }>(),
  /** Stores a file in the draft folder of a tab or a group. `append` also adds its reference to the draft. */
  'drafts.attach': method(
    z.object({ selector, fileName: withoutNul.optional(), base64: z.base64(), append: z.boolean().optional() }),
  ).returns<{ path: string; reference: string }>(),
};

export const promptMethods = {
  /** Returns once the popup is up. With no `name` it is for `pane`, else the caller's pane, else the active one. */
  'prompt.open': method(
    z.object({
      name: name.optional(),
      pane: withoutNul.optional(),
      client: client.optional(),
      editor: withoutNul.max(1000).optional(),
    }),
  ).returns<{ tab: TabView; draft: string }>(),
  /** For the popup: emits its target, now and at each change, and returns when that tab is gone. */
  'prompt.watch': method(z.object({ client, name })).returns<null, PromptTarget>(),
  /** Moves the client and its popup to the tab before or after `name`. */
  'prompt.step': method(z.object({ client, name, by: z.literal([-1, 1]) })).returns<null>(),
  /** Queues the text for whatever runs in the tab, and remembers it. */
  'prompt.submit': method(z.object({ name, text: z.string() })).returns<MessageView>(),
  /** What was submitted in the tab's workspace; `back` is 1 for the latest. */
  'prompt.earlier': method(z.object({ name, back: z.int().min(1) })).returns<{ text: string | null }>(),
};
