import type { Database } from '../../base/store/database.js';
import { Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { report } from '../../base/system/diagnostics.js';

export const HEALTH_TABLE = 'create table workers (id text primary key, health text not null);';

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 5 * 60_000;

export interface Fault {
  cause: string;
  /** The stage in which the fault was met. Passing that stage clears it. */
  stage: string;
  since: number;
  times: number;
  retryAt: number;
}

export const pauseAfter = (times: number): number => Math.min(FIRST_PAUSE_MS * 2 ** (times - 1), LONGEST_PAUSE_MS);

/** Which workers are faulty, and when each is tried again. */
export class Health {
  /** With the worker's id. */
  readonly changed = new Topic<string>();
  private readonly faults = new Map<string, Fault>();
  private readonly lastGood = new Map<string, number>();

  constructor(
    private readonly database: Database,
    private readonly clock: Clock,
  ) {
    for (const { id, health } of database.all<Record<'id' | 'health', string>>('select id, health from workers'))
      this.faults.set(id, JSON.parse(health));
  }

  faultOf(id: string): Fault | undefined {
    return this.faults.get(id);
  }

  /** Whether the worker is faulty, and its next try is not yet due. */
  isResting(id: string): boolean {
    return this.clock.wall() < (this.faults.get(id)?.retryAt ?? 0);
  }

  /** Whether the worker's agent has answered a task since `time`. */
  hasWorkedSince(id: string, time: number): boolean {
    return (this.lastGood.get(id) ?? 0) > time;
  }

  failed(id: string, stage: string, cause: string): void {
    const at = this.clock.wall();
    const { since = at, times = 0 } = this.faults.get(id) ?? {};
    this.set(id, { cause, stage, since, times: times + 1, retryAt: at + pauseAfter(times + 1) });
  }

  passed(id: string, stage: string): void {
    if (stage === 'work') this.lastGood.set(id, this.clock.wall());
    if (this.faults.get(id)?.stage === stage) this.set(id, undefined);
  }

  forget(id: string): void {
    this.lastGood.delete(id);
    if (this.faults.has(id)) this.set(id, undefined);
  }

  /** Updates memory first, since the fault may be a full disk. */
  private set(id: string, fault: Fault | undefined): void {
    if (fault) this.faults.set(id, fault);
    else this.faults.delete(id);
    try {
      this.database.amend(() => {
        if (fault)
          this.database.all('insert or replace into workers values ($id, $health)', {
            id,
            health: JSON.stringify(fault),
          });
        else this.database.all('delete from workers where id = $id', { id });
      });
    } catch (error) {
      report(`cannot store the health of ${id}`, String(error));
    }
    this.changed.emit(id);
  }
}
