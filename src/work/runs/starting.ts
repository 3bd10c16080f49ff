// `cs run`: finds or makes the run, tries it, and gives it the tasks of its file.
import { basename, extname, relative } from 'node:path';
import { inheritedByTab } from '../../agents/drivers.js';
import { Git } from '../../base/git/git.js';
import { checkoutAround, workingTreeOf } from '../../base/git/layout.js';
import { named, uncommittedIn } from '../../base/git/status.js';
import { isOpen } from '../../core/messages/message.js';
import { checkAllowed, existingDirectory, isWithin, workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Caller } from '../../protocol/frames.js';
import type { StartRun, WhichRun } from '../../protocol/methods/runs.js';
import { canonical } from '../../protocol/paths.js';
import type { Permissions } from '../../protocol/runs.js';
import { randomId, slugOf } from '../../protocol/text.js';
import { BranchNames } from '../queue/branch-names.js';
import { noPushVariable } from '../worktrees/no-push.js';
import { checkBranchable, checkPrefixIsFree } from '../worktrees/project.js';
import { agentNamed, agentsNamed, permissionsOf } from './agents.js';
import { isMerged, type Origin } from './branch.js';
import { refuseCheckOfCheckout } from './check-place.js';
import { runItemsIn } from './items.js';
import { carryOut, hasWorkIn, type Plan, planOf, tasksOfRun } from './planning.js';
import { type Listener, preflight } from './preflight.js';
import { asMerged, branchOfRun, DEFAULT_JOBS, howToMend, type Run, refOfRun, withoutPastUntil } from './run.js';
import type { RunEngine } from './runs.js';
import type { RunServices } from './services.js';

const MEANINGS: Record<Permissions, string> = {
  confined: 'each agent works in its own sandbox, but checks and hooks run its code outside that',
  own: "each agent's own settings decide, and a question waits for you",
  all: 'no sandbox, and no questions',
};

/** A change to one of these is tried before it applies. */
const TRIED_SETTINGS = ['check', 'setUp', 'agents', 'review', 'permissions'] as const;

export const nameOfRun = ({ name, file }: WhichRun): string =>
  name ?? slugOf(basename(file, extname(file))).toLowerCase();

/** The run that a command means. One that only has the same file's name, as `tasks.md` often does, is another. */
export function findRun(which: WhichRun, caller: Caller, { runStore }: RunServices): Run | undefined {
  const sameName = runStore.all(workspaceOf(caller)).filter(({ name }) => name === nameOfRun(which));
  const file = canonical(which.file);
  const inCheckout = relative(checkoutAround(file)?.root ?? '/', file);
  const hasFile = (run: Run) => run.file === file || relative(run.checkout, run.file) === inCheckout;
  return sameName.findLast(hasFile) ?? (which.name ? sameName.at(-1) : undefined);
}

/** Where the person stands, which may be a linked worktree or a package's folder. */
export function placeOf(caller: Caller): Pick<Run, 'workspace' | 'checkout' | 'directory'> {
  const workspace = workspaceOf(caller);
  const dir = existingDirectory(caller.workspace ?? '.', caller.cwd);
  const around = checkoutAround(dir);
  return around && (around.project === workspace || isWithin(workspace, around.root))
    ? { workspace, checkout: around.root, directory: relative(around.root, dir) }
    : { workspace, checkout: workingTreeOf(workspace, caller.cwd), directory: '' };
}

export const newRun = (which: WhichRun, caller: Caller): Run => ({
  id: `r${randomId(9)}`,
  name: nameOfRun(which),
  ...placeOf(caller),
  file: canonical(which.file),
  settings: {},
  env: {},
  agents: [],
  preparedAt: 0,
  tasks: [],
  landings: [],
  touchedAt: 0,
});

