// Merging and removing. A merge is made apart from every checkout, and the main one then only moves forward to it.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { bareRepositoryOf, isMadeByCs, isTaskWorktree } from '../../base/git/layout.js';
import { changesIn, named } from '../../base/git/status.js';
import { freePortRange } from '../../base/system/ports.js';
import { hasSucceeded } from '../../core/messages/message.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { BranchChange } from '../../protocol/methods/branches.js';
import { mergeTargetOf } from '../runs/branch.js';
import { tasksOfRun } from '../runs/planning.js';
import { stateOfTask, type Task } from '../tasks/task.js';
import { inWork } from '../tasks/transitions.js';
import { unfinishedIn, whatWouldBeLost } from '../worktrees/gathering.js';
import { commitTree, hasWorkOf, mergeBranch } from '../worktrees/merging.js';
import { MERGE_ACTION } from '../worktrees/outside.js';
import { checkouts, deleteBranch } from '../worktrees/project.js';
import { removeIfEmpty } from '../worktrees/removal.js';
import { endOf, hiddenCommitsOf, worktreeOf } from './inspection.js';
import { checkMerged, type MergeCheck, mergeCheckOfRun, mergeCheckOfTask } from './merge-check.js';
import {
  type Branch,
  doubtAboutRun,
  openTasksIn,
  type Repository,
  tabOf,
  taskOf,
  tasksBefore,
  uncommittedOn,
} from './repository.js';

type Outcome = Partial<BranchChange>;

export interface Merging {
  squash?: boolean;
  force?: boolean;
  check: boolean;
  signal: AbortSignal;
}

const MOST_QUOTED = 1500;

/** Returns an error as the outcome, so that the other branches still go ahead. */
export async function changeOf(
  { name, branch }: Pick<Branch, 'name' | 'branch'>,
  change: () => Promise<Outcome>,
): Promise<BranchChange> {
  const outcome = await change().catch((error): Outcome => ({ error: toWireError(error).message }));
  return { name, branch, merged: false, removed: false, error: null, files: [], note: null, ...outcome };
}

async function checkReady(main: Git): Promise<void> {
  if (bareRepositoryOf(main.dir))
    throw new CsError('failed', `${main.dir} has no checkout to merge into; add one with \`git worktree add\``);
  const unfinished = unfinishedIn(await main.run('rev-parse', '--absolute-git-dir'));
  if (unfinished) throw new CsError('failed', `a ${unfinished} is under way in ${main.dir}; finish or abort it`);
  if (!(await main.ask('symbolic-ref', '--quiet', 'HEAD')))
    throw new CsError('failed', `${main.dir} is on no branch; check out the one to merge into`);
}

async function commitFor(
  { branch, tip }: Branch,
  head: string,
  tree: string,
  squash: boolean,
  main: Git,
): Promise<string> {
  if (!squash)
    return (await main.isAncestor(head, tip)) ? tip : commitTree(main, tree, [head, tip], `Merge branch '${branch}'`);
  const subjects = (
    await main.run(
      'rev-list',
      '--reverse',
      '--no-merges',
      '--no-commit-header',
      '--format=%s',
      '--max-count=100',
      `${head}..${tip}`,
    )
  ).split('\n');
  const message =
    subjects.length === 1
      ? `${subjects[0]}\n\nSquashed from ${branch}.`
      : `Squash ${branch}\n\n${subjects.map((one) => `- ${one}`).join('\n')}`;
  return commitTree(main, tree, [head], message);
}

