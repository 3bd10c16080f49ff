// Keeps each run going: hands its tasks to its agents, opens and closes their tabs, and stops it on time.
import { anyOf } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import { keepAwake } from '../../base/system/keep-awake.js';
import { isParked } from '../../core/tabs/record.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import { randomId } from '../../protocol/text.js';
import { byPoolOrder } from '../pools/backlog.js';
import { reasonOf } from '../queue/receipt.js';
import { isAtStage, type Task } from '../tasks/task.js';
import { closing, inRound } from '../tasks/transitions.js';
import { closeTab, freePortsBeside, openTab, tabAtDialog, tabsOfRun } from './agents.js';
import type { RunBranches } from './branch.js';
import { tasksOfRun } from './planning.js';
import { DEFAULT_JOBS, placeOfRun, type Run, type RunAgent } from './run.js';
import type { RunServices } from './services.js';

const TICK_MS = 500;
const AFTER_ERROR_MS = 2000;
/** After this many errors in a row, the run is held for the person. */
const MOST_ERRORS = 30;
const MOST_REFUSED = 3;
/** At these stages the agent has signed off, so the task needs no new turn when it goes on. */
const AFTER_ITS_TURN = ['commit', 'inspect', 'review', 'land'];

export class RunSupervisor {
  private readonly tended = new Set<string>();
  private readonly usedAt = new WeakMap<Tab, number>();

  constructor(
    private readonly services: RunServices,
    private readonly branches: RunBranches,
  ) {}

  start(): void {
    const { runStore, tasks } = this.services;
    tasks.changed.on(({ task, before }) => {
      const run = runStore.get(task.run?.id);
      if (run && reasonOf(task) === 'commit-hook' && before?.phase.is !== 'failed')
        this.holdIfHookRefusesAll(run, task);
      this.wake(run);
    });
    runStore.changed.on((run) => this.wake(run));
    for (const run of runStore.all()) this.wake(run);
  }

  /** Until then it has work, or is putting its tabs away. */
  isAtRest({ id }: Run): boolean {
    return !this.tended.has(id);
  }

  /** A task can be checked and landed with no tab, and so with no tmux server. */
  get needsDaemon(): boolean {
    return this.services.runStore
      .all()
      .some((run) => !this.isAtRest(run) && !tabsOfRun(run, this.services).some(({ record }) => record.gone));
  }

  /** What is under way goes back to waiting, with its worktree. */
  stop(run: Run): void {
    const { runStore, tasks, ledger } = this.services;
    runStore.save(run, { stoppedSeq: ledger.nextSeq(), settings: { ...run.settings, until: undefined } });
    for (const task of this.underWay(run)) this.interrupt(task);
    tasks.saveAll();
  }

  /** Brings back the tabs that went with the tmux server, each in its task's conversation. */
  async reopenLostTabs(run: Run, env?: Record<string, string>): Promise<void> {
    const { lifecycle } = this.services;
    if (!tabsOfRun(run, this.services).some(({ record }) => record.gone)) return;
    await lifecycle.naming(async () => {});
    for (const tab of tabsOfRun(run, this.services)) await lifecycle.reopen(tab, { requestId: randomId(), env });
  }

  private interrupt(task: Task): void {
    if (task.phase.is !== 'running') return;
    const skipsTurn = task.round.skipsTurn || AFTER_ITS_TURN.some((stage) => isAtStage(task, stage));
    this.services.tasks.commit(task.id, inRound(task, { skipsTurn }), closing({ is: 'waiting' }));
  }

  private wake(run: Run | undefined): void {
    if (!run || this.tended.has(run.id) || !(run.isActive || this.hasWork(run))) return;
    this.tended.add(run.id);
    void this.tend(run);
  }

  private openTasks(run: Run): Task[] {
    const { pools, tasks } = this.services;
    const ids = [...(pools.of(placeOfRun(run))?.open ?? [])];
    return ids.flatMap((id) => tasks.getOpen(id) ?? []).filter((task) => task.run?.id === run.id);
  }

