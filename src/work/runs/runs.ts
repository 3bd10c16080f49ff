// The runs of one daemon, as the tasks and the commands reach them.
import { relative } from 'node:path';
import { KeyedMutex } from '../../base/system/async.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { isOpen } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import type { Job, Outcome, Runs } from '../tasks/job.js';
import type { Task } from '../tasks/task.js';
import { closeTab } from './agents.js';
import { RunBranches } from './branch.js';
import { takeOut } from './dropping.js';
import { Lander } from './landing.js';
import { tasksOfRun } from './planning.js';
import { Reviewer } from './review.js';
import { asMerged, cwdOfRun, type Run, refOfRun, setUpOfRun } from './run.js';
import type { RunServices } from './services.js';
import { RunSupervisor } from './supervisor.js';

const POLL_MS = 200;

export class RunEngine implements Runs {
  readonly branches: RunBranches;
  readonly supervisor: RunSupervisor;
  /** By workspace and name. The same command twice at once starts one run, and the second joins it. */
  readonly starting = new KeyedMutex();
  private readonly lander: Lander;
  private readonly reviewer: Reviewer;

  constructor(private readonly services: RunServices) {
    this.branches = new RunBranches(services);
    this.supervisor = new RunSupervisor(services, this.branches);
    this.lander = new Lander(services, this.branches);
    this.reviewer = new Reviewer(services, this.branches, this.lander);
  }

  /** First clears away the preflight or the review that the last daemon died in. Each begins again. */
  start(): void {
    const { registry, runStore } = this.services;
    for (const tab of registry.all())
      if (tab.record.run?.takesTasks === false) inBackground(`closing ${tab.id}`, closeTab(tab, this.services));
    for (const run of runStore.all()) {
      const clearAway = async () => {
        if (run.tasks.length === 0) runStore.forget(run);
        if (run.isInPreflight) await (await this.branches.scratchFor(run, `${run.id}preflight`)).remove();
      };
      inBackground(`clearing up after ${run.name}`, this.starting.run(`${run.workspace}\0${run.name}`, clearAway));
    }
    this.supervisor.start();
  }

  homeOf(task: Task): ReturnType<Runs['homeOf']> {
    const run = this.services.runStore.get(task.run?.id);
    return run && { cwd: cwdOfRun(run), directory: run.directory, env: run.env, setUp: setUpOfRun(run) };
  }

  async headOf(task: Task): Promise<string> {
    return (await this.branches.activate(this.runOf(task))).head ?? '';
  }

  originOf(task: Task): { list: string; source?: string; head?: string } {
    const { checkout, file, source, head } = this.runOf(task);
    return { list: relative(checkout, file), source, head };
  }

  review(job: Job): Promise<Outcome> {
    return this.reviewer.review(job, this.runOf(job.task));
  }

  land(job: Job): Promise<Outcome> {
    return this.lander.land(job, this.runOf(job.task));
  }

  async publish(task: Task): Promise<void> {
    const { runStore, clock } = this.services;
    const run = this.runOf(task);
    const { git } = await this.branches.projectOf(run);
    const isThere = async () => {
      const commit = runStore.current(run).landings.findLast((one) => one.task === task.id)?.commit;
      return !commit || !runStore.current(run).head || git.isAncestor(commit, refOfRun(run));
    };
    // The next landing may have the lock for as long as its check takes, and it publishes this one first.
    let isPublished = false;
    const published = this.branches
      .locked(run, (now) => this.branches.publish(now))
      .finally(() => {
        isPublished = true;
      });
    published.catch(() => {});
    while (!isPublished && !(await isThere())) await Promise.race([published, clock.pause(POLL_MS / 4)]);
    if (isPublished) await published;
  }

  takeOut(task: Task, signal: AbortSignal): Promise<void> {
    const run = this.runOf(task);
    if (!run.landings.some((one) => one.task === task.id)) return Promise.resolve();
    return this.branches.locked(run, (now) => takeOut(task, now, this.branches, this.services, signal));
  }

  tasksNamed(workspace: string | undefined, name: string): Map<string, string> {
    // Of two runs with one name, the newer has the branch.
    return new Map(
      this.services.runStore.all(workspace).flatMap((run) => {
        const found = run.tasks.find(({ key }) => name === key || name === `${run.name}/${key}`);
        return found ? [[`${run.name}/${found.key}`, found.id] as const] : [];
      }),
    );
  }

  async untilJudged(task: Task, signal: AbortSignal): Promise<void> {
    const { tasks, clock } = this.services;
    while (!signal.aborted && tasks.getOpen(task.id) && !this.supervisor.isAtRest(this.runOf(task)))
      await clock.pause(POLL_MS, signal, (wake) => tasks.changed.on(wake));
  }

  /** The run's branch was merged and removed. `commit` has its work, and brings the branch back if the merge is undone. */
  branchMerged(run: Run, commit: string, into: string | undefined): void {
    const { runStore } = this.services;
    if (!runStore.current(run).isActive) runStore.save(run, { head: commit, source: into ?? run.source });
  }

  /** The run's branch was removed by force. The `lost` commits, and all that had not landed, would be done anew. */
  branchGivenUp(run: Run, lost: string[]): void {
    const { runStore, control } = this.services;
    if (runStore.current(run).isActive) return;
    const gone = { head: undefined, base: undefined, replaces: undefined, setAside: undefined };
    const landings = run.landings.filter(({ commit }) => !lost.includes(commit));
    const isKept = ({ id }: { id: string }) => landings.some(({ task }) => task === id);
    for (const task of tasksOfRun(run, this.services)) if (isOpen(task)) control.cancel(task);
    runStore.save(run, { ...gone, hold: undefined, landings: asMerged(landings), tasks: run.tasks.filter(isKept) });
  }

  /** A person has taken these commits off the branch, so their items are new again. */
  takenOff(run: Run, lost: string[]): void {
    const { runStore, control } = this.services;
    const ids = new Set(run.landings.flatMap(({ commit, task }) => (lost.includes(commit) ? task : [])));
    for (const task of tasksOfRun(run, this.services)) if (ids.has(task.id) && isOpen(task)) control.cancel(task);
    const landings = run.landings.filter(({ task }) => !ids.has(task));
    runStore.save(run, { landings, tasks: run.tasks.filter(({ id }) => !ids.has(id)) });
  }

  private runOf({ id, run: item }: Task): Run {
    const run = this.services.runStore.get(item?.id);
    if (run?.tasks.some((task) => task.id === id)) return run;
    throw new CsError('failed', `the run of ${id} was given up with its branch; \`cs run\` starts it anew`);
  }
}
