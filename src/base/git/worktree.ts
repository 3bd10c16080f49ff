import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { Git } from './git.js';

/** Inside the main checkout, so that whatever trusts or allows that directory covers these too. */
export const WORKTREES_DIR = '.cs-worktrees';
const BRANCH_PREFIX = 'cs/';
/** A key of the branch's git config: the tab that it was made for. */
const OWNER_KEY = 'cstab';

export interface Worktree {
  path: string;
  branch: string;
}

/** What is left of a tab's name that is safe in a file's name and a branch's. */
export function slugOf(name: string): string {
  const words = name.match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ['tab'];
  return [...words.join('-')].slice(0, 48).join('');
}

export async function checkBranchable(git: Git): Promise<void> {
  if (await git.ask('rev-parse', '--verify', '--quiet', 'HEAD')) return;
  throw new CsError(
    'failed',
    `a worktree needs a git checkout with a commit, and ${git.dir} is not in one; commit first, or do without`,
  );
}

/** The first place that is free or was this name's before, so that a tab which comes back finds its work. */
async function placeFor(name: string, main: Git, occupied: string[]): Promise<Worktree & { isNew: boolean }> {
  for (let count = 1; ; count++) {
    const slug = count === 1 ? slugOf(name) : `${slugOf(name)}-${count}`;
    const place = { path: join(main.dir, WORKTREES_DIR, slug), branch: BRANCH_PREFIX + slug };
    if (occupied.includes(place.path)) continue;
    const isNew = !(await main.ask('rev-parse', '--verify', '--quiet', `refs/heads/${place.branch}`));
    if (isNew ? !existsSync(place.path) : (await ownerOf(place.branch, main)) === name) return { ...place, isNew };
  }
}

const ownerOf = (branch: string, git: Git) => git.ask('config', '--local', `branch.${branch}.${OWNER_KEY}`);

/** A new branch starts at the HEAD of `source`. `occupied` are the worktrees of other tabs. */
export async function makeWorktree(name: string, source: Git, main: Git, occupied: string[]): Promise<Worktree> {
  const { path, branch, isNew } = await placeFor(name, main, occupied);
  mkdirSync(join(main.dir, WORKTREES_DIR), { recursive: true });
  writeFileSync(join(main.dir, WORKTREES_DIR, '.gitignore'), '*\n');
  if (isNew) {
    await source.run('branch', '--no-track', branch, 'HEAD');
    await main.run('config', '--local', `branch.${branch}.${OWNER_KEY}`, name);
  }
  if (!existsSync(join(path, '.git'))) {
    // git still lists a worktree whose folder someone deleted.
    if (!existsSync(path)) await main.ask('worktree', 'remove', path);
    await main.run('worktree', 'add', '--quiet', path, branch);
  }
  return { path, branch };
}

async function workIn({ path, branch }: Worktree, main: Git): Promise<string | undefined> {
  const inside = main.in(path);
  // Spelt out, because the user's git config can hide each of these.
  const everything = ['--untracked-files=normal', '--ignored', '--ignore-submodules=none'];
  const changes = (await inside.run('status', '--porcelain', ...everything)).split('\n').filter(Boolean);
  if (changes.some((line) => !line.startsWith('!!'))) return 'it has uncommitted changes';
  const head = await inside.run('rev-parse', 'HEAD');
  if (await main.run('rev-list', '--max-count=1', '--ignore-missing', head, `refs/heads/${branch}`, '--not', 'HEAD'))
    return `it has commits that are not merged into ${main.dir}`;
  return changes[0] && `it has ignored files, such as ${changes[0].slice(3)}`;
}

/** Removes a worktree and its branch unless they hold work. Returns why they were kept; any doubt keeps them. */
export async function removeIfEmpty(worktree: Worktree, main: Git): Promise<string | undefined> {
  try {
    const work = existsSync(worktree.path) ? await workIn(worktree, main) : undefined;
    if (work) return work;
    // Neither is forced, so git looks once more for what came in between.
    await main.run('worktree', 'remove', worktree.path);
    if (await ownerOf(worktree.branch, main)) await main.run('branch', '--delete', worktree.branch);
    return undefined;
  } catch (error) {
    return toWireError(error).message;
  }
}
