import { anyOf, pause, Topic } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Mark } from '../../protocol/events.js';
import { type AttachedClient, findAudience } from '../../terminal/tmux/clients.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { isUnderWay, type Receipt } from '../../work/queue/receipt.js';
import type { Receipts } from '../../work/queue/receipts.js';
import { failedAt } from './failure.js';

/** A delay before asking tmux who is watching, so that a reply and the next message go first. */
const AFTER_WORK_MS = 300;
const POLL_MS = 700;
/** A terminal that has had no key for longer than this may have been left on for the night. */
const PRESENT_MS = 30_000;
/** An agent that was busy for less may only have redrawn itself. */
const SHORTEST_WORK_MS = 2000;

export const markOf = ({ record: { unseen } }: Tab): Mark | null =>
  unseen?.failures ? 'failed' : unseen?.finished ? 'unread' : null;

/** Marks the tabs in which something has failed or finished, until a person looks. */
export class Marks {
  /** Work has finished in these, and it is not yet known whether anyone was watching. */
  private readonly finished = new Set<Tab>();
  private readonly news = new Topic();
  private readonly busySince = new WeakMap<Tab, number>();

  constructor(
    private readonly registry: TabRegistry,
    receipts: Receipts,
    private readonly tmux: Tmux,
  ) {
    receipts.changed.on(({ message, before }) => this.followMessage(message, before));
    registry.changed.on((tab) => this.followAgent(tab));
  }

  clear(tab: Tab): void {
    this.finished.delete(tab);
    if (tab.record.unseen) tab.note({ unseen: undefined });
  }

  /** tmux does not announce a change of pane, so this polls while a client is attached and a tab is marked. */
  async keep(attended: Topic, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      const finished = [...this.finished];
      const anyMark = finished.length > 0 || this.registry.live().some(markOf);
      const clients = anyMark ? await this.clients() : [];
      for (const tab of this.registry.live()) {
        const viewer = clients.find(({ pane }) => pane === tab.record.pane);
        const hasFinished = finished.includes(tab) && this.finished.has(tab);
        if (viewer) this.viewedBy(tab, viewer);
        else if (hasFinished && !markOf(tab)) tab.note({ unseen: { failures: 0, since: Date.now(), finished: true } });
      }
      for (const tab of finished) this.finished.delete(tab);
      const stillMarked = this.registry.live().some(markOf);
      const pollMs = stillMarked && clients.length > 0 ? POLL_MS : Number.POSITIVE_INFINITY;
      if (this.finished.size === 0)
        await pause(pollMs, stop, stillMarked ? anyOf(this.news.on, attended.on) : this.news.on);
      await pause(AFTER_WORK_MS, stop);
    }
  }

  private async clients(): Promise<AttachedClient[]> {
    const audience = await findAudience(this.tmux).catch((error) => report('asking who is looking', error));
    return audience?.clients ?? [];
  }

  private viewedBy(tab: Tab, { activeAt }: AttachedClient): void {
    const { unseen } = tab.record;
    if (unseen && (!unseen.failures || activeAt >= unseen.since - PRESENT_MS)) this.clear(tab);
  }

  private followMessage(message: Receipt, before: Receipt | undefined): void {
    const tab = this.registry.get(message.tabId);
    if (!tab || message.phase.is === before?.phase.is) return;
    const { failures = 0, since = 0, finished = false } = tab.record.unseen ?? {};
    const [now, earlier] = [failedAt(message), before && failedAt(before)];
    if (now) {
      tab.note({ unseen: { failures: failures + 1, since: failures ? since : now, finished } });
      this.news.emit();
    } else if (earlier && failures && earlier >= since) {
      // The failed message has been retried or cancelled.
      tab.note({ unseen: failures > 1 || finished ? { failures: failures - 1, since, finished } : undefined });
    } else if (before && isUnderWay(before) && ['answered', 'delivered'].includes(message.phase.is)) this.finish(tab);
  }

  /** What a person typed by hand is work too. */
  private followAgent(tab: Tab): void {
    const { state, agent } = tab.status;
    const since = this.busySince.get(tab);
    if (agent && state === 'busy') this.busySince.set(tab, tab.stateSince);
    else this.busySince.delete(tab);
    if (since && agent && state === 'idle' && Date.now() - since >= SHORTEST_WORK_MS) this.finish(tab);
  }

  private finish(tab: Tab): void {
    if (markOf(tab)) return;
    this.finished.add(tab);
    this.news.emit();
  }
}
