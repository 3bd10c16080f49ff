import { takingBreaks } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { report } from '../../base/system/diagnostics.js';
import type { Ledger } from '../../core/messages/ledger.js';
import { hasSucceeded, isOpen } from '../../core/messages/message.js';
import { endOfWaiting } from './prompts.js';
import type { Progress } from './store.js';
import type { Task } from './task.js';
import type { TaskLedger } from './task-ledger.js';
import { reopened } from './transitions.js';

type Followed = { id: string; phase: { is: string } };

const MOST_CACHED = 20_000;

/** Orders tasks so that each comes before those that it depends on. */
export function dependentsFirst<T extends { id: string; after?: string[] }>(receipts: T[]): T[] {
  const byId = new Map(receipts.map((one) => [one.id, one]));
  const waiters = new Map<string, number>();
  const count = (id: string, by: number) => waiters.set(id, (waiters.get(id) ?? 0) + by).get(id);
  for (const { after = [] } of receipts) for (const id of after) count(id, 1);
  const ordered = receipts.filter(({ id }) => !waiters.has(id));
  for (const { after = [] } of ordered)
    for (const id of after) if (count(id, -1) === 0 && byId.has(id)) ordered.push(byId.get(id) as T);
  return ordered;
}

/** Releases a task when its dependencies have succeeded, and fails it for as long as one has failed. */
export class Dependencies {
  /** For each parked task, the ids that have yet to succeed. */
  private readonly unmet = new Map<string, Set<string>>();
  /** For each of those ids, the tasks that wait for it. */
  private readonly waiters = new Map<string, Set<string>>();
  private readonly ended = new Map<string, Progress>();
  private readonly steps: (() => void)[] = [];
  private stepping: Promise<void> | undefined;

  constructor(
    private readonly tasks: TaskLedger,
    private readonly ledger: Ledger,
    private readonly clock: Clock,
  ) {}

  start(): void {
    const { tasks, ledger } = this;
    ledger.changed.on(({ message, before }) => !message.partOf && this.followNeeded(message, before));
    tasks.changed.on(({ task, before }) => {
      this.followNeeded(task, before);
      if (task.phase.is !== 'waiting') this.unmet.delete(task.id);
      else if (task.parked && before?.phase.is !== 'waiting') this.weigh(task.id);
    });
    for (const { id } of tasks.open()) this.weigh(id);
    this.later(tasks.store.failedAfter(), (id) => this.revive(id));
  }

  /** The task's first failed dependency. A task that has begun no longer needs its dependencies. */
  broken({ after = [], attempts }: Task): string | undefined {
    if (attempts.length > 0) return undefined;
    return after.find((id) => {
      const needed = this.progressOf(id);
      return !needed?.isOpen && !needed?.hasSucceeded;
    });
  }

  /** For a waiting task whose `after` has been changed. */
  reconsider(id: string): void {
    this.tasks.commit(id, { parked: true });
    this.weigh(id);
  }

  /** Resolves once all changes so far have reached their dependents. */
  async settled(): Promise<void> {
    while (this.stepping) await this.stepping;
  }

  private progressOf(id: string): Progress | undefined {
    const progress = this.ended.get(id) ?? this.tasks.progressOf(id);
    if (this.ended.size >= MOST_CACHED) this.ended.clear();
    if (progress && !progress.isOpen) this.ended.set(id, progress);
    return progress;
  }

  /** One change can reach 10,000 tasks, so they are gone through with breaks. */
  private later(ids: string[], each: (id: string) => void): void {
    for (const id of ids) this.steps.push(() => each(id));
    if (this.steps.length > 0) this.stepping ??= Promise.resolve().then(() => this.takeSteps());
  }

  private async takeSteps(): Promise<void> {
    const breakIfDue = takingBreaks(this.clock.now);
    for (const step of this.steps) {
      try {
        step();
      } catch (error) {
        report('following dependencies', error);
      }
      await breakIfDue();
    }
    this.tasks.saveAll();
    this.steps.length = 0;
    this.stepping = undefined;
  }

  private followNeeded(needed: Followed, before: Followed | undefined): void {
    const { id } = needed;
    this.ended.delete(id);
    if (!before || isOpen(needed) === isOpen(before)) return;
    if (isOpen(needed)) {
      this.later(this.tasks.failedAfter(id), (other) => this.revive(other));
      return;
    }
    const waiters = [...(this.waiters.get(id) ?? [])];
    this.waiters.delete(id);
    const isLeftWaiting = (other: string) => {
      const unmet = this.unmet.get(other);
      return !unmet || (hasSucceeded(needed) && unmet.delete(id) && unmet.size > 0);
    };
    this.later(
      waiters.filter((other) => !isLeftWaiting(other)),
      (other) => this.weigh(other),
    );
  }

  private weigh(id: string): void {
    const { tasks } = this;
    const task = tasks.getOpen(id);
    if (task?.phase.is !== 'waiting' || !task.parked) return;
    const broken = this.broken(task);
    if (broken) {
      this.fail(task, broken);
      return;
    }
    const unmet = new Set(task.after?.filter((needed) => this.progressOf(needed)?.isOpen));
    for (const needed of unmet) this.waiters.set(needed, (this.waiters.get(needed) ?? new Set<string>()).add(id));
    this.unmet.set(id, unmet);
    if (unmet.size === 0) tasks.record(id, { parked: undefined });
  }

  private fail(task: Task, broken: string): void {
    const state = this.progressOf(broken)?.state;
    const detail = `${broken} ${state ? `is ${state}` : 'has no receipt any more'}`;
    const placeholder = task.prompt && this.ledger.get(task.prompt.id);
    const ending = { is: 'failed', at: 0, reason: 'dependency' } as const;
    this.tasks.recordLater(
      task.id,
      { detail, blames: broken, prompt: undefined },
      endOfWaiting(task, ending, this.clock.wall()),
    );
    if (!placeholder && !task.replyTo && this.stepping) return;
    this.tasks.saveAll();
    if (placeholder) this.ledger.record(placeholder, { type: 'stopped' });
  }

  private revive(id: string): void {
    const task = this.tasks.get(id);
    if (task?.phase.is !== 'failed' || task.phase.reason !== 'dependency') return;
    const broken = this.broken(task);
    const { notBefore, expiresAt, looping } = task;
    if (broken) this.tasks.recordLater(id, { blames: broken });
    else this.tasks.recordLater(id, reopened(task, this.ledger.nextSeq()), { notBefore, expiresAt, looping });
  }
}
