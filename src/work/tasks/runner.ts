import { report } from '../../base/system/diagnostics.js';
import { toWireError } from '../../protocol/errors.js';
import { close } from './closing.js';
import { isPassing } from './faults.js';
import { pauseAfter } from './health.js';
import { failure, Job, type Outcome, type Stage, type TaskServices } from './job.js';
import { STAGES } from './stages/index.js';
import { currentAttempt, DEFAULT_TRIES, type Ending, isAtStage, keepsTheTab, type Task } from './task.js';
import type { Update } from './task-ledger.js';
import {
  atStage,
  backInPool,
  closing,
  ended,
  hasUnheardReplies,
  inAttempt,
  inRound,
  reopenedForReplies,
} from './transitions.js';

/** After this many, an error that is not known to be temporary fails the task. */
const MOST_UNKNOWN_ERRORS = 3;

const isUnderWay = (task: Task | undefined): task is Task =>
  task?.phase.is === 'running' || task?.phase.is === 'closing';

/** The first stage from `index` on that the task needs, or its end. */
const onwardFrom =
  (index: number): Update =>
  (task) => {
    const stage = STAGES.slice(index).find((one) => one.appliesTo(task));
    const { source = 'screen', shared = false } = task.answer ?? {};
    const next = stage ? atStage(stage.name) : closing({ is: 'answered', at: 0, source, shared });
    return { ...next, fault: undefined };
  };

/** Takes each task that has a worker through its stages, and then closes it. */
export class Runner {
  private readonly steps = new Map<string, { phase: Task['phase']; stop: AbortController }>();

  constructor(
    private readonly services: TaskServices,
    /** Forwards a task's outcome to its `--reply-to` tab. It may be called twice. */
    private readonly forward: (ended: Task) => void,
  ) {}

  start(): void {
    const { tasks } = this.services;
    tasks.changed.on(({ task }) => this.follow(task.id));
    for (const { id } of tasks.open()) this.follow(id);
  }

  private follow(id: string): void {
    const [task, step] = [this.services.tasks.getOpen(id), this.steps.get(id)];
    if (step && step.phase !== task?.phase) step.stop.abort();
    if (!step && isUnderWay(task)) void this.run(task);
  }

  private async run({ id }: Task): Promise<void> {
    const { tasks, clock } = this.services;
    let setbacks = 0;
    for (let task = tasks.getOpen(id); isUnderWay(task); task = tasks.getOpen(id)) {
      const { phase } = task;
      const stop = new AbortController();
      this.steps.set(id, { phase, stop });
      const job = new Job(task, this.services, stop.signal);
      job.worker?.setBusy(keepsTheTab(task) && !isAtStage(task, 'work'));
      try {
        if (phase.is === 'closing') await this.close(job, phase.next);
        else if (phase.is === 'running') await this.runStage(job, phase.stage, setbacks);
      } catch (error) {
        if (!stop.signal.aborted) report(`working on ${id}`, error);
        await clock.pause(pauseAfter(Math.min(setbacks + 1, 4)), stop.signal);
      }
      setbacks = tasks.getOpen(id)?.phase === phase ? setbacks + 1 : 0;
    }
    this.steps.delete(id);
  }

  private async runStage(job: Job, name: string, setbacks: number): Promise<void> {
    const index = STAGES.findIndex((one) => one.name === name);
    const stage = STAGES[index] as Stage;
    const outcome = await stage.run(job).catch((error): Outcome => {
      const cause = toWireError(error).message;
      if (name === 'prepare') return { is: 'worker-fault', cause, moves: true, reason: 'branch' };
      const isOwn = name !== 'work' && setbacks + 1 >= MOST_UNKNOWN_ERRORS && !isPassing(error, job.task);
      return isOwn ? failure(name === 'check' ? 'check' : 'commit', cause) : { is: 'worker-fault', cause };
    });
    if (job.signal.aborted) return;
    const { task, worker } = job;
    const { updates = [] } = outcome;
    const end = (ending: Ending, detail?: string) => job.save(...updates, closing(ending), { detail });

    switch (outcome.is) {
      case 'pass':
        if (worker) this.services.health.passed(worker.id, name);
        job.save(...updates, onwardFrom(index + 1));
        return;
      case 'send-back': {
        const { reason, detail, says, isFree } = outcome;
        if (worker) this.services.health.passed(worker.id, name);
        const answers = (task.round.answers ?? 0) - (isFree ? 1 : 0);
        const told: Update = (now) => ({
          ...inRound(now, { answers, sentBackFor: detail }),
          says: { text: says, from: 'cs' },
        });
        if (!(worker || task.run) || answers >= (task.tries ?? DEFAULT_TRIES))
          end({ is: 'failed', at: 0, reason }, detail);
        // A run opens an agent for a task that was being judged without one.
        else job.save(...updates, told, worker ? onwardFrom(0) : closing({ is: 'waiting' }));
        return;
      }
      case 'task-fault':
        end(outcome.ending, outcome.detail);
        return;
      case 'worker-fault':
        if (outcome.cause && outcome.moves && !isPassing(new Error(outcome.cause), task) && this.isTaskAtFault(job))
          end({ is: 'failed', at: 0, reason: outcome.reason ?? 'api-error' }, outcome.cause);
        else await this.outlast(job, name, outcome, setbacks);
    }
  }

  /** Whether the task causes the fault: it has faulted twice before, and this worker has since done other tasks well. */
  private isTaskAtFault({ task, worker }: Job): boolean {
    const { health } = this.services;
    const faulted = task.attempts.filter((one) => one.faulted);
    const here = faulted.findLast(({ tabId }) => tabId === worker?.id);
    return (
      !!here?.endedAt &&
      faulted.length >= 2 &&
      !health.faultOf(here.tabId) &&
      health.hasWorkedSince(here.tabId, here.endedAt)
    );
  }

  private async outlast(
    job: Job,
    stage: string,
    outcome: Outcome & { is: 'worker-fault' },
    setbacks: number,
  ): Promise<void> {
    const { clock, health, tasks } = this.services;
    const { task, worker, signal } = job;
    const { cause, moves, updates = [] } = outcome;
    if (cause && worker) health.failed(worker.id, stage, cause);
    if (moves && task.pool && (currentAttempt(task) || task.run)) {
      tasks.record(task.id, ...updates, (now) => inAttempt(now, { faulted: !!cause }), closing({ is: 'waiting' }));
      return;
    }
    tasks.record(task.id, ...updates, { fault: cause });
    const { retryAt = clock.wall() + pauseAfter(setbacks + 1) } = (worker && health.faultOf(worker.id)) || {};
    await clock.pause(retryAt - clock.wall(), signal, (wake) => health.changed.on((id) => id === worker?.id && wake()));
  }

  private async close(job: Job, next: Ending | { is: 'waiting' }): Promise<void> {
    const { clock, callerEnvs, ledger } = this.services;
    await close(job, next);
    if (job.signal.aborted) return;
    const at = clock.wall();
    const changes = next.is === 'waiting' ? backInPool(job.task, at) : ended(job.task, next, at);
    // A reply that arrived during the attempt reopens the task.
    const reopens = next.is !== 'waiting' && hasUnheardReplies(job.task);
    if (next.is !== 'waiting' && !reopens) this.forward({ ...job.task, ...changes });
    job.worker?.setBusy(false);
    job.save(changes, (task) => (reopens ? reopenedForReplies(task, ledger.nextSeq()) : {}));
    callerEnvs.delete(job.task.id);
  }
}
