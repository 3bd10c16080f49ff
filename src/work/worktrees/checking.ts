// Runs a check on exactly a worktree's commit, and takes away what the check wrote.
import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { changesIn } from '../../base/git/status.js';
import { hasNoFiles } from '../../base/system/files.js';
import { isRemade } from './set-up.js';
import { ASIDE, type TaskWorktree } from './task-worktree.js';
import { treeOfFiles, writeFiles } from './trees.js';

function move(from: string, to: string): void {
  mkdirSync(dirname(to), { recursive: true });
  renameSync(resolve(from), resolve(to));
}

const asideOf = ({ folder }: TaskWorktree, file: string) => join(folder, ASIDE, file);

/** Sets aside what the agent made and no commit has: ignored files, and empty folders other than `cwd`. Returns their names. */
export async function beginCheck(worktree: TaskWorktree, cwd: string): Promise<string[]> {
  const { git, path, baseline } = worktree;
  const [head, tree, { ignored }, own, folders] = await Promise.all([
    git.run('rev-parse', 'HEAD'),
    treeOfFiles(git),
    changesIn(git),
    worktree.ownIgnored(),
    worktree.untrackedFolders(),
  ]);
  const empty = folders.filter(
    (dir) =>
      !baseline.emptyFolders?.includes(dir) && !`${cwd}/`.startsWith(join(path, dir)) && hasNoFiles(join(path, dir)),
  );
  // With no record of set-up, nothing says which of them are the agent's.
  const aside = baseline.setUpAt
    ? [...own, ...empty.filter((dir) => !ignored.some((entry) => entry.startsWith(dir)))]
    : [];
  const untouched = Object.keys(baseline.ignored).filter((file) => !own.includes(file));
  worktree.remember({ beforeCheck: { head, tree, ignored, aside, untouched } });
  for (const file of aside) move(join(path, file), asideOf(worktree, file));
  return aside;
}

/** Puts the files back as `beginCheck` found them. Does nothing when no check was begun. */
export async function endCheck(worktree: TaskWorktree): Promise<void> {
  const { git, path, baseline } = worktree;
  if (!baseline.beforeCheck) return;
  const { head, tree, ignored, aside, untouched } = baseline.beforeCheck;
  const remove = (file: string) => rm(join(path, file), { recursive: true, force: true });
  const others = await git.list('ls-files', '-z', '--others', '--exclude-standard');
  const ofSetUp = new Set(baseline.setUp.map((change) => `${change.path}/`));
  for (const repository of others.filter((file) => file.endsWith('/') && !ofSetUp.has(file))) await remove(repository);
  await writeFiles(git, tree);
  // A check may commit, too.
  if ((await git.commitOf('HEAD')) !== head) await worktree.attach(head);
  const wasThere = (file: string) => ignored.some((entry) => entry.startsWith(file) || file.startsWith(entry));
  for (const file of (await changesIn(git)).ignored)
    if (!wasThere(file) && !isRemade(join(path, file))) await remove(file);
  for (const file of aside.filter((one) => existsSync(asideOf(worktree, one)))) {
    await remove(file);
    move(asideOf(worktree, file), join(path, file));
  }
  worktree.remember({ beforeCheck: undefined, ignored: { ...baseline.ignored, ...worktree.stampsOf(untouched) } });
}
