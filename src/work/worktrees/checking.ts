// Runs a check on exactly a worktree's commit, and takes away what the check wrote.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { changesIn } from '../../base/git/status.js';
import { isRemade } from './set-up.js';
import type { TaskWorktree } from './task-worktree.js';
import { treeOfFiles, writeFiles } from './trees.js';

function move(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  renameSync(from, to);
}

const asideOf = ({ folder }: TaskWorktree, file: string) => join(folder, 'aside', file);

/** Sets aside the ignored files that the agent made, as no commit has them. Returns their names. */
export async function beginCheck(worktree: TaskWorktree): Promise<string[]> {
  const { git, path, baseline } = worktree;
  const [tree, { ignored }, own] = await Promise.all([treeOfFiles(git), changesIn(git), worktree.ownIgnored()]);
  // With no record of set-up, nothing says which of them are the agent's.
  const aside = baseline.setUpAt ? own.filter((file) => !(file in baseline.ignored)) : [];
  const untouched = Object.keys(baseline.ignored).filter((file) => !own.includes(file));
  worktree.remember({ beforeCheck: { tree, ignored, aside, untouched } });
  for (const file of aside) move(join(path, file), asideOf(worktree, file));
  return aside;
}

/** Puts the files back as `beginCheck` found them. Does nothing when no check was begun. */
export async function endCheck(worktree: TaskWorktree): Promise<void> {
  const { git, path, baseline } = worktree;
  if (!baseline.beforeCheck) return;
  const { tree, ignored, aside, untouched } = baseline.beforeCheck;
  const remove = (file: string) => rm(join(path, file), { recursive: true, force: true });
  const others = await git.list('ls-files', '-z', '--others', '--exclude-standard');
  const ofSetUp = new Set(baseline.setUp.map((change) => `${change.path}/`));
  for (const repository of others.filter((file) => file.endsWith('/') && !ofSetUp.has(file))) await remove(repository);
  await writeFiles(git, tree);
  const wasThere = (file: string) => ignored.some((entry) => entry.startsWith(file) || file.startsWith(entry));
  for (const file of (await changesIn(git)).ignored)
    if (!wasThere(file) && !isRemade(join(path, file))) await remove(file);
  for (const file of aside.filter((one) => existsSync(asideOf(worktree, one)))) {
    await remove(file);
    move(asideOf(worktree, file), join(path, file));
  }
  worktree.remember({ beforeCheck: undefined, ignored: { ...baseline.ignored, ...worktree.stampsOf(untouched) } });
}
