import { createHash } from 'node:crypto';
import type { Database } from '../../base/store/database.js';
import { mapWithBreaks, Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import { isOpen } from '../../core/messages/message.js';
import { endOfWaiting } from '../tasks/prompts.js';
import { isInPool, type Task } from '../tasks/task.js';
import type { TaskLedger } from '../tasks/task-ledger.js';
import { Backlog } from './backlog.js';

export const POOLS_TABLE =
  'create table pools (id text primary key, workspace text not null, tab_group text not null, since integer not null);';

export type Place = Pick<Task, 'workspace' | 'group'>;

/** The wall clock can jump, as it does when a laptop wakes. */
const LONGEST_SLEEP_MS = 2000;

/** A pool's id, which its waiting tasks have as their `tabId`. */
export const poolIdOf = ({ workspace, group }: Place): string =>
  `p${createHash('sha1').update(`${workspace}\0${group}`).digest('hex').slice(0, 12)}`;

export interface Pool extends Place {
  id: string;
  backlog: Backlog;
  /** The ids of its open tasks, whether or not a worker has them. */
  open: Set<string>;
  /** When it last went from empty to having a task. */
  since: number;
}

const keyOf = ({ workspace, group }: Place) => `${workspace}\0${group}`;

/** The tasks that any agent of a group may take. */
export class Pools {
  /** Emitted when a pool may have a new task to take. */
  readonly offered = new Topic<Pool>();
  private readonly byPlace = new Map<string, Pool>();
  private readonly timed = new Set<Pool>();

  constructor(
    private readonly database: Database,
    private readonly tasks: TaskLedger,
    private readonly clock: Clock,
  ) {
    const stored = database.all<Omit<Pool, 'backlog' | 'open'>>(
      'select id, workspace, tab_group as "group", since from pools',
    );
    for (const row of stored) this.byPlace.set(keyOf(row), { ...row, backlog: new Backlog(), open: new Set() });
    for (const task of tasks.open()) if (task.pool) this.of(task)?.open.add(task.id);
    for (const task of tasks.open()) this.follow(task);
    tasks.changed.on(({ task }) => this.follow(task));
  }

  all(): Pool[] {
    return [...this.byPlace.values()];
  }

  of(place: Place): Pool | undefined {
    return this.byPlace.get(keyOf(place));
  }

  forget(pool: Pool): void {
    this.database.amend(() => this.database.all('delete from pools where id = $id', { id: pool.id }));
    this.byPlace.delete(keyOf(pool));
  }

  private follow(task: Task): void {
    const { id, pool: poolId, workspace, group, queuedAt } = task;
    if (!poolId) return;
    const pool = this.of(task) ?? {
      id: poolId,
      workspace,
      group,
      backlog: new Backlog(),
      open: new Set<string>(),
      since: 0,
    };
    this.byPlace.set(keyOf(pool), pool);
    const { backlog, open } = pool;
    if (isOpen(task) && !open.has(id)) this.countFrom(pool, open.size > 0 ? Math.min(pool.since, queuedAt) : queuedAt);
    if (isOpen(task)) open.add(id);
    else open.delete(id);

    if (!isInPool(task) || task.phase.is !== 'waiting') {
      backlog.remove(id);
      return;
    }
    backlog.put(task, this.clock.wall());
    if (backlog.isFirstOfItsKind(task) || task.looping) this.offered.emit(pool);
    if (Number.isFinite(backlog.dueAt) && !this.timed.has(pool)) inBackground('timing a pool', this.keepTime(pool));
  }

  private countFrom(pool: Pool, since: number): void {
    if (pool.since === since) return;
    pool.since = since;
    const { id, workspace, group } = pool;
    try {
      this.database.amend(() =>
        this.database.all('insert or replace into pools values ($id, $workspace, $group, $since)', {
          id,
          workspace,
          group,
          since,
        }),
      );
    } catch (error) {
      report(`cannot store the pool ${id}`, String(error));
    }
  }

  private async keepTime(pool: Pool): Promise<void> {
    const { clock, tasks } = this;
    this.timed.add(pool);
    while (Number.isFinite(pool.backlog.dueAt) && pool.open.size > 0) {
      await clock.pause(Math.max(0, Math.min(LONGEST_SLEEP_MS, pool.backlog.dueAt - clock.wall())));
      if (pool.backlog.dueAt > clock.wall()) continue;
      pool.backlog.dueAt = Number.POSITIVE_INFINITY;
      await mapWithBreaks(tasks.open(pool.id), ({ id }) => this.review(id));
    }
    this.timed.delete(pool);
  }

  private review(id: string): void {
    const [task, now] = [this.tasks.getOpen(id), this.clock.wall()];
    if (task?.phase.is !== 'waiting' || !(task.notBefore || task.expiresAt)) return;
    if ((task.expiresAt ?? Number.POSITIVE_INFINITY) > now) this.follow(task);
    else
      this.tasks.record(
        id,
        task.round.deliveredAt ? { expiresAt: undefined } : endOfWaiting(task, { is: 'expired', at: now }, now),
      );
  }
}