/** Why the branch needs `--force` to be merged, if it does. */
async function whyNeedsForce(one: Branch, repository: Repository): Promise<string | undefined> {
  const task = taskOf(one, repository);
  if (task?.run) return `its task is part of a run, and lands on that run's branch`;
  const ofRun = one.notes.run && doubtAboutRun(one, repository);
  if (ofRun) return ofRun;
  if (one.notes.task && !task) return 'its receipt is gone, so nothing shows that its task succeeded';
  if (task && !hasSucceeded(task)) {
    const reason = 'reason' in task.phase && task.phase.reason;
    return `its task ${task.id} is ${stateOfTask(task)}${reason ? ` (${reason})` : ''}`;
  }
  if (task && task.work?.commit !== one.tip)
    return `it has moved since its task ${task.id} succeeded, at ${task.work?.commit?.slice(0, 12)}`;
  const [newest, ...others] = await hiddenCommitsOf(one, repository);
  if (!newest) return undefined;
  const broken = tasksBefore(task, repository).find((needed) => needed.work?.commit && !hasSucceeded(needed));
  if (broken)
    return `it would bring the work of ${broken.branch?.name}, which it came after, and which is now ${stateOfTask(broken)}`;
  const subject = await repository.main.run('log', '-1', '--no-show-signature', '--format=%h %s', newest, '--');
  return `it would bring commits that \`cs branch diff\` does not show: "${subject}"${others.length > 0 ? ` and ${others.length} more` : ''}`;
}

/** The checks for a merge: the run's, or each distinct check of the branch's task and of unmerged dependencies. */
async function checksOf(one: Branch, head: string, repository: Repository): Promise<MergeCheck[]> {
  const { run: id = '', fetched } = one.notes;
  const run = fetched ? { id, ...fetched } : repository.runStore.get(id);
  if (run) return [mergeCheckOfRun(run, await freePortRange())];
  const own = taskOf(one, repository);
  const tasks: Task[] = own ? [own] : [];
  for (const task of tasksBefore(own, repository)) {
    const { check, work } = task;
    const isCovered = tasks.some(
      (other) => other.check?.command === check?.command && other.work?.directory === work?.directory,
    );
    if (check && work?.commit && !isCovered && !(await hasWorkOf(repository.main, head, work.commit, work.base)))
      tasks.push(task);
  }
  return tasks.map((task) => mergeCheckOfTask(task, task === own, repository));
}

