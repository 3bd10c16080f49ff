import { mapWithBreaks, Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import type { Ledger } from '../../core/messages/ledger.js';
import { hasSucceeded, isOpen } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import type { NewTask, Progress, TaskStore } from './store.js';
import { stateOfTask, type Task, type TaskRequest } from './task.js';
import type { Changes } from './transitions.js';

const STORED_AT_ONCE = 100;
const SAVED_AT_ONCE = 100;

type Change = { task: Task; before?: Task };

/** Changes that are worked out from the task as it is at that moment. */
export type Update = Changes | ((task: Task) => Changes);

/** Every task. Only the open ones are in memory. */
export class TaskLedger {
  readonly changed = new Topic<Change>();
  private readonly openById = new Map<string, Task>();
  private readonly openByPlace = new Map<string, Map<string, Task>>();
  private readonly unsaved = new Map<string, Task>();
  private readonly unemitted: Change[] = [];

  constructor(
    readonly store: TaskStore,
    private readonly messages: Pick<Ledger, 'nextSeq'>,
    private readonly clock: Clock,
  ) {
    for (const task of store.open()) this.index(task);
  }

  get(id: string): Task | undefined {
    return this.openById.get(id) ?? this.unsaved.get(id) ?? this.store.get(id);
  }

  getOpen(id: string): Task | undefined {
    return this.openById.get(id);
  }

  open(placeId?: string): Task[] {
    return [...((placeId ? this.openByPlace.get(placeId) : this.openById)?.values() ?? [])];
  }

  countOpen(placeId: string): number {
    return this.openByPlace.get(placeId)?.size ?? 0;
  }

  body({ id }: Pick<Task, 'id'>, mostBytes?: number): Buffer | undefined {
    return this.store.text('bodies', id, mostBytes);
  }

  /** The last reply of the task's agent. */
  reply({ id }: Pick<Task, 'id'>): string | undefined {
    return this.store.text('replies', id)?.toString();
  }

  draft(id: string, request: TaskRequest): Task {
    const start = { seq: this.messages.nextSeq(), queuedAt: this.clock.wall(), parked: request.after && true };
    return {
      ...request,
      ...start,
      id,
      phase: { is: 'waiting' },
      attempts: [],
      sent: { turns: 0, seen: false },
      round: {},
    };
  }

  add(one: NewTask): Task {
    this.store.insert([one]);
    return this.apply(one.task);
  }

  /** All or none, also if the daemon dies meanwhile. */
  async addAll(news: NewTask[], requestId: string): Promise<void> {
    if (news.length === 0) return;
    const starts = Array.from({ length: Math.ceil(news.length / STORED_AT_ONCE) }, (_, at) => at * STORED_AT_ONCE);
    try {
      await mapWithBreaks(starts, (at) => this.store.insert(news.slice(at, at + STORED_AT_ONCE), requestId));
      this.store.finishBatch(requestId);
    } catch (error) {
      this.store.undoBatch(requestId);
      throw error;
    }
    await mapWithBreaks(news, ({ task }) => this.apply(task));
  }

  /** For what must be stored before it is acted on. Throws, changing nothing, when it cannot be. */
  commit(id: string, ...updates: Update[]): Task {
    const [before, task] = this.updated(id, updates);
    this.store.update([...this.unsaved.values(), task]);
    this.unsaved.clear();
    if (task.phase !== before.phase && task.attempts.length > 0) inBackground('syncing the tasks', this.store.flush());
    return this.apply(task, before);
  }

  /** For what has already happened. When the disk is full it is stored with the next change. */
  record(id: string, ...updates: Update[]): Task {
    try {
      return this.commit(id, ...updates);
    } catch (error) {
      report(`cannot store task ${id}`, String(error));
      const [before, task] = this.updated(id, updates);
      this.unsaved.set(id, task);
      return this.apply(task, before);
    }
  }

  /** Batches changes that a new daemon could work out again, since thousands of writes would delay other syncs. */
  recordLater(id: string, ...updates: Update[]): void {
    const [before, task] = this.updated(id, updates);
    this.unsaved.set(id, task);
    this.apply(task, before);
    if (this.unsaved.size % SAVED_AT_ONCE === 0) this.saveAll();
  }

  saveAll(): void {
    try {
      if (this.unsaved.size > 0) this.store.update([...this.unsaved.values()]);
      this.unsaved.clear();
    } catch (error) {
      report('cannot store the tasks', String(error));
    }
  }

  progressOf(id: string): Progress | undefined {
    const task = this.openById.get(id) ?? this.unsaved.get(id);
    return task
      ? { state: stateOfTask(task), isOpen: isOpen(task), hasSucceeded: hasSucceeded(task) }
      : this.store.progressOf(id);
  }

  /** The ids of the tasks that may have failed on account of that one. */
  failedAfter(needed: string): string[] {
    const unsaved = [...this.unsaved.values()].flatMap(({ id, blames }) => (blames === needed ? id : []));
    return [...this.store.failedAfter(needed), ...unsaved];
  }

  private updated(id: string, updates: Update[]): [before: Task, after: Task] {
    const before = this.get(id);
    if (!before) throw new CsError('failed', `the task ${id} has no receipt any more`);
    let task = before;
    for (const update of updates) task = { ...task, ...(typeof update === 'function' ? update(task) : update) };
    return [before, task];
  }

  /** A change made by a listener is queued, so that all listeners get the changes in order. */
  private apply(task: Task, before?: Task): Task {
    if (before && before.tabId !== task.tabId) this.index(before, false);
    this.index(task);
    if (this.unemitted.push({ task, before }) > 1) return task;
    for (const change of this.unemitted) this.changed.emit(change);
    this.unemitted.length = 0;
    return this.getOpen(task.id) ?? (isOpen(task) ? (this.get(task.id) ?? task) : task);
  }

  private index(task: Task, isKept = isOpen(task)): void {
    const { id, tabId } = task;
    const here = this.openByPlace.get(tabId) ?? new Map<string, Task>();
    for (const open of [this.openById, here]) {
      if (isKept) open.set(id, task);
      else open.delete(id);
    }
    if (here.size > 0) this.openByPlace.set(tabId, here);
    else this.openByPlace.delete(tabId);
  }
}
