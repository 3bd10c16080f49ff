import { existsSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Git } from '../../base/git/git.js';
import { checkoutAround, TASK_FOLDER_PREFIX } from '../../base/git/layout.js';
import type { Clock } from '../../base/system/clock.js';
import { inheritable } from '../../base/system/environment.js';
import { endProcesses } from '../../base/system/process-marks.js';
import { programName } from '../../base/system/processes.js';
import type { ConfigFile } from '../../core/config/config.js';
import type { Ledger } from '../../core/messages/ledger.js';
import { isOpen } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import { canonical, dataRoot } from '../../protocol/paths.js';
import type { FailedReason } from '../../protocol/reasons.js';
import { slugOf } from '../../protocol/text.js';
import type { Flag } from '../../protocol/views.js';
import type { BranchStore } from '../worktrees/branch-store.js';
import { environmentFor } from '../worktrees/environment.js';
import { hasWorkOf } from '../worktrees/merging.js';
import { reviewOutside } from '../worktrees/outside.js';
import { type Project, projectAt } from '../worktrees/project.js';
import { TaskWorktree } from '../worktrees/task-worktree.js';
import type { Health } from './health.js';
import type { Prompts } from './prompts.js';
import { findStrays, type Stray } from './strays.js';
import { branchOf, currentAttempt, type Ending, type Task } from './task.js';
import type { TaskLedger, Update } from './task-ledger.js';
import type { Place, Worker, Workers } from './worker.js';

/** What a task needs of the run that it belongs to. `work/runs/` provides it. */
export interface Runs {
  /** Undefined for a task of no run. */
  homeOf(task: Task): (Worker['home'] & { directory: string }) | undefined;
  /** The commit that the run's branch is at now. */
  headOf(task: Task): Promise<string>;
  /** The path of the run's file in a worktree, and the person's branch that the run started from. */
  originOf(task: Task): { list: string; source?: string; head?: string };
  review(job: Job): Promise<Outcome>;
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

export interface TaskServices {
  clock: Clock;
  config: Pick<ConfigFile, 'readOrLastGood'>;
  ledger: Ledger;
  tasks: TaskLedger;
  prompts: Prompts;
  branches: BranchStore;
  workers: Workers;
  runs: Runs;
  health: Health;
  /** By task, the variables of whoever had it checked again with no worker. */
  callerEnvs: Map<string, Record<string, string>>;
}

/** `updates` are stored in the same write as the step that follows, so that a crash cannot part them. */
export type Outcome = { updates?: Update[] } & (
  | { is: 'pass' }
  /** The agent is told `says`. With no tries left, the task fails for `reason`. A free one costs no try. */
  | { is: 'send-back'; reason: FailedReason; detail: string; says: string; isFree?: boolean }
  | { is: 'task-fault'; ending: Ending; detail?: string }
  /**
   * `moves` hands the task to another worker of its pool. With no `cause`, the worker is only held up, not faulty.
   * The task fails with `reason` if it turns out to cause the fault itself.
   */
  | { is: 'worker-fault'; cause?: string; moves?: boolean; reason?: FailedReason }
);

export const PASS: Outcome = { is: 'pass' };

export const failure = (reason: FailedReason, detail?: string): Outcome => ({
  is: 'task-fault',
  ending: { is: 'failed', at: 0, reason },
  detail,
});

/** Each is safe to repeat after a crash. */
export interface Stage {
  name: string;
  appliesTo(task: Task): boolean;
  run(job: Job): Promise<Outcome>;
}

const MOST_STRAYS_NAMED = 5;
/** Sandbox helpers, whose names say nothing about the command inside. */
const SANDBOX_HELPER = /^(bwrap|socat|\d+)$/;
const MOST_STRAY_ROUNDS = 3;
const TO_NOTICE_MS = 1500;
const LONGEST_LATE_TURN_MS = 10 * 60_000;

/** One task, for the length of one stage. */
export class Job {
  readonly worker: Worker | undefined;

  constructor(
    private readonly began: Task,
    readonly services: TaskServices,
    /** Aborted when the task is moved on by someone else, as by a cancel. */
    readonly signal: AbortSignal,
  ) {
    const attempt = currentAttempt(began);
    this.worker = attempt && services.workers.get(attempt.tabId);
  }

  get task(): Task {
    return this.services.tasks.getOpen(this.began.id) ?? this.began;
  }

  save(...updates: Update[]): Task {
    return this.services.tasks.commit(this.began.id, ...updates);
  }

  /** The worker's home, or else the run's, the last worker's or the workspace. */
  get home(): Worker['home'] {
    const { workers, callerEnvs, runs } = this.services;
    const { id, attempts, workspace } = this.task;
    const ofRun = runs.homeOf(this.task);
    if (ofRun) return { ...ofRun, ...this.worker?.home, cwd: ofRun.cwd, setUp: ofRun.setUp };
    const { home } = this.worker ?? workers.get(attempts.at(-1)?.tabId ?? '') ?? {};
    return home ?? { cwd: workspace, env: callerEnvs.get(id) ?? inheritable(process.env) };
  }