  private underWay(run: Run): Task[] {
    return this.openTasks(run).filter(({ phase }) => phase.is !== 'waiting');
  }

  private nextTask(run: Run): Task | undefined {
    const { stoppedSeq, hold } = run;
    const hasBegun = ({ attempts, replies }: Task) => attempts.length > 0 || !!replies;
    const mayGo = (task: Task) =>
      task.phase.is === 'waiting' &&
      !task.parked &&
      (stoppedSeq === undefined || (task.seq > stoppedSeq && hasBegun(task)));
    // With one job, each task builds on the one before, so not even one that keeps meeting faults lets another by.
    const order = run.settings.jobs === 1 ? (a: Task, b: Task) => a.seq - b.seq : byPoolOrder;
    return hold ? undefined : this.openTasks(run).filter(mayGo).sort(order)[0];
  }

  private hasWork(run: Run): boolean {
    return this.underWay(run).length > 0 || this.nextTask(run) !== undefined;
  }

  private async tend(first: Run): Promise<void> {
    const { runStore, tasks, dependencies, clock } = this.services;
    const letSleep = keepAwake(first.env);
    let [errors, isStale] = [0, false];
    const changes = anyOf(
      (wake) =>
        tasks.changed.on(({ task, before }) => task.run?.id === first.id && task.phase !== before?.phase && wake()),
      (wake) => runStore.changed.on(({ id }) => id === first.id && wake()),
    );
    const stopListening = changes(() => {
      isStale = true;
    });
    for (;;) {
      try {
        // Every listener has then heard of the change that woke it.
        await Promise.resolve().then(() => dependencies.settled());
        isStale = false;
        const run = runStore.current(first);
        if (run.isActive && clock.wall() >= (run.settings.until ?? Number.POSITIVE_INFINITY)) this.stop(run);
        else if (this.hasWork(run)) await this.handOut(await this.branches.activate(run));
        else if (run.isActive) await this.putAway(run);
        else break;
        errors = 0;
        if (!isStale) await clock.pause(TICK_MS, undefined, changes);
      } catch (error) {
        report(`tending the run ${first.name}`, error);
        if (++errors % MOST_ERRORS === 0) this.hold(first, error);
        await clock.pause(AFTER_ERROR_MS);
      }
    }
    stopListening();
    letSleep();
    this.tended.delete(first.id);
    runStore.changed.emit(runStore.current(first));
  }

  /** A hook may refuse every commit, as for the name of its branch. Each task would then spend its tries in vain. */
  private holdIfHookRefusesAll(run: Run, { detail }: Task): void {
    const endings = tasksOfRun(run, this.services).flatMap(({ phase }) =>
      phase.is === 'answered' || (phase.is === 'failed' && phase.reason === 'commit-hook') ? phase : [],
    );
    const latest = endings.sort((a, b) => (b.at ?? 0) - (a.at ?? 0)).slice(0, MOST_REFUSED);
    if (latest.filter(({ is }) => is === 'failed').length === MOST_REFUSED)
      this.hold(run, new CsError('failed', `a git hook has refused ${MOST_REFUSED} tasks in a row (${detail})`));
  }

  private hold(run: Run, error: unknown): void {
    try {
      this.services.runStore.save(run, { hold: { cause: toWireError(error).message, output: '' } });
    } catch (failure) {
      report(`holding the run ${run.name}`, failure);
    }
  }

  private async putAway(run: Run): Promise<void> {
    const { runStore } = this.services;
    for (const tab of this.workers(run)) await closeTab(tab, this.services);
    await this.branches.locked(run, async (now) => {
      await this.branches.publish(now, { mayWait: true });
      await (await this.branches.scratchFor(now, `${now.id}land`)).remove();
      if (!this.hasWork(runStore.current(now))) runStore.save(now, { isActive: undefined });
    });
  }

  private workers(run: Run): Tab[] {
    return tabsOfRun(run, this.services).filter(({ record }) => record.run?.takesTasks);
  }

