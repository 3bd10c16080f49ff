import { ownHoldOf } from '../../core/messages/scheduler.js';
import type { Task } from '../tasks/task.js';

export interface Taker {
  id: string;
  canBranch: boolean;
}

/** An agent that hands work to its own group means it for the others. */
const mayTake = ({ id, canBranch }: Taker, { branch, sender }: Task): boolean =>
  sender !== id && (canBranch || !branch);

/** A task with repeated faults goes last, which shows whether the task or the workers are at fault. */
function rank({ now, placed, attempts }: Task): number {
  if (attempts.filter(({ faulted }) => faulted).length >= 2) return 2;
  return now && !placed ? 0 : 1;
}

export const byPoolOrder = (a: Task, b: Task): number => rank(a) - rank(b) || a.seq - b.seq;

/** Where a task is in a sorted line, or belongs. */
function placeIn(line: Task[], task: Task): number {
  let [low, high] = [0, line.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (byPoolOrder(line[middle] as Task, task) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** One pool's waiting tasks, kept sorted so that finding the next takes constant time. */
export class Backlog {
  /** Ready tasks, grouped by who may take them, so that a task which an agent may not take blocks no other. */
  private readonly lines = new Map<string, Task[]>();
  private readonly inLine = new Map<string, Task>();
  readonly looping = new Set<string>();
  /** When a task next expires or becomes due. May be too early, but never too late. */
  dueAt = Number.POSITIVE_INFINITY;

  /** With no `taker`, the first of all. */
  next(taker?: Taker): Task | undefined {
    const heads = [...this.lines.values()].flatMap(([head]) => (head && (!taker || mayTake(taker, head)) ? head : []));
    return heads.sort(byPoolOrder)[0];
  }

  isFirstOfItsKind(task: Task): boolean {
    return this.lineOf(task)[0] === task;
  }

  put(task: Task, wallTime: number): void {
    this.remove(task.id);
    const { notBefore = 0, expiresAt = Number.POSITIVE_INFINITY } = task;
    this.dueAt = Math.min(this.dueAt, expiresAt, notBefore > wallTime ? notBefore : expiresAt);
    if (task.looping) this.looping.add(task.id);
    if (ownHoldOf(task, wallTime)) return;
    const line = this.lineOf(task);
    line.splice(placeIn(line, task), 0, task);
    this.inLine.set(task.id, task);
  }

  remove(id: string): void {
    const task = this.inLine.get(id);
    this.looping.delete(id);
    if (!task) return;
    const line = this.lineOf(task);
    // During a reorder, two tasks can have the same position.
    line.splice(line.indexOf(task, placeIn(line, task)), 1);
    this.inLine.delete(id);
  }

  private lineOf({ branch, sender }: Task): Task[] {
    const kind = `${!branch} ${sender}`;
    const line = this.lines.get(kind) ?? [];
    this.lines.set(kind, line);
    return line;
  }
}
