// Looks at what was committed: that there is something, and that it has not weakened the tests.
import { oneLine } from '../../../protocol/text.js';
import { startOfWork } from '../../worktrees/gathering.js';
import { sendBackFlagged } from '../flags/grave.js';
import { flagsOfTests } from '../flags/tests.js';
import { failure, PASS, type Stage } from '../job.js';

const QUOTED_CHARACTERS = 300;

function endOf(reply: string): string {
  const letters = [...oneLine(reply.trim().slice(-4 * QUOTED_CHARACTERS))];
  return (letters.length > QUOTED_CHARACTERS ? '…' : '') + letters.slice(-QUOTED_CHARACTERS).join('');
}

export const inspect: Stage = {
  name: 'inspect',
  appliesTo: (task) => !!task.branch,

  async run(job) {
    const { task, services } = job;
    const worktree = await job.worktree();
    const { git } = worktree;
    const commit = task.work?.commit ?? 'HEAD';
    const start = await startOfWork(git, await job.base(worktree), task.branch?.ref);
    const [before, after] = (await git.run('rev-parse', `${start}^{tree}`, `${commit}^{tree}`)).split('\n');
    if (before === after) {
      if (task.form || task.accepted?.includes('no-change')) return PASS;
      return failure('no-change', `it said: ${endOf(services.tasks.reply(task) ?? '') || 'nothing'}`);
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
