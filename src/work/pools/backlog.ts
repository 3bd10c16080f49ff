import { ownHoldOf } from '../../core/messages/scheduler.js';
import type { Task } from '../tasks/task.js';

export interface Taker {
  id: string;
  canBranch: boolean;
}

/** An agent that hands work to its own group means it for the others. */
const mayTake = ({ id, canBranch }: Taker, { branch, sender }: Task): boolean =>
  sender !== id && (canBranch || !branch);

/** One that keeps meeting faults lets the others by, which shows whether the fault is its own or the workers'. */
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

/** What waits in one pool, kept in order, so that finding the next costs the same however many there are. */
export class Backlog {
  /** Those that are free to go, by who may take them, so that one which an agent may not keeps back no other. */
  private readonly lines = new Map<string, Task[]>();
  private readonly inLine = new Map<string, Task>();
  readonly looping = new Set<string>();
  /** When one will expire, or its time come. It may be too early. */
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
    // While they are being reordered, two can have one place.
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
