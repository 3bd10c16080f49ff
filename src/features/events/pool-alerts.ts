import { isOpen } from '../../core/messages/message.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Pool } from '../../work/pools/pools.js';
import type { WorkServices } from '../../work/queue/services.js';
import { placeOfRun, type RunStore } from '../../work/runs/run.js';
import { isInPool } from '../../work/tasks/task.js';
import type { News, Notifier } from './notifier.js';
import { counted } from './wording.js';

/** Raises a notification when a pool has run dry, when it has nobody left, and when its messages expire. */
export class PoolAlerts {
  /** A notification must name a tab, so each pool's most recent member is used. */
  private readonly lastMember = new WeakMap<Pool, Tab>();
  private readonly toldStalled = new WeakSet<Pool>();

  constructor(
    private readonly services: WorkServices,
    private readonly notifier: Notifier,
    runs: RunStore,
  ) {
    const { registry, receipts, pools, members } = services;
    const toldHolds = new WeakSet(runs.all().flatMap(({ hold }) => hold ?? []));
    runs.changed.on((run) => {
      const [pool, { hold }] = [pools.of(placeOfRun(run)), run];
      if (!pool || !hold || toldHolds.has(hold)) return;
      toldHolds.add(hold);
      notifier.raise('hold', pool.id, () => this.news(pool, 'is held', hold.cause));
    });
    const review = (tab: Tab) => this.reviewMembers(tab);
    registry.changed.on(review);
    registry.removed.on(({ tab }) => review(tab));
    receipts.changed.on(({ message, before }) => {
      const pool = message.pool ? pools.of(message) : undefined;
      if (!pool || !before || !isOpen(before) || isOpen(message)) return;
      const tab = registry.get(message.tabId) ?? this.lastMember.get(pool) ?? members.tabsOf(pool)[0];
      if (tab) this.lastMember.set(pool, tab);
      if (isInPool(message) && message.phase.is === 'expired')
        notifier.raise('failed', pool.id, () => this.news(pool, 'has messages that expired before an agent was free'));
      if (pool.open.size === 0 && message.phase.is !== 'cancelled')
        notifier.raise('done', pool.id, () => this.done(pool));
    });
  }

  private news(pool: Pool, what: string, detail?: string): News | undefined {
    const tab = this.lastMember.get(pool);
    return tab && tab.record.notify !== false ? { tab, subject: `the pool ${pool.group}`, what, detail } : undefined;
  }

  private done(pool: Pool): News | undefined {
    if (pool.open.size > 0) return undefined;
    const { succeeded, failed } = this.services.members.view(pool);
    return this.news(pool, 'has finished', `${succeeded} done${failed > 0 ? `, ${failed} failed` : ''}`);
  }

  private reviewMembers(tab: Tab): void {
    const { pools, members, tasks } = this.services;
    const pool = pools.of(tab.record);
    if (!pool) return;
    this.lastMember.set(pool, tab);
    if (!members.stallOf(pool)) return void this.toldStalled.delete(pool);
    if (this.toldStalled.has(pool) || this.notifier.isPending('exited', pool.id)) return;
    this.notifier.raise('exited', pool.id, () => {
      const stall = members.stallOf(pool);
      if (stall) this.toldStalled.add(pool);
      return stall && this.news(pool, stall.text, `${counted(tasks.countOpen(pool.id), 'message')} waiting`);
    });
  }
}
