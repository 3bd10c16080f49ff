import type { Ledger } from '../../core/messages/ledger.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import { headOf } from '../../core/messages/scheduler.js';
import { loginOf } from '../../core/tabs/account.js';
import type { Limit } from '../../core/tabs/record.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { KEY_ROUNDING_MS } from '../../core/tabs/snapshot.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Need } from '../../protocol/events.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { hasDied } from './failure.js';
import type { Feed } from './feed.js';
import type { News, Notifier } from './notifier.js';
import { counted, questionOf, wordingOf } from './wording.js';

/** An agent's exit that is older than this is not announced. */
const RECENT_MS = 10 * 60 * 1000;

/** A lasting condition of a tab, which is announced once for each key. */
interface Condition {
  reason: Exclude<Need, 'survey'>;
  key: string;
  due: boolean;
}

const SIGNED_OUT = 'signed-out';

const toldOf = ({ record }: Tab): string[] => record.announced?.split(',') ?? [];

function remember(tab: Tab, keys: string[]): void {
  const announced = keys.join() || undefined;
  if (announced !== tab.record.announced) tab.note({ announced });
}

/** Raises a notification each time that something begins in a tab. A new daemon does not repeat it. */
export class TabAlerts {
  /** The `runOf` key of an agent that exited with work left to do. */
  private readonly leftWork = new WeakMap<Tab, string>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly ledger: Ledger,
    private readonly feed: Feed,
    private readonly notifier: Notifier,
  ) {
    // Deferred, so that every listener gets the change first.
    const review = (tab: Tab) => queueMicrotask(() => this.review(tab));
    for (const topic of [registry.changed, feed.needs.overdue]) topic.on(review);
    registry.removed.on(({ tab }) => this.closed(tab));
    feed.changes.on(({ change }) => change.event === 'survey.opened' && this.asked(change.survey));
  }

  agentLeftWork(tab: Tab): void {
    this.leftWork.set(tab, runOf(tab));
    this.review(tab);
  }

  private conditionsIn(tab: Tab): Condition[] {
    const { limit, restart, exit } = tab.record;
    const need = this.feed.needs.apartFromSurveys(tab);
    const queued = this.ledger.queued(tab.id);
    const head = headOf(queued, Date.now());
    // From the ledger, which a new daemon knows before it has looked at the turn.
    const stalled = this.ledger.working(tab.id).find(({ attempt }) => attempt?.stalled === 'no-answer');
    const diedLately = hasDied(tab.record) && Date.now() - (exit?.at ?? 0) < RECENT_MS;
    const ended = diedLately || this.leftWork.get(tab) === runOf(tab);
    const died = restart?.gaveUp || (ended && !willRelaunch(tab, this.ledger));
    const occasions: (Condition | false | undefined)[] = [
      need === 'dialog' && { reason: 'dialog', key: 'dialog', due: true },
      (head || stalled || tab.fault || need === 'hold' || limit?.signedOut) && {
        reason: 'hold',
        key: limit?.signedOut ? SIGNED_OUT : `hold ${stalled?.id ?? tab.fault?.since ?? head?.id ?? 'pool'}`,
        due: need === 'hold',
      },
      this.feed.needs.hasLoop(tab) && { reason: 'loop', key: 'loop', due: tab.live },
      limit &&
        !limit.signedOut && { reason: 'rate-limit', key: `rate-limit ${endOf(limit)}`, due: tab.live && tab.limited },
      { reason: 'exited', key: `exited ${runOf(tab)}`, due: died && tab.live },
    ];
    return occasions.filter((occasion) => !!occasion);
  }

  private review(tab: Tab): void {
    // A new daemon has no snapshot yet.
    if (tab.closed.aborted || (tab.live && !tab.observer.last)) return;
    const occasions = this.conditionsIn(tab);
    const told = toldOf(tab).filter((key) => occasions.some((occasion) => occasion.key === key));
    remember(tab, told);
    for (const occasion of occasions)
      if (occasion.due && !told.includes(occasion.key) && !this.notifier.isPending(occasion.reason, tab.id))
        this.raise(tab, occasion);
  }

  private raise(tab: Tab, { reason, key }: Condition): void {
    const news = (): News => ({ tab, view: this.feed.view(tab), ...wordingOf(tab, reason) });
    const [atFirst, raisedAt] = [news(), tab.stateSince];
    // A loop is for the person to end, even among tabs that agents made.
    const wanted = reason === 'loop' ? tab.record.notify !== false : atFirst.view?.notify;
    if (!wanted) return void remember(tab, [...toldOf(tab), key]);
    this.notifier.raise(reason, tab.id, () => {
      const now = this.conditionsIn(tab).find((occasion) => occasion.reason === reason && occasion.due);
      const repeats =
        (reason === 'loop' && this.isLoopTold(tab)) || (key === SIGNED_OUT && (!now || this.isLoginTold(tab)));
      // Stored only once announced, so that the next daemon announces it if this one is killed first.
      if (now) remember(tab, [...toldOf(tab), now.key]);
      // A limit's own dialog is told with the limit.
      const withLimit = this.notifier.isOn('rate-limit') && this.notifier.isPending('rate-limit', tab.id);
      if (repeats || (reason === 'dialog' && tab.limited && withLimit)) return undefined;
      // A dialog that closed with no key needed nobody: OpenCode 2 draws one even where it approves by itself.
      const keyAt = Math.max(tab.scriptedKeysAt, (tab.observer.last?.keyAt ?? 0) + KEY_ROUNDING_MS);
      if (reason === 'dialog' && !now && (tab.limited || keyAt < raisedAt)) return undefined;
      // A shutdown ends the programs just before their panes.
      if (reason === 'exited' && !tab.live) return undefined;
      return now ? news() : atFirst;
    });
  }

  private isLoginTold({ record }: Tab): boolean {
    return this.registry
      .live()
      .some((tab) => toldOf(tab).includes(SIGNED_OUT) && loginOf(tab.record) === loginOf(record));
  }

  /** The tabs of one loop come to be held one after another. */
  private isLoopTold({ record: { workspace } }: Tab): boolean {
    const isTold = (tab: Tab) => toldOf(tab).includes('loop');
    return this.registry.live().some((tab) => tab.record.workspace === workspace && isTold(tab));
  }

  private asked(survey: SurveyView): void {
    const tab = this.registry.get(survey.tab_id);
    const view = tab && this.feed.view(tab);
    if (!tab || !(survey.parked || view?.notify)) return;
    const news = {
      tab,
      view,
      subject: survey.from,
      what: 'asks',
      detail: questionOf(survey),
      onScreen: !survey.parked,
    };
    this.notifier.raise('survey', survey.id, () => news);
  }

  /** A closed tab's status still counts the messages that were dropped with it. */
  private closed(tab: Tab): void {
    const { queueDepth } = tab.status;
    if (queueDepth === 0 || tab.record.gone?.lost || !this.feed.view(tab).notify) return;
    const news = { tab, what: 'was closed', detail: `${counted(queueDepth, 'message')} never went` };
    this.notifier.raise('exited', tab.id, () => news);
  }
}

/** Identifies a limit, so that meeting it again after a back-off is not announced again. */
const endOf = ({ resumesAt, times }: Limit) => (resumesAt && times > 0 ? 'unknown' : resumesAt);

/** Identifies one run of an agent, which may be started many times from one shell. */
const runOf = ({ record }: Tab) => `${record.launchedAt} ${record.agent?.pid}`;
