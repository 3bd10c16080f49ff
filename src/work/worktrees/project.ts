import type { Git } from '../../base/git/git.js';
import { bareRepositoryOf, checkoutAround, workingTreeOf } from '../../base/git/layout.js';
import { KeyedMutex } from '../../base/system/async.js';
import { CsError } from '../../protocol/errors.js';
import type { BranchStore } from './branch-store.js';

/** A repository, by the folder that people know it by. */
export interface Project {
  dir: string;
  /** In its main checkout, or in the repository itself if it has none. */
  git: Git;
  branches: BranchStore;
}

/** By project. Worktrees are added and removed one at a time, as git reads them all for either. */
export const checkouts = new KeyedMutex();

export async function projectAt(git: Git, branches: BranchStore): Promise<Project> {
  const tree = workingTreeOf(git.dir);
  // With `-C`, a workspace may be a folder inside its checkout.
  const top = bareRepositoryOf(tree) ?? checkoutAround(tree)?.root ?? tree;
  const project = { dir: git.dir, git: git.in(top), branches };
  await branches.importFrom(project.dir, project.git);
  return project;
}

export async function checkBranchable(
  git: Git,
  needs = 'a worktree needs',
  remedy = 'commit first, or do without',
): Promise<void> {
  if (await git.ask('rev-parse', '--verify', '--quiet', 'HEAD')) return;
  throw new CsError('failed', `${needs} a git checkout with a commit, and ${git.dir} is not in one; ${remedy}`);
}

export async function deleteBranch(branch: string, { dir, git, branches }: Project): Promise<void> {
  await git.run('branch', '--delete', '--force', branch);
  branches.forget(dir, [branch]);
}

/** A branch's name, or a commit where none is checked out. */
export async function checkedOutIn(tree: Git): Promise<string> {
  const ref = await tree.ask('symbolic-ref', '--quiet', 'HEAD');
  return ref?.replace('refs/heads/', '') ?? tree.run('rev-parse', 'HEAD');
}

export async function checkPrefixIsFree(git: Git): Promise<void> {
  if (await git.commitOf('refs/heads/cs'))
    throw new CsError('failed', 'git allows no branch under cs/ beside your branch "cs"; rename that');
}
