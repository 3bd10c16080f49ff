// The flags for work that takes out what other tasks of its run have landed.
import { basename } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { named } from '../../base/git/status.js';
import type { Flag } from '../../protocol/views.js';
import type { Job } from '../tasks/job.js';
import { timedCheck } from '../tasks/task.js';
import type { ScratchWorktree } from '../worktrees/scratch.js';
import { type Change, changesBetween } from '../worktrees/trees.js';
import type { Run } from './run.js';

/** For the files that other tasks have changed, and that this one puts back as they were before the run. */
export async function flagsOfUndoing({ task, services }: Job, run: Run, git: Git, changes: Change[]): Promise<Flag[]> {
  // A reply may have asked it to undo its own.
  if (!run.base || !run.head || run.landings.some((one) => one.task === task.id)) return [];
  const original = new Map((await changesBetween(git, run.base, run.head)).map(({ path, oldBlob }) => [path, oldBlob]));
  const text = services.prompts.textOf(task);
  const undone = changes.filter(
    ({ path, blob, oldBlob }) => blob !== oldBlob && original.get(path) === blob && !text.includes(basename(path)),
  );
  const kept = new Set(changes.map(({ blob }) => blob));
  // A file that was moved is still there.
  const files = undone.filter(({ oldBlob }) => !kept.has(oldBlob)).map(({ path }) => path);
  return files.length > 0
    ? [{ kind: 'undoes', detail: `it takes out what another task has landed in ${named(files)}` }]
    : [];
}

/**
 * For each landed task whose own check passes on `head`, and fails on the commit that `scratch` has. Only those that
 * changed one of the same files are tried, so that a landing costs no more in a long run.
 */
export async function flagsOfBrokenChecks(
  { task, services, signal }: Job,
  run: Run,
  scratch: ScratchWorktree,
  head: string,
  changes: Change[],
): Promise<Flag[]> {
  const paths = new Set(changes.map(({ path }) => path));
  const keyOfCheck = new Map<string, string>();
  for (const { task: id, checkedFiles, isMerged } of run.landings)
    if (!isMerged && id !== task.id && checkedFiles?.some((file) => paths.has(file))) {
      const item = services.tasks.get(id)?.run;
      if (item?.check && item.check !== task.run?.check) keyOfCheck.set(item.check, item.key);
    }
  const fails = async (command: string) =>
    (await scratch.run(timedCheck(command, run.settings), signal)).exitCode !== 0;
  const failing: string[] = [];
  for (const command of keyOfCheck.keys()) if (await fails(command)) failing.push(command);
  if (failing.length > 0) await scratch.check(head, [], signal);
  const flags: Flag[] = [];
  for (const command of failing)
    if (!(await fails(command)))
      flags.push({
        kind: 'undoes',
        detail: `it breaks \`${command}\`, the check of ${keyOfCheck.get(command)}, which has landed`,
      });
  return flags;
}
