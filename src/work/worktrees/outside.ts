// What a task has done outside its worktree: to the main checkout, other branches and the stash.
import { existsSync, lstatSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { bareRepositoryOf } from '../../base/git/layout.js';
import { named, uncommittedIn } from '../../base/git/status.js';
import { BRANCH_PREFIX } from './branch-store.js';
import { applyChange, hasChange } from './merging.js';
import { checkedOutIn } from './project.js';
import { foundInFiles, sharedTree, stashedMeanwhile, stashOf, storeInStash, untrackedIn } from './stash-history.js';
import type { CheckoutState, StashEntry, TaskWorktree } from './task-worktree.js';
import { changesBetween, treeOfFiles, writeFiles } from './trees.js';

/** In the reflog, for the moves that `cs` itself makes. */
export const MERGE_ACTION = 'cs branch merge';

const RESCUED = new RegExp(`^${BRANCH_PREFIX}.*-left-\\w{7}$`);

export async function checkoutStateOf({ project, branch }: TaskWorktree): Promise<CheckoutState> {
  const main = project.git;
  const isOfOtherTask = (on: string) => on !== branch && on.startsWith(BRANCH_PREFIX);
  // A branch that `cs` removes meanwhile is still in git's list.
  const known = project.branches.all(project.dir);
  const [refs, stash, files, config] = await Promise.all([
    main.run('for-each-ref', '--format=%(refname:lstrip=2) %(objectname)', 'refs/heads'),
    stashOf(main),
    bareRepositoryOf(main.dir) ? [] : uncommittedIn(main),
    main.list('config', '--local', '--list', '-z'),
  ]);
  const stamp = (file: string) => {
    const stats = lstatSync(join(main.dir, file), { throwIfNoEntry: false });
    return `${stats?.size} ${stats?.mtimeMs}`;
  };
  const tips = new Map([...refs.matchAll(/^(\S+) (\w+)/gm)].map(([, name = '', tip = '']) => [name, tip]));
  const ours = project.branches.all(project.dir);
  return {
    branches: Object.fromEntries(
      [...tips].filter(([name]) => !ours.has(name) && !known.has(name) && !RESCUED.test(name)),
    ),
    gone: [...ours.keys()].filter((name) => !tips.has(name)),
    // Other tasks' entries are theirs to pop.
    stash: stash.filter(({ on }) => !isOfOtherTask(on)),
    settings: Object.fromEntries(
      config.filter((entry) => !/^(branch|submodule)\./.test(entry)).map((entry) => entry.split('\n', 2)),
    ),
    files: Object.fromEntries(files.map((file) => [file, stamp(file)])),
  };
}

const differing = (before: Record<string, string>, now: Record<string, string>) =>
  Object.keys({ ...before, ...now }).filter((key) => before[key] !== now[key]);

async function wasMovedByMerges(main: Git, branch: string, from: string | undefined): Promise<boolean> {
  const log = await main.ask(
    'log',
    '--walk-reflogs',
    '--no-show-signature',
    '--format=%H %gs',
    '-n1000',
    `refs/heads/${branch}`,
    '--',
  );
  const other = log?.split('\n').find((line) => line.startsWith(`${from} `) || !line.includes(` ${MERGE_ACTION}`));
  return !!other?.startsWith(`${from} `);
}

/** Whether a checkout has the files of a stash entry, as after the person's own `git stash pop`. */
async function wasPoppedIn(main: Git, entry: string): Promise<boolean> {
  const paths = (await changesBetween(main, `${entry}^`, entry)).map(({ path }) => path);
  const untracked = await untrackedIn(main, entry);
  if (!untracked.every((file) => existsSync(join(main.dir, file)))) return false;
  const compare = ['--literal-pathspecs', 'diff', '--quiet', entry, '--', ...paths];
  if (paths.length === 0 || (await main.with({ GIT_OPTIONAL_LOCKS: '0' }).ask(...compare)) !== undefined) return true;
  // The entry's change may have been committed, with changes to other lines.
  return hasChange(main, await main.run('rev-parse', 'HEAD^{tree}'), `${entry}^`, entry);
}

/** Undoes a stash entry's change in the worktree, unless that conflicts or the person has committed the change. */
async function takeOut(worktree: TaskWorktree, entry: string): Promise<void> {
  const { git } = worktree;
  const [files, shared] = await Promise.all([treeOfFiles(git), sharedTree(worktree)]);
  const has = (tree: string) => hasChange(git, tree, `${entry}^`, entry);
  if ((await has(files)) && !(shared && (await has(shared)))) {
    const undone = await applyChange(git, entry, `${entry}^`, files);
    if (undone.conflicts.length === 0) await writeFiles(git, undone.tree);
  }
  for (const line of (await git.ask('ls-tree', '-r', '-z', `${entry}^3`))?.split('\0').filter(Boolean) ?? []) {
    const [, blob, path = ''] = line.match(/^\w+ \w+ (\w+)\t(.*)/s) ?? [];
    if (shared && (await git.ask('rev-parse', '--verify', '--quiet', `${shared}:${path}`))) continue;
    if ((await git.ask('hash-object', '--', path)) === blob) rmSync(join(git.dir, path));
  }
}

/** Takes the person's stashed changes out of the files, if the agent has popped any. Returns whether there were some. */
export async function takeOutStashed(worktree: TaskWorktree): Promise<boolean> {
  const { git, baseline } = worktree;
  if (!baseline.takenStash) return false;
  const before = await treeOfFiles(git);
  for (const entry of baseline.takenStash) await takeOut(worktree, entry);
  worktree.remember({ takenStash: undefined });
  return before !== (await treeOfFiles(git));
}

/** Entries that the person made while the agent worked, and whose changes it has. */
async function takenFromPerson(worktree: TaskWorktree): Promise<StashEntry[]> {
  const recent = await stashedMeanwhile(worktree);
  const home = recent.length > 0 && (await checkedOutIn(worktree.project.git));
  return foundInFiles(
    worktree,
    recent.filter(({ on }) => on === home),
  );
}

/**
 * Lists changes outside the worktree since the last review, and restores the person's stash entries. git does not record who made a change, so the
 * person's own are listed too.
 */
export async function reviewOutside(worktree: TaskWorktree): Promise<{ details: string[]; now?: CheckoutState }> {
  const main = worktree.project.git;
  const before = worktree.baseline.surroundings;
  if (!before) return { details: [] };
  const now = await checkoutStateOf(worktree);
  const details: string[] = [];

  const files = differing(before.files, now.files);
  if (files.length > 0) details.push(`${named(files)} changed in the main checkout while it worked`);
  const settings = differing(before.settings, now.settings);
  if (settings.length > 0) details.push(`${named(settings)} changed in the repository's config while it worked`);
  if (worktree.neighbours.length > 0) details.push(`it wrote ${named(worktree.neighbours)}, beside its worktree`);
  const moved: string[] = [];
  for (const branch of differing(before.branches, now.branches))
    if (!(await wasMovedByMerges(main, branch, before.branches[branch]))) moved.push(branch);
  if (moved.length > 0) details.push(`the branch ${named(moved)} was made, moved or deleted while it worked`);

  const has = ({ stash }: CheckoutState, commit: string) => stash.some((entry) => entry.commit === commit);
  if (now.stash.some(({ commit }) => !has(before, commit))) details.push('the stash gained an entry while it worked');
  const older = before.stash.filter(({ commit }) => worktree.baseline.othersStash?.includes(commit));
  for (const entry of [...(await takenFromPerson(worktree)), ...older].reverse()) {
    if (has(now, entry.commit)) continue;
    if (await wasPoppedIn(main, entry.commit)) continue;
    worktree.remember({ takenStash: [...(worktree.baseline.takenStash ?? []), entry.commit] });
    await storeInStash(main, entry);
    now.stash.unshift(entry);
    details.push(`your stash entry "${entry.subject}" was taken, and has been put back`);
  }
  return { details, now };
}
