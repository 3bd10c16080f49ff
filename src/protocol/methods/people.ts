import * as z from 'zod';
import { MAX_MESSAGE_BYTES } from '../limits.js';
import {
  MAX_SURVEY_BODY_BYTES,
  MAX_SURVEY_LINE,
  MAX_SURVEY_OPTIONS,
  type SurveyOutcome,
  type SurveyView,
} from '../surveys.js';
import type { MessageView, TabView } from '../views.js';
import { method, name, selector, withoutNul } from './define.js';

const NOT_BLANK = /\S/;
const line = z.string().max(MAX_SURVEY_LINE, `is over ${MAX_SURVEY_LINE} characters; move the detail to the body`);
const OPTION_COUNT = `a survey takes 1 to ${MAX_SURVEY_OPTIONS}; pass each with --option`;

export const askSurvey = z.object({
  selector,
  title: line.optional(),
  body: z
    .string()
    .regex(NOT_BLANK, 'is empty; say what is being asked')
    .refine(
      (text) => Buffer.byteLength(text) <= MAX_SURVEY_BODY_BYTES,
      `is over ${MAX_SURVEY_BODY_BYTES / 1024} KiB; save it to a file and name that`,
    ),
  options: z
    .array(line.regex(NOT_BLANK, 'is empty; give it a label'))
    .min(1, OPTION_COUNT)
    .max(MAX_SURVEY_OPTIONS, OPTION_COUNT),
  from: name.optional(),
  followup: z.boolean().optional(),
  /** Where `followups/` goes, relative to the caller's directory. Implies `followup`. */
  followupDir: withoutNul.optional(),
  park: z.boolean().optional(),
});
export type AskSurvey = z.infer<typeof askSurvey>;

const id = z.string().max(100);
/** A tmux client's name. */
const client = withoutNul.max(200);

export const surveyMethods = {
  /** Blocks until the survey is settled. It closes when the call is given up. */
  'surveys.ask': method(askSurvey).returns<SurveyOutcome>(),
  /** The open surveys of every workspace, oldest first. */
  'surveys.list': method(z.object({})).returns<{ surveys: SurveyView[] }>(),
  /** Takes one of `index` (from 1), `text` (a follow-up) and `dismiss`. */
  'surveys.answer': method(
    z.object({
      id,
      index: z.int().optional(),
      text: z.string().regex(NOT_BLANK, 'is empty; write an answer').max(MAX_MESSAGE_BYTES).optional(),
      dismiss: z.boolean().optional(),
    }),
  ).returns<SurveyOutcome>(),
  /** Emits the open surveys, now and at each change; with `client`, those that its popup shows. Never returns. */
  'surveys.watch': method(z.object({ client: client.optional() })).returns<null, { surveys: SurveyView[] }>(),
};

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

export const peopleMethods = { ...surveyMethods, ...draftMethods, ...promptMethods };
