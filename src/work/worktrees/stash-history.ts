// All worktrees share one stash, so an agent's `git stash pop` can take an entry that someone else has just made.
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { listDir, modifiedAt } from '../../base/system/files.js';
import { hasChange } from './merging.js';
import type { StashEntry, TaskWorktree } from './task-worktree.js';
import { treeOfFiles } from './trees.js';

/** The branch that a stash entry was made on. */
export const stashedOn = (subject: string): string => subject.match(/^(?:WIP on|On) (.+?):/)?.[1] ?? '';

const entriesIn = (lines = ''): StashEntry[] =>
  [...lines.matchAll(/^(\w+) (.*)/gm)].map(([, commit = '', subject = '']) => ({ commit, subject }));

export const stashOf = async (git: Git): Promise<StashEntry[]> =>
  entriesIn(await git.ask('log', '--walk-reflogs', '--no-show-signature', '--format=%H %gs', 'refs/stash', '--'));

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
  const log = ['log', '--no-walk', '--stdin', '--no-show-signature', '--format=%H %s'];
  return entriesIn(await git.feed(`${commits.join('\n')}\n`, ...log)).filter(({ subject }) => stashedOn(subject));
}

async function holds(git: Git, tree: string, entry: string): Promise<boolean> {
  if (!(await hasChange(git, tree, `${entry}^`, entry))) return false;
  const untracked = await git.commitOf(`${entry}^3`);
  return !untracked || hasChange(git, tree, await git.run('mktree'), untracked);
}

/** Those of `entries` whose whole change is in the worktree's files, and did not come with the main checkout's commits. */
export async function foundInFiles({ git, project }: TaskWorktree, entries: StashEntry[]): Promise<StashEntry[]> {
  const files = entries.length > 0 && (await treeOfFiles(git).catch(() => undefined));
  const common = files && (await git.ask('merge-base', 'HEAD', await project.git.run('rev-parse', 'HEAD')));
  if (!files || !common) return [];
  const commonTree = await git.run('rev-parse', `${common}^{tree}`);
  const found: StashEntry[] = [];
  for (const entry of entries)
    if ((await holds(git, files, entry.commit)) && !(await holds(git, commonTree, entry.commit))) found.push(entry);
  return found;
}
