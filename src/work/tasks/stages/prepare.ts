// Gives a task its branch and its worktree, and starts its worker's agent there.

import { mkdirSync } from 'node:fs';
import { relative } from 'node:path';
import type { Git } from '../../../base/git/git.js';
import { named } from '../../../base/git/status.js';
import { endProcesses, markedProcesses } from '../../../base/system/process-marks.js';
import { endCheck } from '../../worktrees/checking.js';
import { gather, type Move, moveToBase } from '../../worktrees/gathering.js';
import { checkSigning, combine, hasWorkOf } from '../../worktrees/merging.js';
import { checkoutStateOf } from '../../worktrees/outside.js';
import { SetUpFailure } from '../../worktrees/set-up.js';
import { stashOf } from '../../worktrees/stash-history.js';
import type { TaskWorktree } from '../../worktrees/task-worktree.js';
import { failure, type Job, type Outcome, PASS, type Stage } from '../job.js';
import { currentAttempt } from '../task.js';
import { inAttempt, inRound, inWork } from '../transitions.js';

const MOST_POPPED = 3;

/** The commits of the tasks that it comes after, also by way of tasks that have no branch. */
function commitsNeeded({ task, services }: Job): string[] {
  const commits: string[] = [];
  const needed = new Set(task.after);
  for (const id of needed) {
    const { work, after = [] } = services.tasks.get(id) ?? {};
    if (work?.commit) commits.push(work.commit);
    else for (const other of after) needed.add(other);
  }
  return commits;
}

/** The commit that it would start from now. */
async function currentBase(job: Job, git: Git): Promise<string | Outcome> {
  const { branch, round, run } = job.task;
  if (run) return job.services.runs.headOf(job.task);
  const source = (branch?.ref && (await git.commitOf(branch.ref))) || (branch?.commit ?? '');
  const starts: string[] = [];
  for (const commit of commitsNeeded(job)) {
    if (!(await git.commitOf(commit))) return failure('branch', `the commit ${commit}, which it comes after, is gone`);
    starts.push((await hasWorkOf(git, source, commit)) ? source : commit);
  }
  if (starts.length === 0) return source;
  const message = `Merge what ${branch?.name} comes after`;
  const base = await combine(git, starts, message);
  if (typeof base !== 'string') return failure('conflict', `in ${named(base)}`);
  const renewed = round.renewsBase && (await combine(git, [base, source], message));
  return typeof renewed === 'string' ? renewed : base;
}

const newsOfMove = ({ marked, unmarked, before }: Move): string =>
  [
    'Other tasks have landed meanwhile. Your worktree now has their work, with yours on top of it, uncommitted. No git command is needed.',
    marked.length > 0 && `Resolve the conflict markers in ${marked.join(', ')}, keeping what both sides meant.`,
    unmarked.length > 0 &&
      `Both sides changed ${unmarked.join(', ')} in a way that leaves no marker, so put that right by hand. \`git show HEAD:PATH\` prints their version, and \`git show ${before}:PATH\` yours.`,
  ]
    .filter(Boolean)
    .join(' ');

/** A run's set-up has passed on the branch, so where it fails on a task's own work, the agent is the one to mend that. */
async function setUpWorktree(job: Job, worktree: TaskWorktree, command: string | undefined): Promise<void> {
  const { id, run, sent } = job.task;
  // Files that cannot be read as a tree stay as they are, for the agent to mend.
  const files = worktree.baseline.beforeSetUp?.tree ?? (await worktree.workTree().catch(() => undefined));
  if (!files) return;
  try {
    await worktree.setUp(command, { signal: job.signal, task: id });
  } catch (error) {
    const base = `${await job.base(worktree)}^{tree}`;
    const hasWork = run && sent.turns > 0 && files !== (await worktree.git.run('rev-parse', base));
    if (!(error instanceof SetUpFailure && hasWork) || job.signal.aborted) throw error;
    worktree.remember({ beforeSetUp: undefined });
  }
}