export async function planFor(run: Run, { text, source, file }: WhichRun & { text: string }, services: RunServices) {
  const items = await runItemsIn(text, source, { jsonl: /\.jsonl$/i.test(file) });
  const landings = (await isMerged(run).catch(() => false)) ? asMerged(run.landings) : run.landings;
  const plan = planOf({ ...run, landings }, items, source, services);
  if (plan.items.length + plan.unlisted.length > 0) return plan;
  throw new CsError('usage', `${source} has no task; add an item that is not ticked`);
}

/** Throws unless the run may have its branch. */
async function checkName(run: Run, names: BranchNames, git: Git, services: RunServices): Promise<void> {
  const ownsBranch = services.branches.get(run.workspace, branchOfRun(run))?.run === run.id;
  const rival = services.runStore
    .all(run.workspace)
    .find(
      (other) =>
        other.name === run.name &&
        other.id !== run.id &&
        (!names.isFree(run.name) || tasksOfRun(other, services).some(isOpen)),
    );
  if (rival && !ownsBranch)
    throw new CsError(
      'failed',
      `the branch ${branchOfRun(run)} is in use by the run of ${rival.file}; choose another --name, or merge that first`,
    );
  await checkPrefixIsFree(git);
  if (ownsBranch) return;
  const message = await git.ask('log', '-1', '--no-show-signature', '--format=%B', refOfRun(run), '--');
  if (/^Cs-Task: /m.test(message ?? ''))
    throw new CsError(
      'failed',
      `the branch ${branchOfRun(run)} is in use by a run that another tmux server or machine has; run this there, or merge the branch with git, or choose another --name`,
    );
  if (!names.isFree(run.name))
    throw new CsError(
      'failed',
      `the branch ${branchOfRun(run)} is in use; choose another --name, or merge or remove it`,
    );
  names.take(run.name);
}

async function announce(
  run: Run,
  plan: Plan,
  start: string,
  origin: Origin,
  git: Git,
  { tell }: Listener,
): Promise<void> {
  const { jobs = DEFAULT_JOBS } = run.settings;
  const count = plan.items.filter(
    ({ item, task }) => !item.ticked && task?.phase.is !== 'answered' && task?.phase.is !== 'cancelled',
  ).length;
  const agents = [...new Set(run.agents.map(({ name }) => name))].join(' and ');
  const reviewed = run.reviewer ? `, reviewed by ${run.reviewer.name}` : '';
  tell(
    `${count} ${count === 1 ? 'task' : 'tasks'} for ${branchOfRun(run)}, from ${start.slice(0, 12)}: ${jobs} at once on ${agents}${reviewed}`,
  );
  tell(`permissions are ${permissionsOf(run)}: ${MEANINGS[permissionsOf(run)]}`);
  if (start !== origin.commit && !(await git.isAncestor(origin.commit, start)))
    tell(
      `your branch has commits that ${branchOfRun(run)} lacks, which no task sees; ${howToMend(run, 'what they need')}`,
    );
  // The machine that sent it tells of its own checkout.
  if (run.sent) return;
  const files = (await uncommittedIn(git).catch(() => [])).filter((file) => file !== relative(run.checkout, run.file));
  tell(`uncommitted changes are left out${files.length > 0 ? `: ${named(files)}` : ''}`);
}

/** The run with the flags and the environment of this command. */
async function configured(run: Run, request: StartRun, caller: Caller, git: Git, services: RunServices): Promise<Run> {
  const config = services.config.read();
  const env = { ...git.env, ...(await noPushVariable(git)) } as Record<string, string>;
  const { agents, review } = run.settings;
  const reviewer = review ? agentNamed(review, config, env) : undefined;
  const sent = request.sent && { directory: request.sent.directory };
  const place = run.isActive ? {} : { ...placeOf(caller), ...sent, file: canonical(request.file) };
  // A check that is kept is kept with the folder that it runs in.
  const directory = request.settings.check === undefined ? { directory: run.directory } : {};
  return { ...run, ...place, ...directory, env, agents: agentsNamed(agents, config, env), reviewer };
}