  private isFree(tab: Tab): boolean {
    return tab.live && isParked(tab.record) && !this.services.dispatcher.holderOf(tab);
  }

  private async handOut(run: Run): Promise<void> {
    const { runStore, members, dispatcher } = this.services;
    // Such a tab has other settings than the run has now, or could not be brought back from its last task.
    const isUseless = ({ record }: Tab) => record.createdAt < run.preparedAt || !isParked(record);
    for (const tab of this.workers(run))
      if (tab.live && !dispatcher.holderOf(tab) && isUseless(tab)) await closeTab(tab, this.services);
    // The machine may be shutting down. `cs run` and `cs restore` bring them back.
    if (this.workers(run).some((tab) => !tab.live)) return;
    // With a tab for each agent, a task that meets a limit can see that there is another to move to.
    for (const agent of this.nextTask(run) ? run.agents : [])
      if (this.tabsOf(run, agent).length === 0) await openTab(run, agent, this.services);

    for (let task = this.nextTask(run); task && this.hasRoom(run); task = this.nextTask(runStore.current(run))) {
      if (!runStore.current(run).tasks.some(({ id }) => id === task?.id)) {
        const phase = { is: 'failed', at: Date.now(), reason: 'branch' } as const;
        this.services.tasks.commit(task.id, { phase, detail: 'its run was given up with its branch' });
        continue;
      }
      const tab = await this.tabFor(run, task);
      if (!tab) return;
      tab.save({ env: { ...tab.record.env, CS_PORT: await freePortsBeside(this.services) } });
      const [worker, next] = [members.get(tab.id), this.nextTask(runStore.current(run))];
      if (!worker || !next || dispatcher.give(next, worker)) return;
    }
  }

  /** A task that waits for a person lets one more start in its place. */
  private hasRoom(run: Run): boolean {
    const { jobs = DEFAULT_JOBS } = run.settings;
    const underWay = this.underWay(run);
    const waiting = underWay.filter((task) => task.round.interruptedAt || tabAtDialog(task, this.services));
    return underWay.length < jobs + Math.min(jobs, waiting.length);
  }

  private tabsOf(run: Run, { name }: RunAgent): Tab[] {
    return this.workers(run).filter(({ record }) => record.run?.agent === name);
  }

  /** Of the agent that has the task's conversation, or else of the one with the least to do. */
  private async tabFor(run: Run, task: Task): Promise<Tab | undefined> {
    const { health, dispatcher } = this.services;
    const author = task.attempts.findLast(({ knowsTask }) => knowsTask)?.agent;
    const load = (agent: RunAgent) =>
      this.tabsOf(run, agent).filter((tab) => dispatcher.holderOf(tab)).length /
      run.agents.filter(({ name }) => name === agent.name).length;
    const lastUsed = (agent: RunAgent) =>
      Math.max(0, ...this.tabsOf(run, agent).map((tab) => this.usedAt.get(tab) ?? 0));
    const rank = (agent: RunAgent) => (agent.name === author && !task.attempts.at(-1)?.faulted ? -1 : load(agent));
    for (const agent of run.agents.toSorted((a, b) => rank(a) - rank(b) || lastUsed(a) - lastUsed(b))) {
      const tabs = this.tabsOf(run, agent);
      // One tab's limit is the account's, and only a tab that has met a fault tries whether it is over.
      const ailing = tabs.filter((tab) => tab.signedOut || tab.noAnswer || health.faultOf(tab.id));
      const isOut = tabs.some((tab) => tab.limited || tab.record.pausedAt);
      const free = (ailing.length > 0 ? ailing : tabs).find((tab) => this.isFree(tab) && !health.isResting(tab.id));
      const tab = isOut
        ? undefined
        : (free ?? (ailing.length > 0 ? undefined : await openTab(run, agent, this.services)));
      if (!tab) continue;
      this.usedAt.set(tab, performance.now());
      return tab;
    }
    return undefined;
  }
}