/** Leaves the worktree on the task's branch, with the work so far. */
async function checkOut(job: Job, worktree: TaskWorktree): Promise<Outcome | undefined> {
  const { project, branch, ref } = worktree;
  const { id, tab, work, round, run, branch: wanted } = job.task;
  const tip = await project.git.commitOf(ref);
  const owner = project.branches.get(project.dir, branch)?.task;
  if (tip && owner !== id && !(owner && wanted?.continues))
    return failure('branch', `the branch ${branch} exists already; rename or remove it`);
  const isKept = work?.made && worktree.exists;
  const earlier = tip || isKept ? await job.base(worktree) : undefined;
  const movesOn = run ? !round.skipsTurn : round.renewsBase;
  const base = earlier && !movesOn ? earlier : await currentBase(job, project.git);
  if (typeof base !== 'string') return base;
  const note = (fork: string) =>
    project.branches.put(project.dir, branch, { task: id, worker: tab, source: wanted?.ref, fork });

  note(earlier ?? base);
  if (!isKept) {
    job.save({
      work: { ...work, made: undefined, worktree: worktree.path, base: earlier ?? base, commit: tip && work?.commit },
    });
    await worktree.make(tip ?? base);
    await worktree.attach(tip ?? base);
    // A first checkout has just its commit's files, so set-up need not read them all to know that.
    const tree = !earlier && (await project.git.run('rev-parse', `${base}^{tree}`));
    if (tree) worktree.remember({ beforeSetUp: { tree, ownIgnored: [] } });
    job.save((task) => inWork(task, { made: true }));
  }
  await endCheck(worktree);
  const gathered = earlier && earlier !== base ? await gather(worktree, earlier, job.source) : undefined;
  if (!gathered || 'problem' in gathered) return undefined;
  // A run's agent may not be able to merge, so its work is moved whatever the conflicts, and it is told of them.
  const move = await moveToBase(worktree, gathered.start, base, { force: !!run });
  if (!move) return undefined;
  note(base);
  const moved = run && newsOfMove(move);
  const conflicted = run && { files: [...move.marked, ...move.unmarked], before: move.before };
  job.save((task) => ({ ...inWork(task, { base, commit: undefined }), ...inRound(task, { moved, conflicted }) }));
  return undefined;
}

export const prepare: Stage = {
  name: 'prepare',
  appliesTo: (task) => !!task.branch && !currentAttempt(task)?.prepared,

  async run(job) {
    const { worker, signal, services } = job;
    const { id, attempts, pool, says, round } = job.task;
    if (currentAttempt(job.task) && !worker)
      return pool
        ? { is: 'worker-fault', moves: true }
        : { is: 'task-fault', ending: { is: 'dropped', at: 0, reason: 'close' } };
    const worktree = await job.worktree();
    await checkSigning(worktree.project.git);
    // A daemon that died in this stage may have started the agent or a server already.
    await worker?.leave(id);
    await endProcesses(() => markedProcesses(id));
    const refusal = await checkOut(job, worktree);
    if (refusal) return refusal;
    const place = job.placeIn(worktree);
    mkdirSync(place.cwd, { recursive: true });
    const setUp = job.home.setUp ?? job.task.work?.setUp;
    await setUpWorktree(job, worktree, setUp ?? services.config.readOrLastGood().worktree_setup);
    const surroundings = await checkoutStateOf(worktree);
    const others = surroundings.stash.filter(({ on }) => on !== worktree.branch);
    const topOfStash = (await stashOf(worktree.project.git)).slice(0, MOST_POPPED);
    worktree.remember({ surroundings, othersStash: others.map(({ commit }) => commit), topOfStash });
    await worker?.untilAtRest(signal);
    signal.throwIfAborted();

    const isResumed = says || round.skipsTurn || round.deliveredAt;
    const last = isResumed ? attempts.findLast(({ knowsTask }) => knowsTask) : undefined;
    const earlier = last?.agent === worker?.agent ? last?.conversation : undefined;
    job.save((task) => inWork(task, { setUp, directory: relative(worktree.path, place.cwd) }));
    const knowsTask = await worker?.enter(id, place, earlier);
    const prepared = { prepared: true, knowsTask, helpers: undefined };
    return {
      ...PASS,
      updates: [(task) => inAttempt(task, prepared), (task) => inRound(task, { renewsBase: undefined })],
    };
  },
};
