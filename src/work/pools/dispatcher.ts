import type { Clock } from '../../base/system/clock.js';
import type { Message } from '../../core/messages/message.js';
import type { Hold } from '../../protocol/holds.js';
import type { Health } from '../tasks/health.js';
import type { Prompts } from '../tasks/prompts.js';
import { currentAttempt, isAtStage, keepsTheTab, type Task } from '../tasks/task.js';
import type { TaskLedger } from '../tasks/task-ledger.js';
import { started } from '../tasks/transitions.js';
import type { Worker } from '../tasks/worker.js';
import type { Place, Pools } from './pools.js';

interface Services {
  clock: Clock;
  tasks: TaskLedger;
  prompts: Prompts;
  pools: Pools;
  health: Health;
}

/** Decides which task a worker has, and what else may be typed there meanwhile. */
export class Dispatcher {
  /** The ids of the pools that are being cleared. */
  readonly suspended = new Set<string>();

  constructor(private readonly services: Services) {}

  /** The task of its pool that a worker would take next. */
  nextFor(worker: Worker, place: Place): Task | undefined {
    const pool = this.services.pools.of(place);
    const next = pool && !this.suspended.has(pool.id) && !this.holderOf(worker) ? pool.backlog.next(worker) : undefined;
    return next?.run ? undefined : next;
  }

  /** Gives a task to a worker that is free, unless it is faulty. */
  give(task: Task, worker: Worker): Hold | undefined {
    const { tasks, health, clock } = this.services;
    if (health.isResting(worker.id) && (task.pool || task.branch)) return 'faulty';
    tasks.commit(task.id, started(task, worker, clock.wall()));
    return undefined;
  }

  /** The task that has the worker to itself. */
  holderOf({ id }: Pick<Worker, 'id'>): Task | undefined {
    return this.services.tasks.open(id).find((task) => currentAttempt(task) && keepsTheTab(task));
  }

  reservation(worker: Worker): Hold | undefined {
    const task = this.holderOf(worker);
    if (!task) return undefined;
    if (isAtStage(task, 'work')) return task.round.interruptedAt && worker.isIdle ? 'interrupted' : 'busy';
    const fault = this.services.health.faultOf(worker.id);
    return fault && (task.fault || fault.stage === 'prepare') ? 'faulty' : 'busy';
  }

  /** Whether a message may go on to the gate. A stream's chunk is no message. */
  lets(worker: Worker, message: Message | undefined): boolean {
    const task = this.holderOf(worker);
    if (!task) return true;
    if (!isAtStage(task, 'work')) return false;
    if (message?.partOf) return message.id === task.prompt?.id;
    const { interruptedAt, answers } = task.round;
    // A script's next poke is not meant for this task's conversation, but what a person has to say is.
    if (interruptedAt)
      return (
        !message || !!(message.byPerson || message.now) || (message.kind !== 'poke' && message.queuedAt > interruptedAt)
      );
    return !answers && !worker.isIdle && this.services.prompts.of(task)?.phase.is === 'working';
  }

  /** A task that was sent to a tab begins when its message has come to the head of the queue. */
  admit(worker: Worker, { partOf = '', withdraws }: Message): Hold | undefined {
    if (withdraws) return undefined;
    const task = this.services.tasks.getOpen(partOf);
    if (task?.phase.is !== 'waiting') return task && isAtStage(task, 'work') ? undefined : 'busy';
    return this.give(task, worker) ?? (task.branch ? 'busy' : undefined);
  }
}
