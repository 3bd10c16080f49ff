// What `cs report` is told, and prints under `--json`. Keys may be added; none may change.

import type { Mark, Need } from './events.js';
import type { Reason } from './reasons.js';
import type { RunView } from './runs.js';
import type { Flag, MessageState, MessageView, TabState, TabView, Usage } from './views.js';

export const ACTIVITIES = ['working', 'limited', 'blocked', 'idle', 'exited'] as const;

export type Activity = (typeof ACTIVITIES)[number];

/** The messages of one tab that ended in one way. */
export interface Outcome {
  state: MessageState;
  reason: Reason | null;
  count: number;
  /** These messages came to nothing, and nobody cancelled them. */
  failed: boolean;
}

export interface ReportedTab
  extends Pick<TabView, 'session_id' | 'name' | 'group' | 'workspace' | 'node' | 'agent' | 'hold' | 'resumes_at'> {
  /** A `pool` stands for the messages of a group that no tab has taken. */
  state: TabState | 'closed' | 'lost' | 'pool';
  mark: Mark | null;
  /** What a person has to do something about. */
  problems: { need: Need | 'lost'; text: string; remedy: string; since: string | null }[];
  outcomes: Outcome[];
  /** Oldest first. Nothing is known of the time between two spans that do not meet. */
  timeline: { state: Activity; from: string; to: string }[];
}

/** All of a report but its list of ended messages. Its messages have only the start of their texts. */
export interface Overview {
  since: number;
  until: number;
  runs: RunView[];
  tabs: ReportedTab[];
  /** The first few of each outcome that failed. */
  failed: (MessageView & { tab_id: string })[];
  /** Those under way, then those that wait, for each tab. */
  left: (MessageView & { tab_id: string })[];
  /** How many tabs of other workspaces were left out. */
  elsewhere: number;
  /** When asked for: how many tasks' branches have succeeded and are not merged. */
  ready?: number;
}

/** One line's worth of an ended message. It is a tuple since there may be very many. */
export type Ending = [
  id: string,
  tabId: string,
  state: MessageState,
  reason: Reason | null,
  at: number,
  tookMs: number | null,
  usage: Usage | null,
  text: string,
  reply: string | null,
  branch?: string,
  flags?: Flag[],
];

/** Where a page of ended messages starts. */
export interface Place {
  at: number;
  row: number;
}
