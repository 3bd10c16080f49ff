export const MAX_SURVEY_OPTIONS = 4;
/** For a title and for an option's label. */
export const MAX_SURVEY_LINE = 500;
export const MAX_SURVEY_BODY_BYTES = 256 * 1024;

export interface SurveyView {
  id: string;
  title: string | null;
  body: string;
  options: string[];
  from: string;
  /** The name and id of the tab it was raised on; the first, for a group. */
  tab: string;
  tab_id: string;
  /** The survey takes a free answer too. */
  followup: boolean;
  /** No client was attached when it was raised. */
  parked: boolean;
  asked_at: string;
}

export interface SurveyOutcome {
  outcome: 'answered' | 'followup' | 'dismissed';
  label: string | null;
  /** From 1, as the options are shown. */
  index: number | null;
  /** The absolute path of the follow-up file. */
  followup: string | null;
}

/** What a person can do with a survey. */
export type SurveyReply = { index: number } | { text: string } | { dismiss: true };
