// Finds all that an agent has done in its worktree, wherever git's commands have taken it, and brings it to the branch.

import { existsSync, readlinkSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { changesIn, named } from '../../base/git/status.js';
import { refusedBySystem, unless } from '../../base/system/expected.js';
import { hasNoFiles, listDir } from '../../base/system/files.js';
import { isWithin } from '../../core/tabs/workspace.js';
import { canonical } from '../../protocol/paths.js';
import { applyChange, hasChange } from './merging.js';
import { takeOutStashed } from './outside.js';
import { workInSubmodules } from './removal.js';
import { stashOf, untrackedIn } from './stash-history.js';
import type { TaskWorktree } from './task-worktree.js';
import { ABSENT, type Change, changesBetween, SUBMODULE, SYMLINK, treeOfFiles, writeFiles } from './trees.js';

/** Why work cannot be committed whole, and what its agent can do about that. */
export interface Obstacle {
  problem: string;
  remedy: string;
}

const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  sequencer: 'cherry-pick',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
  BISECT_START: 'bisect',
};

export const unfinishedIn = (gitDir: string): string | undefined =>
  Object.entries(UNFINISHED).find(([file]) => existsSync(join(gitDir, file)))?.[1];

/** The reflog entries with which git makes a commit, as opposed to moving to one. */
const MAKES_COMMIT =
  /^(commit|cherry-pick|revert|am)\b|\((pick|squash|fixup|reword|edit|continue|merge)\):|: Merge made/;

interface Reflog {
  /** Oldest first. */
  entries: { commit: string; action: string }[];
  made: Set<string>;
}

async function reflogOf({ git, branch, isBorrowed }: TaskWorktree): Promise<Reflog> {
  const lines = (await git.ask('log', '--walk-reflogs', '--no-show-signature', '--format=%H %gs', 'HEAD', '--')) ?? '';
  const entries = [...lines.matchAll(/^(\w+) (.*)/gm)].map(([, commit = '', action = '']) => ({ commit, action }));
  // A tab's own worktree has a history from before the task.
  const arrival = isBorrowed ? entries.findLastIndex(({ action }) => action.endsWith(` to ${branch}`)) : -1;
  if (arrival >= 0) entries.length = arrival;
  const made = entries.filter(({ action }) => MAKES_COMMIT.test(action)).map(({ commit }) => commit);
  return { entries: entries.reverse(), made: new Set(made) };
}

/** The commit on which the agent began the line that ends in `commit`. */
async function startOfLine(git: Git, commit: string, { made }: Reflog): Promise<string | undefined> {
  const line = await git.run('rev-list', '--first-parent', `--max-count=${made.size + 1}`, commit);
  return line.split('\n').find((one) => !made.has(one));
}

/** Why the worktree's files cannot be read as one tree, if they cannot. */
async function obstacleInFiles(worktree: TaskWorktree): Promise<Obstacle | undefined> {
  const { git, gitDir, path } = worktree;
  if (!gitDir) return { problem: "the worktree's .git was removed or replaced", remedy: 'Put it back if you can.' };
  const operation = unfinishedIn(gitDir);
  if (operation) return { problem: `a ${operation} is under way`, remedy: `Finish the ${operation}, or abort it.` };
  const [staged, others] = await Promise.all([
    git.list('ls-files', '-z', '--stage', '-t'),
    git.list('ls-files', '-z', '--others', '--exclude-standard'),
  ]);
  const pathsOf = (pattern: RegExp) => [
    ...new Set(staged.filter((entry) => pattern.test(entry)).map((entry) => entry.slice(entry.indexOf('\t') + 1))),
  ];
  const unmerged = pathsOf(/^. \w+ \w+ [^0]/);
  if (unmerged.length > 0)
    return { problem: `there are conflicts in ${named(unmerged)}`, remedy: 'Resolve them, and `git add` the files.' };
  const hidden = pathsOf(/^S/).filter((file) => !existsSync(join(path, file)));
  if (hidden.length > 0 && (await worktree.project.git.ask('config', '--type=bool', 'core.sparseCheckout')) !== 'true')
    return {
      problem: `${named(hidden)} is committed but left out of the worktree, so no check would see it`,
      remedy: 'Undo the sparse checkout or the --skip-worktree, and check those files out.',
    };
  const ofSetUp = new Set(worktree.baseline.setUp.map((change) => `${change.path}/`));
  const nested = others.filter((file) => file.endsWith('/') && !ofSetUp.has(file));
  if (nested.length > 0) return nestedRepositories(nested);

  const submodules = pathsOf(/^. 160000/);
  if (submodules.length === 0) return undefined;
  const isEdited = async (dir: string) => {
    if (!existsSync(join(path, dir, '.git'))) return listDir(join(path, dir)).length > 0;
    const { tracked, untracked } = await changesIn(git.in(join(path, dir)));
    const unpushed = await git.in(join(path, dir)).run('rev-list', '--max-count=1', 'HEAD', '--not', '--remotes');
    return tracked.length + untracked.length > 0 || !!unpushed;
  };
  const edited: string[] = [];
  for (const dir of submodules) if (await isEdited(dir)) edited.push(dir);
  if (edited.length === 0) return undefined;
  return {
    problem: `${named(edited)} is a repository of its own, and its changes cannot be part of this one's commit`,
    remedy:
      'Make the change outside a submodule. If you made that repository, remove its .git and `git rm --cached` it.',
  };
}

