// Looks at what was committed: that there is something, and that it has not weakened the tests.
import type { Git } from '../../../base/git/git.js';
import { startOfWork } from '../../worktrees/gathering.js';
import { mergeTrees, withOthersWork } from '../../worktrees/merging.js';
import { flagsOfConflicts } from '../flags/conflicts.js';
import { sendBackFlagged } from '../flags/grave.js';
import { flagsOfTests } from '../flags/tests.js';
import { failure, PASS, type Stage } from '../job.js';
import { endOfReply, type Task } from '../task.js';
import { check } from './check.js';

/** Whether `commit` has no more than the agent was `given`, and the work that had succeeded before a reply. */
async function isUnchanged(git: Git, { round }: Task, given: string, commit: string): Promise<boolean> {
  const [before, now] = (await git.run('rev-parse', `${given}^{tree}`, `${commit}^{tree}`)).split('\n');
  const earlier = round.changesFrom && (await git.commitOf(round.changesFrom));
  if (earlier && (await mergeTrees(git, given, earlier)).tree === now) return true;
  // To undo the earlier work is a change, unless that was gone already.
  return now === before && !(earlier && (await git.isAncestor(earlier, commit)));
}

export const inspect: Stage = {
  name: 'inspect',
  appliesTo: (task) => !!task.branch,

  async run(job) {
    const { task, services } = job;
    const worktree = await job.worktree();
    const { git } = worktree;
    const commit = task.work?.commit ?? 'HEAD';
    const { source } = job;
    const start = await withOthersWork(git, await startOfWork(git, await job.base(worktree), source), commit, source);
    if (!task.form && !task.accepted?.includes('no-change') && (await isUnchanged(git, task, start, commit))) {
      const detail = `it said: ${endOfReply(services.tasks.reply(task))}`;
      // An agent that was cut short may not know that its work is missing, and a check that fails can tell it.
      const checked = task.round.wasCutShort ? await check.run(job) : PASS;
      return checked.is === 'send-back' ? { ...checked, reason: 'no-change', detail } : failure('no-change', detail);
    }
    job.addFlags(await flagsOfConflicts(git, task, start, commit));
    const directory = task.work?.directory ?? '';
    job.addFlags(
      await flagsOfTests(git, start, commit, {
        text: services.prompts.textOf(task),
        check: [task.check?.command, task.run?.check].filter(Boolean).join('\n'),
        directory,
      }),
    );
    return sendBackFlagged(job.task) ?? PASS;
  },
};
