// Looks at what was committed: that there is something, and that it has not weakened the tests.
import { oneLine } from '../../../protocol/text.js';
import { startOfWork } from '../../worktrees/gathering.js';
import { sendBackFlagged } from '../flags/grave.js';
import { flagsOfTests } from '../flags/tests.js';
import { failure, PASS, type Stage } from '../job.js';
import { check } from './check.js';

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
    const trees = [start, task.round.changesFrom ?? start, commit].map((one) => `${one}^{tree}`);
    const [atStart, atReply, now] = (await git.run('rev-parse', ...trees)).split('\n');
    const isUnchanged = now === (task.round.changesFrom ? atReply : atStart);
    if (isUnchanged && !task.form && !task.accepted?.includes('no-change')) {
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