export async function merge(
  one: Branch,
  { squash = false, force, check, signal }: Merging,
  repository: Repository,
): Promise<Outcome> {
  const { main } = repository;
  const { tip, notes, worktree } = one;
  const working = openTasksIn(repository).get(one.name);
  if (working) return { error: `its task ${working.id} is not finished; wait for it, or cancel it` };
  await checkReady(main);
  // A run's list is often edited and not committed. git still refuses a merge that would overwrite it.
  const list = repository.runStore.get(notes.run)?.file;
  const tracked = (await changesIn(main)).tracked.filter((file) => join(main.dir, file) !== list);
  if (tracked.length > 0)
    return { error: `${main.dir} has uncommitted changes, in ${named(tracked)}; commit or stash them`, files: tracked };
  const isDirty = worktree !== main.dir && (await endOf(one, repository)).dirty;
  const dirty = isDirty ? await uncommittedOn(one, repository) : [];
  if (dirty.length > 0)
    return {
      error: `its worktree ${worktree} has uncommitted changes, in ${named(dirty)}; commit or remove them`,
      files: dirty,
    };

  const head = await main.run('rev-parse', 'HEAD');
  const isMerged = await hasWorkOf(main, head, tip, notes.fork);
  // An empty branch is an ancestor too, and its task has done nothing.
  const doubt = !force && (!isMerged || tip === notes.fork) && (await whyNeedsForce(one, repository));
  if (doubt) return { error: `${doubt}; look at it, and pass --force to merge it all the same` };
  if (!isMerged) {
    const { tree, conflicts } = await mergeBranch(main, head, tip, notes.fork);
    if (conflicts.length > 0)
      return {
        error: `it conflicts in ${named(conflicts)}; ${notes.run ? `resolve that with \`git merge ${one.branch}\`` : 'ask its agent to merge your branch into it, or use `git merge`'}`,
        files: conflicts,
      };
    const commit = await commitFor(one, head, tree, squash, main);
    for (const each of check ? await checksOf(one, head, repository) : []) {
      const ran = await checkMerged(commit, head, each, repository, signal);
      if (!ran || ran.exitCode === 0) continue;
      return {
        error: `${each.whose} exited ${ran.exitCode} on the merged result; ${each.remedy}, and --no-check merges it all the same`,
        output: ran.output.slice(-MOST_QUOTED),
      };
    }
    if ((await main.run('rev-parse', 'HEAD')) !== head)
      return { error: `${main.dir} has moved on meanwhile; merge it again` };
    await main
      .with({ GIT_REFLOG_ACTION: MERGE_ACTION })
      .run('merge', '--ff-only', '--no-squash', '--no-overwrite-ignore', '--no-verify-signatures', '--quiet', commit);
  }
  const { removed = false, error } = await changeOf(one, () => remove(one, false, repository));
  const run = repository.runStore.get(notes.run);
  const left = run
    ? tasksOfRun(run, repository).filter(({ phase }) => !['answered', 'cancelled'].includes(phase.is))
    : [];
  const unlanded =
    left.length > 0 &&
    `${left.length} of its tasks ${left.length === 1 ? 'has' : 'have'} not landed; see \`cs report\``;
  const mayLag =
    notes.fetched && `it was a copy from node "${notes.fetched.node}"; \`cs run\` again fetches what has landed since`;
  return { merged: true, removed, note: error ? `kept, as ${error}` : unlanded || mayLag || null };
}

function useOf(one: Branch, repository: Repository): string | undefined {
  const { worktree } = one;
  const working = openTasksIn(repository).get(one.name);
  if (working) return `its task ${working.id} is not finished`;
  const run = repository.runStore.get(one.notes.run);
  if (run && !repository.runs.supervisor.isAtRest(run)) return 'its run is still at work, and will land more';
  const tab =
    tabOf(one, repository)?.name ?? (worktree && isMadeByCs(worktree) && repository.tabWorktrees.userOf(worktree));
  if (tab) return `the tab "${tab}" is using it`;
  return worktree && !isMadeByCs(worktree) ? `it is checked out in ${worktree}` : undefined;
}

export async function remove(one: Branch, force: boolean, repository: Repository): Promise<Outcome> {
  const { main, project } = repository;
  const { branch, tip, notes, worktree: path } = one;
  const use = useOf(one, repository);
  if (use) return { error: use };
  const run = repository.runStore.get(notes.run);
  const target = run ? await mergeTargetOf(run, main) : 'HEAD';
  const isMerged = await hasWorkOf(main, target, tip, notes.fork);
  const toForce = '`cs branch remove --force` gives that up';
  if (!force && !isMerged) return { error: `it has commits that are not merged into ${main.dir}; ${toForce}` };
  const inTaskFolder = path && isTaskWorktree(path) ? worktreeOf(one, main.in(path), repository) : undefined;
  if (inTaskFolder) {
    const lost = !force && existsSync(inTaskFolder.path) && (await whatWouldBeLost(inTaskFolder));
    if (lost) return { error: `${lost}, in ${path}; ${toForce}` };
    await inTaskFolder.remove();
  } else if (path && !force) {
    const kept = await checkouts.run(project.dir, () => removeIfEmpty({ path, branch }, { ...project, git: main }));
    return kept ? { error: `${kept}; ${toForce}` } : { removed: true, merged: true };
  } else if (path) await checkouts.run(project.dir, () => main.run('worktree', 'remove', '--force', '--force', path));
  const task = taskOf(one, repository);
  if (task?.work?.worktree)
    repository.tasks.record(task.id, inWork(task, { worktree: undefined, made: undefined, borrowedFrom: undefined }));
  // An agent or a person may have committed since the branch was inspected.
  if ((await main.commitOf(`refs/heads/${branch}`)) !== tip) return { error: 'it has just changed; look at it again' };
  await deleteBranch(branch, { ...project, git: main });
  if (run && isMerged && tip !== notes.fork) {
    const commit = (await main.isAncestor(tip, target)) ? tip : await main.run('rev-parse', target);
    repository.runs.branchMerged(run, commit, await main.ask('symbolic-ref', '--quiet', 'HEAD'));
  } else if (run && force) {
    // Uses the commit ids stored at landing, since the person may have rebased the branch.
    const landed = run.landings.flatMap(({ commit, isMerged }) => (isMerged ? [] : commit));
    const lost = await main.run('rev-list', '--ignore-missing', tip, ...landed, `^${target}`);
    repository.runs.branchGivenUp(run, lost.split('\n'));
  }
  return { removed: true, merged: isMerged, note: isMerged ? null : `its last commit was ${tip}` };
}
