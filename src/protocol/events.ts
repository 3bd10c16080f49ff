// What `cs events`, `cs restore` and the dashboard are told. Keys may be added; none may change.
import type { SurveyView } from './surveys.js';
import type { MessageView, TabView } from './views.js';

/** Why a tab cannot go on without a person. */
export type Need = 'dialog' | 'hold' | 'survey' | 'rate-limit' | 'loop' | 'exited';

/** What has happened in a tab since a person last looked at it. */
export type Mark = 'failed' | 'unread';

export const NOTIFY_REASONS = ['dialog', 'hold', 'survey', 'failed', 'exited', 'rate-limit', 'loop', 'done'] as const;

export type NotifyReason = (typeof NOTIFY_REASONS)[number];

export interface WatchedTab extends TabView {
  state_since: string;
  needs: Need | null;
  notify: boolean;
  mark: Mark | null;
}

export interface Notification {
  reason: NotifyReason;
  /** One line, for a person. */
  text: string;
  /** The same, always with the project and what is asked. */
  summary: string;
  /** The name of the workspace's folder. */
  project: string;
  tab: WatchedTab;
}

/** A message without its text and reply, which may be large. */
export type MessageNews = Omit<
  MessageView,
  'text' | 'reply' | 'reply_source' | 'behind' | 'check' | 'value' | 'value_text'
> & { tab_id: string };

export type Change =
  | { event: 'snapshot'; tabs: WatchedTab[]; surveys: SurveyView[] }
  | { event: 'tab.opened' | 'tab.changed' | 'tab.restarted' | 'tab.closed'; tab: WatchedTab }
  /** The tab's pane is missing. `tab.closed`, `tab.lost` or `tab.opened` follows. */
  | { event: 'tab.vanished' | 'tab.lost'; tab: WatchedTab }
  | { event: 'message'; message: MessageNews }
  | { event: 'survey.opened' | 'survey.closed'; survey: SurveyView }
  | ({ event: 'notification' } & Notification);

export type TimedChange = { time: string } & Change;

/** One tab, close up. */
export interface Preview {
  rows: string[];
  /** Those that wait, then the first of its pool's, then the latest that did not arrive. Each `text` is only the start. */
  messages: (MessageNews & { text: string })[];
}

export interface Restored {
  tabs: (TabView & { resumed: boolean })[];
  /** Whatever did not come back as it was. */
  notes: string[];
  /** These stay lost, and can be tried again. */
  failed: { name: string; reason: string }[];
}

export interface LostTab extends TabView {
  lost_at: string;
}
