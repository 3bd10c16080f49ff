// The flags for conflicts that were settled by keeping one side's file whole. That may be right, so they are not grave.
import type { Git } from '../../../base/git/git.js';
import { named } from '../../../base/git/status.js';
import type { Flag } from '../../../protocol/views.js';
import { changesBetween } from '../../worktrees/trees.js';
import type { Task } from '../task.js';

export async function flagsOfConflicts(git: Git, { round }: Task, base: string, commit: string): Promise<Flag[]> {
  const { files = [], before = '' } = round.conflicted ?? {};
  // No branch has that tree, so git may have collected it while the run was stopped.
  if (files.length === 0 || (await git.ask('cat-file', '-e', before)) === undefined) return [];
  const flagFor = async (kept: string, lost: string): Promise<Flag[]> => {
    const changed = new Set((await changesBetween(git, kept, commit)).map(({ path }) => path));
    const whole = files.filter((file) => !changed.has(file));
    return whole.length > 0
      ? [{ kind: 'one-sided', detail: `${lost} side of the conflict in ${named(whole)} was left out` }]
      : [];
  };
  return [...(await flagFor(before, "the other tasks'")), ...(await flagFor(base, 'its own'))];
}
