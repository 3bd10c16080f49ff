import * as z from 'zod';
import type { SurveyView } from '../../protocol/surveys.js';

export const surveyRecord = z.object({
  id: z.string().regex(/^\w+$/),
  /** The call that asked it, by which a caller finds it again after a restart. */
  requestId: z.string(),
  title: z.string().nullable(),
  body: z.string(),
  options: z.array(z.string()),
  from: z.string(),
  /** The tab's or group's name, as the follow-up file has it. */
  to: z.string(),
  tabs: z.tuple([z.object({ id: z.string(), name: z.string() })], z.object({ id: z.string(), name: z.string() })),
  /** Set when it takes a free answer. */
  followupDir: z.string().optional(),
  parked: z.boolean(),
  askedAt: z.number(),
  settled: z
    .object({
      requestId: z.string(),
      result: z.object({
        outcome: z.enum(['answered', 'followup', 'dismissed']),
        label: z.string().nullable(),
        index: z.number().nullable(),
        followup: z.string().nullable(),
      }),
    })
    .optional(),
});

export type Survey = z.infer<typeof surveyRecord>;

export const tabIdsOf = ({ tabs }: Survey): string[] => tabs.map(({ id }) => id);

export function viewOf(survey: Survey): SurveyView {
  const { id, title, body, options, from, tabs, parked } = survey;
  return {
    id,
    title,
    body,
    options,
    from,
    tab: tabs[0].name,
    tab_id: tabs[0].id,
    followup: survey.followupDir !== undefined,
    parked,
    asked_at: new Date(survey.askedAt).toISOString(),
  };
}
