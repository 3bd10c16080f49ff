// Removes a worktree only when nothing would be lost with it.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { isMadeByCs } from '../../base/git/layout.js';
import { changesIn } from '../../base/git/status.js';
import { listDir } from '../../base/system/files.js';
import { toWireError } from '../../protocol/errors.js';
import { hasWorkOf } from './merging.js';
import { deleteBranch, type Project } from './project.js';
import { irreplaceable } from './set-up.js';
import type { Worktree } from './tab-worktree.js';

const linesOf = (text: string) => text.split('\n').filter(Boolean);

/** Where a commit counts as merged: what people have checked out, and the branch that this one started from. */
async function mergeTargets(branch: string, { dir, git, branches }: Project): Promise<string[]> {
  const listed = (await git.run('worktree', 'list', '--porcelain')).split('\n\n');
  const heads = listed.flatMap((entry) => {
    const [, tree = '', head] = entry.match(/^worktree (.*)\nHEAD (\w+)/) ?? [];
    return head && !isMadeByCs(tree) && !/^prunable/m.test(entry) ? head : [];
  });
  return ['main-worktree/HEAD', ...heads, ...[branches.get(dir, branch)?.source ?? []].flat()];
}

async function unmerged(branch: string, project: Project, ...heads: string[]): Promise<string | undefined> {
  const { dir, git } = project;
  const homes = await mergeTargets(branch, project);
  for (const tip of [`refs/heads/${branch}`, ...heads]) {
    const found = await git.run('rev-list', '--max-count=1', '--ignore-missing', tip, '--not', ...homes);
    if (found && !(await hasWorkOf(git, 'HEAD', found))) return `it has commits that are not merged into ${dir}`;
  }
  return undefined;
}

/** The repositories under a git folder's `modules`, also of submodules that are no longer checked out. */
function repositoriesIn(dir: string): string[] {
  if (existsSync(join(dir, 'HEAD'))) return [dir, ...repositoriesIn(join(dir, 'modules'))];
  return listDir(dir).flatMap((name) => repositoriesIn(join(dir, name)));
}

interface Submodules {
  trees: string[];
  /** A worktree has its own clone of each, which goes with it. */
  repositories: string[];
}

async function submodulesOf(inside: Git): Promise<Submodules> {
  const each = async (command: string) =>
    existsSync(join(inside.dir, '.gitmodules'))
      ? linesOf(await inside.run('submodule', 'foreach', '--quiet', '--recursive', command))
      : [];
  const kept = repositoriesIn(join(await inside.run('rev-parse', '--absolute-git-dir'), 'modules'));
  const repositories = new Set([...kept, ...(await each('git rev-parse --absolute-git-dir'))]);
  return { trees: await each('pwd'), repositories: [...repositories] };
}

/** Undefined unless its submodules have something that would go with the worktree. */
export async function workInSubmodules(inside: Git, submodules?: Submodules): Promise<string | undefined> {
  const { trees, repositories } = submodules ?? (await submodulesOf(inside));
  for (const tree of trees) {
    const { tracked, untracked, ignored } = await changesIn(inside.in(tree));
    if (tracked.length + untracked.length > 0) return 'it has uncommitted changes';
    const [precious] = await irreplaceable(ignored, inside.in(tree));
    if (precious) return `it has ignored files, such as ${precious}`;
  }
  for (const repository of repositories) {
    const places = [`--git-dir=${repository}`, `--work-tree=${inside.dir}`];
    if (await inside.run(...places, 'rev-list', '--max-count=1', '--all', '--not', '--remotes'))
      return `its clone of a submodule, ${repository}, has commits that are not pushed`;
  }
  return undefined;
}

async function workIn({ path, branch }: Worktree, project: Project, submodules: Submodules) {
  const inside = project.git.in(path);
  const { tracked, untracked, ignored } = await changesIn(inside);
  if (tracked.length + untracked.length > 0) return 'it has uncommitted changes';
  const [precious] = await irreplaceable(ignored, inside);
  return (
    (await unmerged(branch, project, await inside.run('rev-parse', 'HEAD'))) ??
    (await workInSubmodules(inside, submodules)) ??
    (precious && `it has ignored files, such as ${precious}`)
  );
}

/** Removes a worktree and its branch unless they hold work. Returns why they were kept; any doubt keeps them. */
export async function removeIfEmpty(worktree: Worktree, project: Project): Promise<string | undefined> {
  const { path, branch } = worktree;
  const { git } = project;
  try {
    const submodules = existsSync(path) ? await submodulesOf(git.in(path)) : undefined;
    const work = submodules && (await workIn(worktree, project, submodules));
    if (work) return work;
    // Without --force git checks again for new changes, but it refuses any worktree that has submodules.
    await git.run('worktree', 'remove', ...(submodules?.repositories.length ? ['--force'] : []), path);
    if (!project.branches.get(project.dir, branch)) return undefined;
    const commits = await unmerged(branch, project);
    if (!commits) await deleteBranch(branch, project);
    return commits;
  } catch (error) {
    return toWireError(error).message;
  }
}