const nestedRepositories = (folders: string[]): Obstacle => ({
  problem: `${named(folders)} has a .git of its own, so its files would be left out`,
  remedy: 'Remove that .git if the files belong to the work, or else remove the folder.',
});

/** Moves the agent's own change from whatever commit it has checked out on to the task's branch. */
async function returnToBranch(worktree: TaskWorktree, base: string, reflog: Reflog): Promise<Obstacle | undefined> {
  const { git, ref, branch } = worktree;
  const [on, head, stored] = await Promise.all([
    git.ask('symbolic-ref', '--quiet', 'HEAD'),
    git.commitOf('HEAD'),
    git.commitOf(ref),
  ]);
  if (on === ref && head && (await git.isAncestor(base, head))) return undefined;
  const remedy = `Bring your own changes, and no others, to the branch ${branch} on top of ${base.slice(0, 12)}, and stay on it.`;
  const start = head && (await startOfLine(git, head, reflog));
  if (!head || !start) return { problem: 'the work is on a history of its own', remedy };
  const tip = stored && (await git.isAncestor(base, stored)) ? stored : base;
  // After an amend or a reset, the branch may hold work that is neither on its base nor where the agent is now.
  const isLeft = stored && stored !== tip && reflog.made.has(stored) && !(await git.isAncestor(stored, head));
  const left = isLeft && (await applyChange(git, (await startOfLine(git, stored, reflog)) ?? base, stored, base));
  if (left && left.conflicts.length > 0)
    return { problem: `the work on its branch conflicts with its base in ${named(left.conflicts)}`, remedy };
  if (!left && (await git.isAncestor(tip, head)) && (await git.isAncestor(start, tip))) {
    await worktree.attach(head);
    return undefined;
  }
  const common = await git.ask('merge-base', tip, head);
  const from = common && (await git.isAncestor(start, common)) ? common : start;
  const { tree, conflicts } = await applyChange(git, from, await treeOfFiles(git), left ? left.tree : tip);
  if (conflicts.length > 0)
    return { problem: `the work is off its branch, and conflicts with it in ${named(conflicts)}`, remedy };
  await writeFiles(git, tree);
  await worktree.attach(tip);
  return undefined;
}

/** The branch that holds what the agent left at one checkout. Commits that were left on none are given one. */
async function branchLeft(worktree: TaskWorktree, name: string, commit: string): Promise<string> {
  if (!/^[0-9a-f]{40,}$/.test(name)) return name;
  const { rescued = {} } = worktree.baseline;
  const branch = rescued[commit] ?? `${worktree.branch}-left-${commit.slice(0, 7)}`;
  if (rescued[commit]) return branch;
  await worktree.git.run('branch', '--force', '--no-track', branch, commit);
  worktree.remember({ rescued: { ...rescued, [commit]: branch } });
  return branch;
}

