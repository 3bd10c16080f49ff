import { Topic } from '../../base/system/async.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Change, MessageNews, WatchedTab } from '../../protocol/events.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { isoTime } from '../../protocol/views.js';
import { isQueued, type Receipt, stateOf } from '../../work/queue/receipt.js';
import type { Receipts } from '../../work/queue/receipts.js';
import type { WorkServices } from '../../work/queue/services.js';
import { isInPool } from '../../work/tasks/task.js';
import type { Surveys } from '../surveys/surveys.js';
import { markOf } from './marks.js';
import { Needs } from './needs.js';

/** Whom a change concerns, which decides who may hear of it. */
export type Concerned = Pick<Tab['record'], 'id' | 'name' | 'group' | 'workspace'>;

type Presence = 'tab.opened' | 'tab.vanished' | 'tab.lost';

const presenceOf = ({ record: { gone } }: Tab): Presence =>
  gone ? (gone.lost ? 'tab.lost' : 'tab.vanished') : 'tab.opened';

/** Turns what happens to tabs, messages and surveys into one series of changes, each told once. */
export class Feed {
  readonly changes = new Topic<{ change: Change; subject: Concerned }>();
  readonly needs: Needs;
  private readonly told = new Map<string, { presence: Presence; view: string }>();
  /** A survey may close after its tab has. */
  private readonly surveyed = new Map<string, Concerned>();

  private readonly registry: TabRegistry;
  private readonly receipts: Receipts;

  constructor(services: WorkServices, surveys: Surveys) {
    const { registry, receipts } = services;
    this.registry = registry;
    this.receipts = receipts;
    this.needs = new Needs(services, (tab) => surveys.list().some(({ tab_id }) => tab_id === tab.id));
    for (const tab of registry.all()) this.review(tab);
    for (const topic of [registry.added, registry.changed, this.needs.overdue]) topic.on((tab) => this.review(tab));
    registry.restarting.on((tab) => this.tell({ event: 'tab.restarted', tab: this.view(tab) }, tab.record));
    registry.removed.on(({ tab }) => {
      this.told.delete(tab.id);
      this.tell({ event: 'tab.closed', tab: this.view(tab) }, tab.record);
    });
    receipts.changed.on(({ message, before }) => this.reviewMessage(message, before));
    surveys.opened.on((survey) => this.tellSurvey('survey.opened', survey));
    surveys.closed.on(({ survey }) => this.tellSurvey('survey.closed', survey));
  }

  view(tab: Tab): WatchedTab {
    const notify = tab.record.notify ?? tab.record.createdBy === undefined;
    return {
      ...tab.view(),
      state_since: isoTime(tab.stateSince),
      needs: this.needs.of(tab),
      notify,
      mark: markOf(tab),
    };
  }

  news(message: Receipt): MessageNews {
    const tab = this.registry.get(message.tabId);
    const hold = (isQueued(message) && (isInPool(message) ? 'pool' : tab?.status.hold)) || null;
    const outline = this.receipts.outline(message);
    return { ...outline, tab: tab?.name ?? outline.tab, tab_id: message.tabId, hold };
  }

  tell(change: Change, subject: Concerned): void {
    this.changes.emit({ change, subject });
  }

  private review(tab: Tab): void {
    if (!this.registry.get(tab.id)) return;
    const watched = this.view(tab);
    const before = this.told.get(tab.id);
    const now = { presence: presenceOf(tab), view: JSON.stringify(watched) };
    this.told.set(tab.id, now);
    if (now.presence !== before?.presence) this.tell({ event: now.presence, tab: watched }, tab.record);
    else if (tab.live && now.view !== before.view) this.tell({ event: 'tab.changed', tab: watched }, tab.record);
  }

  private reviewMessage(message: Receipt, before: Receipt | undefined): void {
    if (before && stateOf(before) === stateOf(message)) return;
    const subject = this.registry.get(message.tabId)?.record ?? { ...message, id: message.tabId, name: message.tab };
    this.tell({ event: 'message', message: this.news(message) }, subject);
  }

  private tellSurvey(event: 'survey.opened' | 'survey.closed', survey: SurveyView): void {
    const tab = this.registry.get(survey.tab_id);
    const subject = tab?.record ?? this.surveyed.get(survey.id);
    if (!subject) return;
    if (event === 'survey.opened') this.surveyed.set(survey.id, subject);
    else this.surveyed.delete(survey.id);
    this.tell({ event, survey }, subject);
    if (tab) this.review(tab);
  }
}