async function runToGoOnWith(
  request: StartRun,
  caller: Caller,
  engine: RunEngine,
  services: RunServices,
): Promise<Run | undefined> {
  const run = findRun(request, caller, services);
  if (!run) return undefined;
  // Another checkout, or another machine's, may have a list of its own under the same name.
  const isElsewhere = (request.sent?.checkout ?? placeOf(caller).checkout) !== (run.sent?.checkout ?? run.checkout);
  if (isElsewhere && !(await planFor(run, request, services)).items.some(({ task }) => task)) return undefined;
  const lost = await engine.branches.lostLandings({ ...run, sent: request.sent });
  if (lost.length > 0) {
    const { git } = await engine.branches.projectOf(run);
    const commits = lost.map(({ commit }) => commit);
    if (await git.commitOf(refOfRun(run))) engine.takenOff(run, commits);
    else engine.branchGivenUp(run, commits);
  }
  return services.runStore.current(run);
}

export async function startRun(
  request: StartRun,
  caller: Caller,
  engine: RunEngine,
  services: RunServices,
  listener: Listener,
): Promise<Run> {
  const { runStore, config, tasks } = services;
  const { branches, supervisor } = engine;
  const earlier = await runToGoOnWith(request, caller, engine, services);
  const given = Object.fromEntries(Object.entries(request.settings).filter(([, value]) => value !== undefined));
  let run = earlier ?? newRun(request, caller);
  run = { ...run, sent: request.sent, settings: { ...withoutPastUntil(run), ...given } };
  const plan = await planFor(run, request, services);
  if (run.settings.check === undefined)
    throw new CsError('usage', "a run needs the command that tests its work; pass --check 'npm test', or --no-check");
  const { checkout } = placeOf(caller);
  checkAllowed(checkout, config.read().allow_dirs);
  const git = new Git(checkout, inheritedByTab(request.callerEnv ?? process.env));
  if (!request.sent) await checkBranchable(git, 'a run needs', 'commit first');
  const names = await BranchNames.in(git, run.workspace, tasks, request.sent?.commit);
  for (const check of new Set([run.settings.check, ...plan.items.map(({ item }) => !item.ticked && item.check)]))
    if (check) await refuseCheckOfCheckout(check, git);
  const origin: Origin = { commit: names.start.commit, source: names.start.ref };

  const isChanged = TRIED_SETTINGS.some((key) => `${run.settings[key]}` !== `${earlier?.settings[key]}`);
  const isWorking = !!earlier?.isActive && !earlier.hold;
  const needsPreflight = isChanged || (!isWorking && hasWorkIn(plan, run));
  if (needsPreflight) {
    await checkName(run, names, git, services);
    run = await configured(run, request, caller, git, services);
    const obstacle = await branches.obstacleToMoving(run);
    if (obstacle) throw new CsError('failed', obstacle);
    const head = (run.isActive && run.head) || (await branches.startOf(run, origin)).head;
    await announce(run, plan, head, origin, git, listener);
    runStore.save(earlier ?? run, { isInPreflight: true });
    try {
      await preflight(run, head, branches, services, listener);
    } catch (error) {
      if (earlier) runStore.save(earlier, { isInPreflight: undefined });
      else runStore.forget(run);
      throw error;
    }
    const { env, agents, reviewer, checkout, directory, file } = run;
    const prepared = {
      env,
      agents,
      reviewer,
      checkout,
      directory,
      file,
      settings: run.settings,
      preparedAt: Date.now(),
    };
    runStore.save(run, { ...prepared, isInPreflight: undefined });
  }

  const addTasks = async () => {
    const now = runStore.save(run, { settings: run.settings, sent: run.sent });
    // The tasks may have moved on during the preflight.
    await carryOut(await planFor(now, request, services), now, names, caller.user, services);
    runStore.save(now, { stoppedSeq: undefined, ...(needsPreflight && { hold: undefined }) });
  };
  if (runStore.current(run).isActive) await addTasks();
  else await branches.beginAt(run, origin, hasWorkIn(plan, run), addTasks);
  await supervisor.reopenLostTabs(run, request.callerEnv);
  return runStore.current(run);
}