/** Work that the agent committed on another branch or put in the stash, and that `tree` lacks. */
async function workLeftBehind(worktree: TaskWorktree, tree: string, reflog: Reflog): Promise<Obstacle | undefined> {
  const { git, branch } = worktree;
  const visited = new Set([branch]);
  for (const [index, { action }] of reflog.entries.entries()) {
    const [, from, to = ''] = action.match(/^checkout: moving from (\S+) to (\S+)/) ?? [];
    if (!from) continue;
    visited.add(from).add(to);
    if (from === branch) continue;
    const left = (await git.commitOf(`refs/heads/${from}`)) ?? reflog.entries[index - 1]?.commit ?? '';
    if (!reflog.made.has(left) || (await git.isAncestor(left, 'HEAD'))) continue;
    const start = await startOfLine(git, left, reflog);
    if (start && (await hasChange(git, tree, start, left))) continue;
    const name = await branchLeft(worktree, from, left);
    if (await git.commitOf(`refs/heads/${name}`))
      return {
        problem: `some of the work is on the branch ${name}, and not on ${branch}`,
        remedy: `Bring it to ${branch}, or delete ${name} if it is not wanted.`,
      };
  }

  const earlier = new Set(worktree.baseline.othersStash);
  for (const { commit, subject, on } of await stashOf(git)) {
    const isOwn = visited.has(on) || (on === '(no branch)' && visited.size > 1);
    if (!isOwn || earlier.has(commit)) continue;
    const untracked = await untrackedIn(git, commit);
    const isBack = untracked.every((file) => existsSync(join(worktree.path, file)));
    if (!isBack || !(await hasChange(git, tree, `${commit}^`, commit)))
      return {
        problem: `some of the work is in the stash, as ${commit.slice(0, 12)} (${subject})`,
        remedy: 'Pop that entry, or drop it if it is not wanted. Leave the others, which are not yours.',
      };
  }
  return undefined;
}

/** Among files that the work has changed, those with markers that they did not have at `start`. */
async function withConflictMarkers(git: Git, start: string, tree: string): Promise<string[]> {
  const marked = async (revision: string, files: string[]) => {
    const search = [
      'grep',
      '--no-color',
      '-zIlE',
      '--all-match',
      '-e',
      '^<{7} ',
      '-e',
      '^>{7} ',
      revision,
      '--',
      ...files,
    ];
    const found = (await git.ask('--literal-pathspecs', ...search)) ?? '';
    return found.split('\0').flatMap((entry) => (entry ? entry.slice(revision.length + 1) : []));
  };
  const touched = await git.list('diff-tree', '-r', '-z', '--name-only', '--diff-filter=d', '-G^<{7} ', start, tree);
  if (touched.length === 0) return [];
  const [now, before] = await Promise.all([marked(tree, touched), marked(start, touched)]);
  return now.filter((file) => !before.includes(file));
}

function isPinnedTo(worktree: string, link: string): boolean {
  const target = unless(refusedBySystem, () => readlinkSync(join(worktree, link)));
  return !!target && isAbsolute(target) && isWithin(target, worktree);
}

/** Where the task's own change starts: its base, or the part of `source` that the agent has since merged in. */
export async function startOfWork(git: Git, base: string, source: string | undefined): Promise<string> {
  const common = source && (await git.ask('merge-base', source, 'HEAD'));
  return common && common !== base && (await git.isAncestor(base, common)) ? common : base;
}

export interface Gathered {
  start: string;
  tree: string;
  changes: Change[];
  /** The person's stashed changes were in the files, and so may be in the agent's commits. */
  hadStashed: boolean;
}

