import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CsError } from '../../protocol/errors.js';
import type { Git } from './git.js';
import { bareRepositoryOf, WORKTREES_DIR, workingTreeOf } from './layout.js';
import { BRANCH_PREFIX, noteOf, writeNotes } from './notes.js';
import { markForSetUp } from './set-up.js';

export interface Worktree {
  path: string;
  branch: string;
}

/** What is left of a tab's name that is safe in a file's name and a branch's. */
export function slugOf(name: string): string {
  const words = name.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ['tab'];
  return [...words.join('-')].slice(0, 48).join('');
}

export async function checkBranchable(git: Git, needs = 'a worktree needs'): Promise<void> {
  if (await git.ask('rev-parse', '--verify', '--quiet', 'HEAD')) return;
  throw new CsError(
    'failed',
    `${needs} a git checkout with a commit, and ${git.dir} is not in one; commit first, or do without`,
  );
}

/** A repository, by the folder that holds its WORKTREES_DIR. */
export interface Project {
  dir: string;
  git: Git;
}

export function projectAt(git: Git): Project {
  const tree = workingTreeOf(git.dir);
  return { dir: git.dir, git: git.in(bareRepositoryOf(tree) ?? tree) };
}

/** The first place that is free or was this name's before, so that a tab which comes back finds its work. */
async function placeFor(
  name: string,
  { dir, git }: Project,
  occupied: string[],
): Promise<Worktree & { isNew: boolean }> {
  for (let count = 1; ; count++) {
    const slug = count === 1 ? slugOf(name) : `${slugOf(name)}-${count}`;
    // Format 1 made those of a bare repository inside it.
    const earlier = join(bareRepositoryOf(dir) ?? dir, WORKTREES_DIR, slug);
    const place = {
      path: existsSync(earlier) ? earlier : join(dir, WORKTREES_DIR, slug),
      branch: BRANCH_PREFIX + slug,
    };
    if (occupied.includes(place.path)) continue;
    const isNew = !(await git.ask('rev-parse', '--verify', '--quiet', `refs/heads/${place.branch}`));
    if (isNew ? !existsSync(place.path) : (await noteOf(place.branch, 'owner', git)) === name)
      return { ...place, isNew };
  }
}

/**
 * A new branch starts at the HEAD of `source`, and a kept one may be `behind` that by some commits.
 * `occupied` are the worktrees of other tabs.
 */
export async function makeWorktree(
  name: string,
  source: Git,
  project: Project,
  occupied: string[],
): Promise<Worktree & { behind: number }> {
  const { path, branch, isNew } = await placeFor(name, project, occupied);
  const { dir, git } = project;
  mkdirSync(join(dir, WORKTREES_DIR), { recursive: true });
  writeFileSync(join(dir, WORKTREES_DIR, '.gitignore'), '*\n');
  const start = await source.run('rev-parse', 'HEAD');
  if (isNew) {
    await git.run('branch', '--no-track', branch, start);
    await writeNotes(
      branch,
      { owner: name, source: await source.ask('symbolic-ref', '--quiet', 'HEAD'), fork: start },
      git,
    );
  }
  if (!existsSync(join(path, '.git'))) {
    // git still lists a worktree whose folder someone deleted.
    if (!existsSync(path)) await git.ask('worktree', 'remove', path);
    await git.run('worktree', 'add', '--quiet', path, branch);
    await markForSetUp(git.in(path));
  }
  const behind = isNew ? undefined : await git.in(path).ask('rev-list', '--count', `HEAD..${start}`);
  return { path, branch, behind: Number(behind ?? 0) };
}
