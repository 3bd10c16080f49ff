// All worktrees share one stash, so an agent's `git stash pop` can take an entry that someone else has just made.
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { listDir, modifiedAt } from '../../base/system/files.js';
import { hasChange } from './merging.js';
import type { StashEntry, TaskWorktree } from './task-worktree.js';
import { changesBetween, treeOfFiles } from './trees.js';

/** Tools such as lint-staged give an entry a subject of their own, but its commit's still names the branch. */
const LOG = ['log', '--no-show-signature', '--format=%H %gs%x00%s'];

function entriesIn(log = ''): StashEntry[] {
  return [...log.matchAll(/^(\w+) (.*)\0(.*)/gm)].map(([, commit = '', given, own = '']) => ({
    commit,
    subject: given || own,
    on: own.match(/^(?:WIP on|On) (.+?):/)?.[1] ?? '',
  }));
}

/** Newest first. */
export const stashOf = async (git: Git): Promise<StashEntry[]> =>
  entriesIn(await git.ask(...LOG, '--walk-reflogs', 'refs/stash', '--'));

export const storeInStash = (git: Git, { commit, subject }: StashEntry): Promise<string> =>
  git.run('stash', 'store', '--quiet', `--message=${subject}`, commit);

/** The entries made anywhere since its set-up. git keeps no log of popped ones, but their commits stay as loose objects. */
export async function stashedMeanwhile({ git, gitDir, baseline }: TaskWorktree): Promise<StashEntry[]> {
  if (!gitDir || !baseline.setUpAt) return [];
  const isNew = (...path: string[]) => modifiedAt(join(gitDir, '../..', ...path)) >= baseline.setUpAt;
  if (!isNew('logs/refs') && !isNew('logs/refs/stash')) return [];
  const newIn = (dir: string) => listDir(join(gitDir, '../..', dir)).filter((name) => isNew(dir, name));
  const objects = newIn('objects').flatMap((dir) => newIn(`objects/${dir}`).map((name) => `${dir}${name}\n`));
  const types = await git.feed(objects.join(''), 'cat-file', '--batch-check=%(objectname) %(objecttype)');
  const commits = types.match(/^\w+(?= commit$)/gm);
  if (!commits) return [];
  return entriesIn(await git.feed(`${commits.join('\n')}\n`, ...LOG, '--no-walk', '--stdin')).filter(({ on }) => on);
}

async function holds(git: Git, tree: string, entry: string): Promise<boolean> {
  if (!(await hasChange(git, tree, `${entry}^`, entry))) return false;
  const untracked = await git.commitOf(`${entry}^3`);
  return !untracked || hasChange(git, tree, await git.run('mktree'), untracked);
}

/** The tree of the newest commit that the worktree has in common with the main checkout. */
export async function sharedTree({ git, project }: TaskWorktree): Promise<string | undefined> {
  const common = await git.ask('merge-base', 'HEAD', await project.git.run('rev-parse', 'HEAD'));
  return common && git.run('rev-parse', `${common}^{tree}`);
}

/** Undefined if the files cannot be read as a tree, which is reported to the agent elsewhere. */
const filesOf = ({ git, gitDir }: TaskWorktree) => gitDir && treeOfFiles(git).catch(() => undefined);

/** Those of `entries` whose whole change is in the worktree's files, and did not come with the main checkout's commits. */
export async function foundInFiles(worktree: TaskWorktree, entries: StashEntry[]): Promise<StashEntry[]> {
  const { git } = worktree;
  const files = entries.length > 0 && (await filesOf(worktree));
  const shared = files && (await sharedTree(worktree));
  if (!files || !shared) return [];
  const found: StashEntry[] = [];
  for (const entry of entries)
    if ((await holds(git, files, entry.commit)) && !(await holds(git, shared, entry.commit))) found.push(entry);
  return found;
}

/** Those of `entries` whose files are all as they were before the change. One that was popped and worked on is not. */
export async function missingFromFiles(worktree: TaskWorktree, entries: StashEntry[]): Promise<StashEntry[]> {
  const { git } = worktree;
  const files = entries.length > 0 && (await filesOf(worktree));
  if (!files) return [];
  const missing: StashEntry[] = [];
  for (const entry of entries) {
    const changedTo = async (tree: string) =>
      (await changesBetween(git, `${entry.commit}^`, tree)).map(({ path }) => path);
    const stashed = [...(await changedTo(entry.commit)), ...(await untrackedIn(git, entry.commit))];
    const now = new Set(await changedTo(files));
    if (stashed.length > 0 && !stashed.some((path) => now.has(path))) missing.push(entry);
  }
  return missing;
}

export const untrackedIn = async (git: Git, entry: string): Promise<string[]> =>
  (await git.ask('ls-tree', '-r', '-z', '--name-only', `${entry}^3`))?.split('\0').filter(Boolean) ?? [];
