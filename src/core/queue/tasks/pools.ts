import { createHash } from 'node:crypto';
import { Topic } from '../../../base/system/async.js';
import type { Clock } from '../../../base/system/clock.js';
import { inBackground } from '../../../base/system/diagnostics.js';
import type { PoolView } from '../../../protocol/views.js';
import type { TabRegistry } from '../../tabs/registry.js';
import type { Tab } from '../../tabs/tab.js';
import type { Ledger } from '../ledger.js';
import { isInPool, isOpen, type Message } from '../message.js';
import { willRelaunch } from '../relaunching.js';
import { Backlog, type Taker } from './backlog.js';

export type Place = Pick<Message, 'workspace' | 'group'>;

/** The wall clock can jump, as it does when a laptop wakes. */
const LONGEST_SLEEP_MS = 2000;

/** Where a pool's messages have a tab's id. */
export const poolIdOf = ({ workspace, group }: Place): string =>
  `p${createHash('sha1').update(`${workspace}\0${group}`).digest('hex').slice(0, 12)}`;

export interface Pool extends Place {
  id: string;
  backlog: Backlog;
  /** The ids of its open messages, whether or not a tab has them. */
  open: Set<string>;
  /** When it last ceased to be empty. */
  since: number;
}

/** The messages that any agent of a group may take. The agents' workers come and take them. */
export class Pools {
  /** There may be something new to take. */
  readonly offered = new Topic<Pool>();
  private readonly byPlace = new Map<string, Pool>();
  private readonly timed = new Set<Pool>();

  constructor(
    private readonly ledger: Ledger,
    private readonly registry: Pick<TabRegistry, 'all'>,
    private readonly clock: Clock,
  ) {
    for (const message of ledger.open()) this.follow(message);
    ledger.changed.on(({ message }) => this.follow(message));
  }

  all(): Pool[] {
    return [...this.byPlace.values()];
  }

  /** Undefined for a group that this daemon has known no pool of. */
  of({ workspace, group }: Place): Pool | undefined {
    return this.byPlace.get(`${workspace}\0${group}`);
  }

  /** With those that `cs restore` would bring back. */
  tabsOf({ workspace, group }: Place): Tab[] {
    return this.registry.all().filter(({ record }) => record.group === group && record.workspace === workspace);
  }

  /** The tabs that run an agent, or soon will. */
  agentsOf(place: Place): Tab[] {
    const isComing = (tab: Tab) =>
      (tab.record.harness && tab.status.state === 'starting') || willRelaunch(tab, this.ledger);
    return this.tabsOf(place).filter(
      (tab) => tab.live && ((tab.status.agent && !tab.record.exit && !tab.observer.last?.unprofiled) || isComing(tab)),
    );
  }

  /** Why what is free to go will never be taken, unless a person acts. `text` follows the pool's name. */
  stallOf(place: Place): { text: string; remedy: string } | undefined {
    const next = this.of(place)?.backlog.next();
    const agents = this.agentsOf(place).filter(({ id }) => id !== next?.sender);
    if (!next || agents.some(({ record }) => !next.branch || record.worktree)) return undefined;
    if (agents.length > 0)
      return {
        text: 'has no agent with a worktree, which a branch needs',
        remedy: 'open one in the group with `cs terminal new --worktree`',
      };
    const isLost = this.tabsOf(place).some(({ record }) => record.gone?.lost);
    const remedy = isLost
      ? '`cs restore` brings its tabs back'
      : 'start one in the group, or empty it with `cs queue clear -g GROUP`';
    return { text: 'has no agent to take its messages', remedy };
  }

  view(pool: Pool): PoolView {
    const { id, group, workspace, open, since } = pool;
    const waiting = this.ledger.countOpen(id);
    const { all, succeeded } = this.ledger.store.endedIn(id, since);
    const counts = { waiting, under_way: open.size - waiting, succeeded, failed: all - succeeded };
    return { group, workspace, ...counts, agents: this.agentsOf(pool).length };
  }

  /** The message that a tab would take next. */
  offerTo(place: Place, taker: Taker): Message | undefined {
    const pool = this.of(place);
    if (pool && pool.backlog.dueAt <= this.clock.wall()) this.review(pool);
    return pool?.backlog.next(taker);
  }

  private follow(message: Message): void {
    const { id, pool: poolId, workspace, group, queuedAt } = message;
    if (!poolId) return;
    const pool = this.of(message) ?? {
      id: poolId,
      workspace,
      group,
      backlog: new Backlog(),
      open: new Set<string>(),
      since: queuedAt,
    };
    this.byPlace.set(`${workspace}\0${group}`, pool);
    const { backlog, open } = pool;
    if (isOpen(message) && !open.has(id)) pool.since = open.size > 0 ? Math.min(pool.since, queuedAt) : queuedAt;
    if (isOpen(message)) open.add(id);
    else open.delete(id);

    if (!isInPool(message) || message.phase.is !== 'waiting') {
      backlog.remove(id);
      return;
    }
    backlog.put(message, this.clock.wall());
    if (backlog.isFirstOfItsKind(message) || message.looping) this.offered.emit(pool);
    if (Number.isFinite(backlog.dueAt) && !this.timed.has(pool)) inBackground('timing a pool', this.keepTime(pool));
  }

  private async keepTime(pool: Pool): Promise<void> {
    const { clock } = this;
    this.timed.add(pool);
    while (Number.isFinite(pool.backlog.dueAt) && pool.open.size > 0) {
      await clock.pause(Math.max(0, Math.min(LONGEST_SLEEP_MS, pool.backlog.dueAt - clock.wall())));
      if (pool.backlog.dueAt <= clock.wall()) this.review(pool);
    }
    this.timed.delete(pool);
  }

  private review(pool: Pool): void {
    pool.backlog.dueAt = Number.POSITIVE_INFINITY;
    this.ledger.expire(pool.id);
    for (const message of this.ledger.open(pool.id)) if (message.notBefore || message.expiresAt) this.follow(message);
  }
}
