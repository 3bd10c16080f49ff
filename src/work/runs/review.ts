// Has another agent judge a task's change, in a new conversation and a worktree that is thrown away.

import type { Git } from '../../base/git/git.js';
import { named } from '../../base/git/status.js';
import { causeOf } from '../../client/receipts.js';
import type { Message } from '../../core/messages/message.js';
import { NO_VERDICT } from '../../protocol/runs.js';
import type { Flag } from '../../protocol/views.js';
import { failure, type Job, type Outcome, PASS } from '../tasks/job.js';
import { keepLateChanges } from '../tasks/stages/check.js';
import { endOfReply, type Task, timeLimitOf } from '../tasks/task.js';
import { inRound } from '../tasks/transitions.js';
import { beginCheck, endCheck } from '../worktrees/checking.js';
import type { ScratchWorktree } from '../worktrees/scratch.js';
import { ABSENT, changesBetween, treeOfFiles } from '../worktrees/trees.js';
import { freePortsBeside, markOfReview } from './agents.js';
import type { RunBranches } from './branch.js';
import { consult } from './consultation.js';
import { restoreInstructions } from './instructions.js';
import { type Lander, UNTIL_RELEASED } from './landing.js';
import type { Run, RunAgent } from './run.js';
import type { RunServices } from './services.js';
import { HOW_TO_END, reviewPrompt, type Verdict, verdictIn } from './verdict.js';

const LONGEST_DIFF = 40_000;
const LONGEST_REVIEW = 20_000;
/** For a reviewer that dies or breaks off, which it has by then done several times in each. */
const MOST_CONVERSATIONS = 2;

type Result = Verdict | { is: 'none'; cause: string };

async function flagsOfEdits(git: Git, given: string): Promise<Flag[]> {
  const changes = await changesBetween(git, given, await treeOfFiles(git));
  const edited = changes.flatMap(({ path, oldMode }) => (oldMode === ABSENT ? [] : path));
  const detail = `its reviewer approved after editing ${named(edited)}, and those edits were thrown away`;
  return edited.length > 0 ? [{ kind: 'outside', detail }] : [];
}

export class Reviewer {
  constructor(
    private readonly services: RunServices,
    private readonly branches: RunBranches,
    private readonly lander: Lander,
  ) {}

  async review(job: Job, run: Run): Promise<Outcome> {
    const { work, round, accepted, reviews = [] } = job.task;
    const { base = '', commit = '' } = work ?? {};
    const worktree = await job.worktree();
    const restoreFiles = async () => {
      if (worktree.baseline.beforeCheck) await keepLateChanges(job, worktree, 'its files changed during the review');
      await endCheck(worktree);
    };
    await restoreFiles();
    const tree = await worktree.project.git.run('rev-parse', `${commit}^{tree}`);
    if (!run.reviewer || accepted?.includes('review') || round.approved === tree || commit === base) return PASS;
    if (run.hold) return UNTIL_RELEASED;

    const env = { CS_BASE: base, CS_PORT: await freePortsBeside(this.services) };
    const scratch = await this.branches.scratchFor(run, markOfReview(job.task), env);
    let result: Result;
    try {
      const judged = await this.lander.judge(job, run, scratch, base, commit);
      if (judged.is !== 'pass') return judged;
      await restoreInstructions(scratch.worktree.git, base, commit);
      // A reviewer with no sandbox can reach the author's files, which are put back afterwards.
      await beginCheck(worktree, job.placeIn(worktree).cwd);
      const given = await treeOfFiles(scratch.worktree.git);
      result = await this.verdictOn(job, run, run.reviewer, scratch);
      // It may have approved only what it had mended itself.
      if (result.is === 'approve') job.addFlags(await flagsOfEdits(scratch.worktree.git, given).catch(() => []));
    } finally {
      await scratch.remove();
      await restoreFiles();
    }

    if (result.is === 'approve') return { ...PASS, updates: [(task) => inRound(task, { approved: tree })] };
    if (result.is === 'none') return failure('review', `${run.reviewer.name} ${NO_VERDICT}: ${result.cause}`);
    const asked = result.asked.slice(0, LONGEST_REVIEW);
    const updates = [{ reviews: [...reviews, asked] }, (task: Task) => inRound(task, { wasReviewed: true })];
    const detail = `${run.reviewer.name} ${round.wasReviewed ? 'still asks' : 'asks'} for changes`;
    if (round.wasReviewed) return { ...failure('review', detail), updates };
    const says = `A reviewer asks for these changes to your work:\n\n${asked}`;
    return { is: 'send-back', reason: 'review', detail, says, isFree: true, updates };
  }

  /** The task's time limit bounds it. Waiting for a usage limit, a login or a person does not count. */
  private async verdictOn(job: Job, run: Run, agent: RunAgent, scratch: ScratchWorktree): Promise<Result> {
    const { task, signal } = job;
    const { clock, ledger, prompts } = this.services;
    const { base = '', commit = '' } = task.work ?? {};
    // Not in the scratch worktree, where the change's own .gitattributes could hide it.
    const diff = await scratch.worktree.project.git.firstOf(
      ['diff-tree', '-r', '--stat', '--patch', '--find-renames', base, commit],
      LONGEST_DIFF,
    );
    const text = prompts.textWithQuestions(task);
    const prompt = reviewPrompt(text, diff, base, task.round.wasReviewed ? task.reviews?.at(-1) : undefined);
    const material = `${text}\n${diff.text}\n${diff.text.replace(/^[-+ ]/gm, '')}`;
    let [spentMs, lookedAt] = [0, clock.now()];

    for (let failures = 0; ; ) {
      const { message, reply, verdict } = await consult(
        { run, agent, purpose: 'review', scratch, signal },
        this.services,
        async ({ tab, ask }) => {
          const isLate = () => {
            const waits = tab.limited || tab.signedOut || tab.status.state === 'blocked' || !tab.live;
            [spentMs, lookedAt] = [spentMs + (waits ? 0 : clock.now() - lookedAt), clock.now()];
            return spentMs > timeLimitOf(task);
          };
          const read = (message: Message) => {
            const reply = message.phase.is === 'answered' ? (ledger.store.reply(message.id) ?? '') : undefined;
            return { message, reply, verdict: verdictIn(reply ?? '', material) };
          };
          const first = read(await ask(prompt, isLate));
          if (first.verdict || first.reply === undefined) return first;
          return read(
            await ask(
              `Your reply did not plainly end with your own verdict. Give the review again, quoting nothing. ${HOW_TO_END}`,
              isLate,
            ),
          );
        },
      );
      const reason = 'reason' in message.phase ? message.phase.reason : undefined;
      if (verdict) return verdict;
      if (reply !== undefined) return { is: 'none', cause: `it said: ${endOfReply(reply)}` };
      if (spentMs > timeLimitOf(task)) return { is: 'none', cause: causeOf('time-limit') };
      if (reason !== 'api-error' && ++failures >= MOST_CONVERSATIONS)
        return { is: 'none', cause: reason ? causeOf(reason) : 'its message was cancelled' };
    }
  }
}
