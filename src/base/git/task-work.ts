// Moving a worktree on to a task's branch and off it again, with nothing lost on the way.
import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { oneLine } from '../../protocol/text.js';
import { pause } from '../system/async.js';
import { runBounded } from '../system/bounded-run.js';
import { modifiedAt } from '../system/files.js';
import type { Git } from './git.js';
import { withIdentity } from './merging.js';
import { changesIn } from './status.js';

const LONGEST_HOOK_MS = 10 * 60_000;
/** A lock that has not changed for this long was left by a git that was killed. */
const STALE_LOCK_MS = 10_000;
const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null'];

/** A branch's name, or a commit where none is checked out. */
export async function checkedOutIn(tree: Git): Promise<string> {
  const ref = await tree.ask('symbolic-ref', '--quiet', 'HEAD');
  return ref?.replace('refs/heads/', '') ?? tree.run('rev-parse', 'HEAD');
}

async function outlastLocks(tree: Git, branch: string): Promise<void> {
  const asked = ['index', 'HEAD', `refs/heads/${branch}`].flatMap((name) => ['--git-path', `${name}.lock`]);
  for (const lock of (await tree.run('rev-parse', ...asked)).split('\n').map((path) => resolve(tree.dir, path))) {
    while (existsSync(lock) && Math.abs(Date.now() - modifiedAt(lock)) < STALE_LOCK_MS) await pause(100);
    if (existsSync(lock) && Math.abs(Date.now() - modifiedAt(lock)) >= STALE_LOCK_MS) rmSync(lock, { force: true });
  }
}

/**
 * What only the branch that is left ignores, such as its `node_modules`, would make the worktree dirty for every
 * later task. It is moved to a folder beside the worktrees, which is returned.
 */
export async function switchTo(tree: Git, target: string): Promise<string | undefined> {
  await outlastLocks(tree, target);
  const { ignored } = await changesIn(tree);
  await tree.run(...NO_HOOKS, 'checkout', '--quiet', '--no-overwrite-ignore', target, '--');
  if (ignored.length === 0) return undefined;
  const { stdout } = await tree.start(['check-ignore', '-z', '--stdin'], ignored.join('\0'));
  const still = new Set(stdout.split('\0'));
  const strays = ignored.filter((file) => !still.has(file) && existsSync(join(tree.dir, file)));
  const aside = join(dirname(tree.dir), '.aside', `${basename(tree.dir)}-${Date.now()}`);
  for (const file of strays) {
    // The branch that it is now on may have files of its own in that folder.
    if (await tree.run('--literal-pathspecs', 'ls-files', '--', file)) continue;
    mkdirSync(dirname(join(aside, file)), { recursive: true });
    renameSync(join(tree.dir, file), join(aside, file));
  }
  return existsSync(aside) ? aside : undefined;
}

/** An agent may have gone on to a branch of its own, or to none. Its files are the work, wherever it stands. */
async function returnTo(tree: Git, branch: string): Promise<void> {
  if ((await checkedOutIn(tree)) === branch) return;
  const ref = `refs/heads/${branch}`;
  await tree.ask('rebase', '--quit');
  if (!(await tree.commitOf(ref)) || (await tree.isAncestor(ref, 'HEAD'))) await tree.run('update-ref', ref, 'HEAD');
  await tree.run('symbolic-ref', 'HEAD', ref);
}

/** Commits all that is there. If a hook or the signing refuses, it is committed without them, and their words are returned. */
export async function commitWork(tree: Git, branch: string, message: string): Promise<string | undefined> {
  await outlastLocks(tree, branch);
  await returnTo(tree, branch);
  await tree.run('add', '--all');
  const isMerging = await tree.commitOf('MERGE_HEAD');
  if (!isMerging && (await tree.ask('diff-index', '--cached', '--quiet', 'HEAD', '--')) !== undefined) return undefined;

  const git = await withIdentity(tree);
  const commit = ['commit', '--quiet', '--cleanup=whitespace', `--message=${message}`];
  const bounds = { cwd: git.dir, env: git.env, timeoutMs: LONGEST_HOOK_MS };
  const { exitCode, output } = await runBounded(['git', ...commit], bounds);
  await outlastLocks(tree, branch);
  // A hook may have changed files, whether or not it let the commit through.
  await tree.run('add', '--all');
  if (exitCode !== 0 || (await tree.ask('diff-index', '--cached', '--quiet', 'HEAD', '--')) === undefined)
    await git.run(...NO_HOOKS, ...commit, '--no-gpg-sign', '--allow-empty');
  return exitCode === 0 ? undefined : oneLine(output.slice(-500)) || `git commit exited ${exitCode}`;
}
