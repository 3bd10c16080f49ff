import { isForAgent, isOpen } from '../../core/messages/message.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import type { Tab } from '../../core/tabs/tab.js';
import { isUnderWay, type Receipt, reasonOf } from '../../work/queue/receipt.js';
import type { WorkServices } from '../../work/queue/services.js';
import { failedAt } from './failure.js';
import type { Feed } from './feed.js';
import { markOf } from './marks.js';
import type { News, Notifier } from './notifier.js';
import type { TabAlerts } from './tab-alerts.js';
import { causeOfFailure, counted } from './wording.js';

/** Failures with one cause within this time are told once, as when a long queue fails one message at a time. */
const SAME_CAUSE_MS = 10 * 60 * 1000;

interface Progress {
  /** Ids of the failures that have yet to be told. */
  unemitted: Set<string>;
  lastTold?: { cause: string; at: number };
  /** How many messages have succeeded since the tab's queue was last empty. */
  succeeded: number;
  failed: number;
}

/** Raises a notification when messages fail, and when a queue has run dry. */
export class MessageAlerts {
  private readonly progress = new WeakMap<Tab, Progress>();

  constructor(
    private readonly services: WorkServices,
    private readonly feed: Feed,
    private readonly notifier: Notifier,
    private readonly tabAlerts: TabAlerts,
  ) {
    services.receipts.changed.on(({ message, before }) => {
      const tab = services.registry.get(message.tabId);
      if (tab && before && isOpen(before) && !isOpen(message)) this.ended(tab, message, before);
    });
  }

  private ended(tab: Tab, message: Receipt, before: Receipt): void {
    const failed = failedAt(message) !== undefined;
    const succeeded = isUnderWay(before) && ['answered', 'delivered'].includes(message.phase.is);
    if (!(failed || succeeded) || !this.feed.view(tab).notify) return;
    const progress = this.progress.get(tab) ?? { unemitted: new Set(), succeeded: 0, failed: 0 };
    this.progress.set(tab, progress);
    if (failed) this.failed(tab, message, progress);
    else progress.lastTold = undefined;
    if (!isForAgent(message) || message.pool) return;
    progress[failed ? 'failed' : 'succeeded']++;
    if (this.services.receipts.open(tab.id).length === 0)
      this.notifier.raise('done', tab.id, () => this.done(tab, progress));
  }

  private failed(tab: Tab, message: Receipt, progress: Progress): void {
    const reason = reasonOf(message);
    // A person interrupted the turn, and needs no notification of that.
    if (reason === 'interrupted') return;
    if (
      reason === 'exited' &&
      isForAgent(message) &&
      !willRelaunch(tab, this.services.ledger) &&
      this.notifier.isOn('exited')
    ) {
      this.tabAlerts.agentLeftWork(tab);
      return;
    }
    progress.unemitted.add(message.id);
    this.notifier.raise('failed', tab.id, () => this.failures(tab, progress));
  }

  private failures(tab: Tab, progress: Progress): News | undefined {
    const { restart } = tab.record;
    const toldOtherwise = (message: Receipt) =>
      (reasonOf(message) === 'rate-limit' && tab.limited && this.notifier.isOn('rate-limit')) ||
      (reasonOf(message) === 'signed-out' && tab.signedOut && this.notifier.isOn('hold')) ||
      (reasonOf(message) === 'exited' && restart?.gaveUp && this.notifier.isOn('exited'));
    const messages = [...progress.unemitted].flatMap((id) => this.services.receipts.get(id) ?? []);
    progress.unemitted.clear();
    const failures = messages.filter((message) => failedAt(message) && !toldOtherwise(message));
    const [cause, ...otherCauses] = new Set(failures.map(causeOfFailure));
    if (!cause) return undefined;

    const { lastTold } = progress;
    const unseen = markOf(tab) === 'failed';
    const same = otherCauses.length === 0 && lastTold?.cause === cause && Date.now() - lastTold.at < SAME_CAUSE_MS;
    if (same && unseen) return undefined;
    progress.lastTold = { cause, at: Date.now() };
    const subject = `${counted(failures.length, 'message')} to ${tab.name}`;
    return { tab, subject, what: 'failed', detail: [cause, ...otherCauses].join('; ') };
  }

  private done(tab: Tab, progress: Progress): News | undefined {
    // A queue whose agent has gone does not count as finished.
    if (
      this.services.receipts.open(tab.id).length > 0 ||
      !tab.live ||
      !(tab.status.agent || tab.status.state === 'starting')
    )
      return undefined;
    const { succeeded, failed } = progress;
    Object.assign(progress, { succeeded: 0, failed: 0 });
    return {
      tab,
      what: 'has finished its queue',
      detail: `${succeeded} done${failed > 0 ? `, ${failed} failed` : ''}`,
    };
  }
}
