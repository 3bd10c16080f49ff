// Looks at what was committed: that there is something, and that it has not weakened the tests.
import type { Git } from '../../../base/git/git.js';
import { oneLine } from '../../../protocol/text.js';
import { startOfWork } from '../../worktrees/gathering.js';
import { mergeTrees } from '../../worktrees/merging.js';
import { sendBackFlagged } from '../flags/grave.js';
import { flagsOfTests } from '../flags/tests.js';
import { failure, PASS, type Stage } from '../job.js';
import type { Task } from '../task.js';
import { check } from './check.js';

const QUOTED_CHARACTERS = 300;

function endOf(reply: string): string {
  const letters = [...oneLine(reply.trim().slice(-4 * QUOTED_CHARACTERS))];
  return (letters.length > QUOTED_CHARACTERS ? '…' : '') + letters.slice(-QUOTED_CHARACTERS).join('');
}

/** Whether `commit` has no more than the agent was given: its start, work that had succeeded, or what others have pushed. */
async function isUnchanged(
  git: Git,
  { round, branch }: Task,
  { base, start, commit }: Record<'base' | 'start' | 'commit', string>,
): Promise<boolean> {
  const treeOf = (one: string) => git.run('rev-parse', `${one}^{tree}`);
  const now = await treeOf(commit);
  const isMergeOf = async (ours: string, theirs: string) => (await mergeTrees(git, ours, theirs)).tree === now;
  const earlier = round.changesFrom && (await git.commitOf(round.changesFrom));
  // The base may have moved since, by a retry or as that work was merged.
  if (earlier && (await isMergeOf(base, earlier))) return true;
  if (earlier && (await git.isAncestor(earlier, commit))) return false;
  if (now === (await treeOf(start))) return true;
  const source = branch?.ref?.replace('refs/heads/', '');
  const pulled = source && (await git.ask('merge-base', `${source}@{upstream}`, commit));
  return !!pulled && isMergeOf(start, pulled);
}

export const inspect: Stage = {
  name: 'inspect',
  appliesTo: (task) => !!task.branch,

  async run(job) {
    const { task, services } = job;
    const worktree = await job.worktree();
    const { git } = worktree;
    const commit = task.work?.commit ?? 'HEAD';
    const base = await job.base(worktree);
    const start = await startOfWork(git, base, task.branch?.ref);
    if (
      !task.form &&
      !task.accepted?.includes('no-change') &&
      (await isUnchanged(git, task, { base, start, commit }))
    ) {
      const detail = `it said: ${endOf(services.tasks.reply(task) ?? '') || 'nothing'}`;
      // An agent that was cut short may not know that its work is missing, and a check that fails can tell it.
      const checked = task.round.wasCutShort ? await check.run(job) : PASS;
      return checked.is === 'send-back' ? { ...checked, reason: 'no-change', detail } : failure('no-change', detail);
    }
    const directory = task.work?.directory ?? '';
    job.addFlags(
      await flagsOfTests(git, start, commit, {
        text: services.prompts.textOf(task),
        check: task.check?.command,
        directory,
      }),
    );
    return sendBackFlagged(job.task) ?? PASS;
  },
};
