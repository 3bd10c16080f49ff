import { existsSync } from 'node:fs';
import { anyOf } from '../../base/system/async.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { DAY_MS } from '../../protocol/duration.js';
import { CsError } from '../../protocol/errors.js';
import type { Caller } from '../../protocol/frames.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { runMethods, WhichRun } from '../../protocol/methods/runs.js';
import type { RunView } from '../../protocol/runs.js';
import { isMerged } from './branch.js';
import { tasksOfRun } from './planning.js';
import { type Run, refOfRun } from './run.js';
import type { RunEngine } from './runs.js';
import { findRun, nameOfRun, newRun, planFor, startRun } from './starting.js';
import { TaskViews, type Viewing, viewOfRun } from './view.js';

/** A watcher is told no more often than the first, and looks no less often than the second. */
const WATCH_MS = { least: 150, most: 1000 };

type Services = Viewing & { runs: RunEngine };

/** With what only git can say. */
async function wholeView(stored: Run, services: Services): Promise<RunView> {
  const { runs, runStore } = services;
  const run = runStore.current(stored);
  const views = new TaskViews(run, services);
  const tasks = tasksOfRun(run, services).map((task) => views.of(task));
  const view = viewOfRun(run, tasks, runs.supervisor.isAtRest(run), services);
  if (!run.head) return view;
  try {
    const { git } = await runs.branches.projectOf(run);
    const tip = await git.commitOf(refOfRun(run));
    const setAside = await Promise.all((run.setAside ?? []).map((branch) => git.commitOf(`refs/heads/${branch}`)));
    const left = { ...run, setAside: run.setAside?.filter((_, at) => setAside[at]) };
    const work = tip ?? (await git.commitOf(run.head));
    const unmerged = !!work && work !== run.base && !(await isMerged(run, work));
    const { problems } = viewOfRun(left, tasks, true, services);
    if (unmerged && !tip && view.state !== 'working')
      problems.push({
        text: `${view.branch} was deleted, and your checkout does not have its work`,
        remedy: 'pull it, if it was merged elsewhere; otherwise `cs run` again puts it back',
      });
    const lost = new Set((tip === run.head ? [] : await runs.branches.lostLandings(run)).map(({ task }) => task));
    if (lost.size > 0)
      problems.push({
        text: tip
          ? `Commits that had landed were taken off ${view.branch}`
          : `The commits of ${view.branch} are no longer in this repository`,
        remedy: '`cs run` again does their tasks anew, unless you tick their items',
      });
    const shown = tasks.map((task) =>
      lost.has(task.id ?? '') ? { ...task, state: 'waiting' as const, commit: null } : task,
    );
    const landed = new Set(run.landings.map(({ commit }) => commit));
    const commits = unmerged ? (await git.run('rev-list', '--first-parent', `${run.base}..${work}`)).split('\n') : [];
    const all_checked = view.all_checked && commits.every((commit) => landed.has(commit));
    return { ...view, tasks: shown, problems, head: tip ?? null, unmerged, all_checked };
  } catch {
    const problem = { text: `Its repository cannot be read at ${run.workspace}`, remedy: 'put it back there' };
    return { ...view, problems: [...view.problems, problem] };
  }
}

/** Those that have work, a task that needs the person, a branch that is not merged, or a change since then. */
export async function listRuns(workspace: string | undefined, since: number, services: Services): Promise<RunView[]> {
  const runs = services.runStore
    .all(workspace)
    .filter((run) => run.tasks.length > 0 && (run.touchedAt >= since || existsSync(run.workspace)));
  const views = await Promise.all(runs.map((run) => wholeView(run, services)));
  return views.filter(
    ({ state, unmerged, tasks }, at) =>
      state !== 'at-rest' ||
      unmerged ||
      tasks.some((task) => task.state === 'needs-you') ||
      (runs[at]?.touchedAt ?? 0) >= since,
  );
}

export function runHandlers(services: Services): Handlers<typeof runMethods> {
  const { runs, runStore, tasks, registry, clock } = services;
  const inTurn = <T>(which: WhichRun, caller: Caller, act: () => Promise<T>) =>
    runs.starting.run(`${workspaceOf(caller)}\0${nameOfRun(which)}`, act);

  function find(which: WhichRun, caller: Caller): Run {
    const run = findRun(which, caller, services);
    if (run) return run;
    throw new CsError(
      'failed',
      `there is no run of ${which.source} here; \`cs report\` shows the runs, --name names one, and one on a node needs --node and --remote-dir`,
    );
  }

  return {
    async 'runs.plan'(request, { caller }) {
      const run = findRun(request, caller, services) ?? newRun(request, caller);
      const { items } = await planFor(run, request, services);
      const views = new TaskViews(run, services, items);
      const planned = items.flatMap((one) => (one.item.ticked ? [] : views.ofPlanned(one)));
      return viewOfRun(run, planned, runs.supervisor.isAtRest(run), services);
    },

    async 'runs.start'(request, { caller, signal, emit }) {
      const tell = (event: { note: string } | { output: string }) => inBackground('telling of a run', emit(event));
      const listener = { signal, tell: (note: string) => tell({ note }), quote: (output: string) => tell({ output }) };
      const run = await inTurn(request, caller, () => startRun(request, caller, runs, services, listener));
      return wholeView(run, services);
    },

    async 'runs.watch'(which, { caller, signal, emit }) {
      const first = find(which, caller);
      // Ended tasks are read from the store once, so that a long list costs no more for each task than a short one.
      const known = new Map(tasksOfRun(first, services).map((task) => [task.id, task]));
      const stop = tasks.changed.on(({ task }) => task.run?.id === first.id && known.set(task.id, task));
      try {
        for (let told = ''; !runs.supervisor.isAtRest(first); signal.throwIfAborted()) {
          const run = runStore.current(first);
          await runs.supervisor.reopenLostTabs(run);
          const views = new TaskViews(run, services);
          const view = viewOfRun(
            run,
            run.tasks.flatMap(({ id }) => [known.get(id) ?? []].flat().map((task) => views.of(task))),
            false,
            services,
          );
          const text = JSON.stringify(view);
          if (text !== told) await emit(view);
          told = text;
          await clock.pause(WATCH_MS.least + run.tasks.length, signal);
          if (runs.supervisor.isAtRest(first)) break;
          const changes = anyOf(tasks.changed.on, runStore.changed.on, registry.changed.on);
          await clock.pause(WATCH_MS.most, signal, changes);
        }
      } finally {
        stop();
      }
      return wholeView(first, services);
    },

    async 'runs.stop'(which, { caller, signal }) {
      const run = await inTurn(which, caller, async () => find(which, caller));
      runs.supervisor.stop(run);
      while (!runs.supervisor.isAtRest(run) && !signal.aborted)
        await clock.pause(WATCH_MS.most, signal, runStore.changed.on);
      return wholeView(run, services);
    },

    'runs.list': async ({ all }, { caller }) => ({
      runs: await listRuns(all || caller.everywhere ? undefined : workspaceOf(caller), Date.now() - DAY_MS, services),
    }),
  };
}