/** All of the work as one tree, with the worktree on its branch. Nothing is committed. */
export async function gather(worktree: TaskWorktree, base: string, source?: string): Promise<Gathered | Obstacle> {
  const { git } = worktree;
  const inFiles = await obstacleInFiles(worktree);
  if (inFiles) return inFiles;
  const reflog = await reflogOf(worktree);
  const offBranch = await returnToBranch(worktree, base, reflog);
  if (offBranch) return offBranch;
  const hadStashed = await takeOutStashed(worktree);
  const start = await startOfWork(git, base, source);
  const tree = await worktree.workTree(start);
  const changes = await changesBetween(git, start, tree);

  const declared = (path: string) =>
    git.ask('config', '--file', '.gitmodules', '--fixed-value', '--get-regexp', 'path$', path);
  const undeclared: string[] = [];
  for (const { path, mode, oldMode } of changes)
    if (mode === SUBMODULE && oldMode === ABSENT && !(await declared(path))) undeclared.push(path);
  if (undeclared.length > 0) return nestedRepositories(undeclared);
  const isLinkToMain = ({ path, mode }: Change) =>
    mode === SYMLINK &&
    isWithin(canonical(join(worktree.path, path)), worktree.project.git.dir) &&
    !isWithin(canonical(join(worktree.path, path)), worktree.path);
  const links = changes.filter(isLinkToMain).map(({ path }) => path);
  if (links.length > 0)
    return {
      problem: `${named(links)} is a link into the main checkout`,
      remedy: 'Remove it, and use only what is in this worktree.',
    };
  const pinned = changes.find(({ path, mode }) => mode === SYMLINK && isPinnedTo(worktree.path, path));
  if (pinned)
    return {
      problem: `${pinned.path} is a link that has this worktree's own path in it, and so works nowhere else`,
      remedy: 'Make it relative.',
    };
  const marked = changes.length > 0 ? await withConflictMarkers(git, start, tree) : [];
  if (marked.length > 0) return { problem: `there are conflict markers in ${named(marked)}`, remedy: 'Resolve them.' };
  return (await workLeftBehind(worktree, tree, reflog)) ?? { start, tree, changes, hadStashed };
}

/** Such a file passes a check elsewhere only for as long as the worktree exists. */
export async function filesNamingWorktree(
  { git, path }: TaskWorktree,
  { start, tree }: Gathered,
): Promise<Obstacle | undefined> {
  const files = await git.list('diff-tree', '-r', '-z', '--name-only', '--diff-filter=d', `-S${path}/`, start, tree);
  if (files.length === 0) return undefined;
  return {
    problem: `${named(files)} has this worktree's own path in it, and so works nowhere else`,
    remedy: 'Use a relative path, or remove the file.',
  };
}

/** Why removing the worktree would lose something. Undefined when its branch has all of its work. */
export async function whatWouldBeLost(worktree: TaskWorktree): Promise<string | undefined> {
  const { git, ref } = worktree;
  const obstacle = await obstacleInFiles(worktree);
  if (obstacle) return obstacle.problem;
  const [on, committed] = await Promise.all([
    git.ask('symbolic-ref', '--quiet', 'HEAD'),
    git.ask('rev-parse', 'HEAD^{tree}'),
  ]);
  if (on !== ref) return 'it is not on its branch';
  if ((await worktree.workTree()) !== committed) return 'it has uncommitted changes';
  if (worktree.neighbours.length > 0) return `it has ${named(worktree.neighbours)} beside it`;
  const ignored = (await worktree.ownIgnored()).find((file) => !hasNoFiles(join(worktree.path, file)));
  return ignored ? `it has ignored files, such as ${ignored}` : workInSubmodules(git);
}

export interface Move {
  /** The files that conflict, with markers in them and without. */
  marked: string[];
  unmarked: string[];
  /** The work's tree before the move. */
  before: string;
}

/**
 * Makes the work that began at `from` uncommitted changes on `base`, with markers where they conflict. Without `force`
 * it does nothing if a conflict would leave no marker, as in a binary or a deleted file: one side would be lost unseen.
 */
export async function moveToBase(
  worktree: TaskWorktree,
  from: string,
  base: string,
  { force = false } = {},
): Promise<Move | undefined> {
  const before = await worktree.workTree(from);
  const { tree, conflicts } = await applyChange(worktree.git, from, before, base);
  const marked = conflicts.length > 0 ? await withConflictMarkers(worktree.git, base, tree) : [];
  const unmarked = conflicts.filter((file) => !marked.includes(file));
  if (unmarked.length > 0 && !force) return undefined;
  await writeFiles(worktree.git, tree);
  await worktree.attach(base);
  return { marked, unmarked, before };
}
