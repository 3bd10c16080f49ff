// What one branch holds. Nothing here changes a checkout or a branch.

import { dirname } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { hasSucceeded } from '../../core/messages/message.js';
import { hasWorkOf } from '../worktrees/merging.js';
import { TaskWorktree } from '../worktrees/task-worktree.js';
import { type Branch, type Repository, taskOf, tasksBefore, treeOf, uncommittedOn } from './repository.js';

/** `diff-tree` ignores the user's diff settings, so its output can be parsed. */
export const PLAIN_DIFF = ['diff-tree', '-r', '--find-renames'];

/** The commit where a branch's own work starts: its fork point, or a later commit merged in from the main checkout. */
export async function startOf({ tip, notes: { fork } }: Branch, main: Git): Promise<string> {
  const common = await main.ask('merge-base', 'HEAD', tip);
  if (!fork || fork === common || !(await main.isAncestor(fork, tip))) return common ?? tip;
  return common && common !== tip && (await main.isAncestor(fork, common)) ? common : fork;
}

export const worktreeOf = (branch: Branch, git: Git, { project }: Repository): TaskWorktree =>
  new TaskWorktree(project, git, dirname(git.dir), branch.branch);

/** The branch's tip, or a tree that adds its uncommitted work. Set-up's files and unreadable ones are left out. */
export async function endOf(branch: Branch, repository: Repository): Promise<{ end: string; dirty: boolean }> {
  const git = treeOf(branch, repository);
  const files = git && (await uncommittedOn(branch, repository).catch(() => [git.dir]));
  if (!git || !files?.length) return { end: branch.tip, dirty: false };
  const tree = await worktreeOf(branch, git, repository)
    .workTree()
    .catch(() => undefined);
  const isSame = tree === (await git.ask('rev-parse', 'HEAD^{tree}'));
  const isOnlySetUp = isSame && worktreeOf(branch, git, repository).baseline.setUp.length > 0;
  return { end: tree && !isSame ? tree : branch.tip, dirty: !isOnlySetUp };
}

/** The commits that a merge would bring beside the branch's own and those of the tasks that it came after. */
export async function hiddenCommitsOf(branch: Branch, repository: Repository): Promise<string[]> {
  const { main, project } = repository;
  const listed = async (...range: string[]) =>
    (await main.run('rev-list', '--no-merges', '--ignore-missing', ...range)).split('\n').filter(Boolean);
  const hidden = new Set(await listed(await startOf(branch, main), '^HEAD'));
  for (const task of hidden.size > 0 ? tasksBefore(taskOf(branch, repository), repository) : []) {
    const base = task.work?.base ?? project.branches.get(project.dir, `cs/${task.branch?.name}`)?.fork;
    if (task.work?.commit && base && hasSucceeded(task))
      for (const commit of await listed(task.work.commit, `^${base}`)) hidden.delete(commit);
  }
  const [newest] = hidden;
  // The hidden commits may have been rebased or squashed into the main checkout.
  return newest && (await hasWorkOf(main, 'HEAD', newest)) ? [] : [...hidden];
}
