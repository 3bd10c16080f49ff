// What a task needs of the run that it belongs to. `work/runs/` provides it.
import type { Job, Outcome } from './job.js';
import type { Task } from './task.js';
import type { Worker } from './worker.js';

export interface Runs {
  /** Undefined for a task of no run. */
  homeOf(task: Task): Worker['home'] | undefined;
  /** The commit that the run's branch is at now. */
  headOf(task: Task): Promise<string>;
  /** The `review` stage. */
  review(job: Job): Promise<Outcome>;
  /** The `land` stage. */
  land(job: Job): Promise<Outcome>;
  /** Resolves once git has the branch where the run's record says that it is. */
  publish(task: Task): Promise<void>;
  /** Takes the task's commits out of the branch. Throws, changing nothing, if the rest would not pass. */
  takeOut(task: Task, signal: AbortSignal): Promise<void>;
  /** The ids of the tasks that have that key, or `RUN/KEY`, by their handles. */
  tasksNamed(workspace: string | undefined, name: string): Map<string, string>;
  /** Resolves when the task has ended, or its run can do no more for it. */
  untilJudged(task: Task, signal: AbortSignal): Promise<void>;
}