  /** The task's worktree, which may not exist on disk yet. */
  async worktree(): Promise<TaskWorktree> {
    const { config, branches } = this.services;
    const { id, workspace, work, branch } = this.task;
    const project = await projectAt(new Git(workspace, this.home.env), branches);
    const ownFolder = work?.worktree && !work.borrowedFrom && join(work.worktree, '..');
    const folder =
      ownFolder || join(canonical(config.readOrLastGood().task_dir ?? dataRoot()), TASK_FOLDER_PREFIX + id);
    const path = work?.worktree ?? join(folder, slugOf(branch?.name ?? ''));
    const { env, program } = this.home;
    const git = new Git(path, environmentFor(path, project.git.dir, env, program));
    return new TaskWorktree(project, git, folder, branchOf(this.task) ?? '');
  }

  /** The directory of the worktree that matches the worker's own, with the variables for it. */
  placeIn({ path, project }: TaskWorktree): Place {
    const { cwd, env, program } = this.home;
    const around = checkoutAround(cwd);
    const own = around?.project === project.dir && existsSync(cwd) ? relative(around.root, cwd) : '';
    const matching = join(path, this.task.work?.directory ?? this.services.runs.homeOf(this.task)?.directory ?? own);
    return { cwd: matching, env: environmentFor(path, project.git.dir, env, program) };
  }

  /** The commit that its work started from. */
  async base({ project, branch, ref }: TaskWorktree): Promise<string> {
    const known = this.task.work?.base ?? project.branches.get(project.dir, branch)?.fork;
    const base = known ?? (await project.git.ask('merge-base', 'HEAD', ref));
    if (!base) throw new CsError('failed', `nothing says where ${branch} began`);
    return base;
  }

  addFlags(added: Flag[]): void {
    const { flags = [] } = this.task;
    const news = added.filter(({ detail }) => !flags.some((flag) => flag.detail === detail));
    if (news.length > 0) this.save({ flags: [...flags, ...news] });
  }

  /** What the task's commands have left running, but not its agent or what set-up started. */
  async findStrays(): Promise<Stray[]> {
    const helpers = currentAttempt(this.task)?.helpers;
    const agentProcesses = async () => (await this.worker?.agentProcesses()) ?? [];
    return helpers ? findStrays({ taskId: this.task.id, helpers, agentProcesses }) : [];
  }

  async endStrays(): Promise<{ names: string[]; wereOfAgent: boolean }> {
    const names = new Set<string>();
    let wereOfAgent = false;
    await endProcesses(async () => {
      const strays = await this.findStrays();
      for (const stray of strays) names.add(programName(stray));
      wereOfAgent ||= strays.some(({ isOfAgent }) => isOfAgent);
      return strays;
    });
    const telling = [...names].filter((name) => !SANDBOX_HELPER.test(name));
    return { names: (telling.length > 0 ? telling : [...names]).slice(0, MOST_STRAYS_NAMED), wereOfAgent };
  }

  /** Ends and flags stray processes. Returns whether any was the agent's background command, whose end may start another turn; that turn is waited for. */
  async flagStrays(): Promise<boolean> {
    const { clock } = this.services;
    let hadBackgroundCommand = false;
    for (let round = 0; round < MOST_STRAY_ROUNDS; round++) {
      const { names, wereOfAgent } = await this.endStrays();
      if (names.length === 0) return hadBackgroundCommand;
      this.addFlags([{ kind: 'strays', detail: `it left ${names.join(', ')} running, which was ended` }]);
      if (!wereOfAgent) return hadBackgroundCommand;
      hadBackgroundCommand = true;
      await clock.pause(TO_NOTICE_MS, this.signal);
      await this.worker?.untilAtRest(AbortSignal.any([this.signal, AbortSignal.timeout(LONGEST_LATE_TURN_MS)]));
    }
    await this.endStrays();
    return hadBackgroundCommand;
  }

  /** Where other people's work is. For a run that is its recorded head, as the agent may have committed on its branch. */
  get source(): string | undefined {
    return this.task.run ? this.services.runs.originOf(this.task).head : this.task.branch?.ref;
  }

  async flagOutside(worktree: TaskWorktree): Promise<void> {
    const { details, now } = await reviewOutside(worktree);
    const deleted = now?.gone?.filter((branch) => worktree.baseline.surroundings?.gone?.includes(branch) === false);
    for (const branch of deleted ?? [])
      if (await this.putBack(branch, worktree.project))
        details.push(`the branch ${branch} was deleted while it worked, and has been put back`);
    this.addFlags(details.map((detail) => ({ kind: 'outside', detail })));
    if (details.length > 0) worktree.remember({ surroundings: now });
  }

  /** Makes an ended task's branch again, unless its work is merged. */
  private async putBack(branch: string, { dir, git, branches }: Project): Promise<boolean> {
    const task = this.services.tasks.get(branches.get(dir, branch)?.task ?? '');
    const commit = task && !isOpen(task) && task.work?.commit && (await git.commitOf(task.work.commit));
    if (!commit || (await hasWorkOf(git, 'HEAD', commit)) || !branches.get(dir, branch)) return false;
    return (await git.ask('branch', '--no-track', branch, commit)) !== undefined;
  }
}
