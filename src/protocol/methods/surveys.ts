import * as z from 'zod';
import { MAX_MESSAGE_BYTES } from '../limits.js';
import {
  MAX_SURVEY_BODY_BYTES,
  MAX_SURVEY_LINE,
  MAX_SURVEY_OPTIONS,
  type SurveyOutcome,
  type SurveyView,
} from '../surveys.js';
import { client, method, name, selector, withoutNul } from './define.js';

const NOT_BLANK = /\S/;
const line = z.string().max(MAX_SURVEY_LINE, `is over ${MAX_SURVEY_LINE} characters; move the detail to the body`);
const label = line.regex(NOT_BLANK, 'is empty; give it a label');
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
  options: z.array(label).min(1, OPTION_COUNT).max(MAX_SURVEY_OPTIONS, OPTION_COUNT),
  from: name.optional(),
  followup: z.boolean().optional(),
  /** Where `followups/` goes, relative to the caller's directory. Implies `followup`. */
  followupDir: withoutNul.optional(),
  park: z.boolean().optional(),
});
export type AskSurvey = z.infer<typeof askSurvey>;

const id = z.string().max(100);

export const surveyMethods = {
  /** Blocks until the survey is settled. It closes when the call is given up. With a follow-up it needs no option. */
  'surveys.ask': method(
    askSurvey.extend({ options: z.array(label).max(MAX_SURVEY_OPTIONS, OPTION_COUNT) }),
  ).returns<SurveyOutcome>(),
  /** The open surveys of every workspace, oldest first. */
  'surveys.list': method(z.object({}), () => ({ spans: 'surveys' })).returns<{ surveys: SurveyView[] }>(),
  /** Takes one of `index` (from 1), `text` (a follow-up) and `dismiss`. */
  'surveys.answer': method(
    z.object({
      id,
      index: z.int().optional(),
      text: z.string().regex(NOT_BLANK, 'is empty; write an answer').max(MAX_MESSAGE_BYTES).optional(),
      dismiss: z.boolean().optional(),
    }),
    ({ id }) => ({ spans: { survey: id } }),
  ).returns<SurveyOutcome>(),
  /** Emits the open surveys, now and at each change; with `client`, those that its popup shows. Never returns. */
  'surveys.watch': method(z.object({ client: client.optional() }), ({ client }) =>
    client ? {} : { spans: 'watched surveys' },
  ).returns<null, { surveys: SurveyView[] }>(),
};
