// Puts a task's work on its run's branch as one commit, once exactly that commit has passed the check.

import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { changesIn, named } from '../../base/git/status.js';
import { unlessAborted } from '../../base/system/async.js';
import { freePortRange } from '../../base/system/ports.js';
import { sendBackFlagged } from '../tasks/flags/grave.js';
import { failure, type Job, type Outcome, PASS } from '../tasks/job.js';
import { endOfReply, type Task } from '../tasks/task.js';
import type { Update } from '../tasks/task-ledger.js';
import { inAttempt, inRound, inWork } from '../tasks/transitions.js';
import { applyChange, commitTree } from '../worktrees/merging.js';
import type { Checked, ScratchWorktree } from '../worktrees/scratch.js';
import { changesBetween, linesChangedBetween } from '../worktrees/trees.js';
import type { RunBranches } from './branch.js';
import { branchOfRun, checksOfRun, type Run } from './run.js';
import type { RunServices } from './services.js';
import { flagsOfBrokenChecks, flagsOfUndoing } from './undoing.js';

/** Losing a race to the branch is no fault of the task's, so these count as one try together. */
const MOST_CONFLICTS = 10;
/** The run's record is written at each landing, so it must stay small. */
const MOST_FILES_KEPT = 50;

/** While the run is held, a task waits in its pool. It is judged again when the run goes on. */
export const UNTIL_RELEASED: Outcome = {
  is: 'worker-fault',
  moves: true,
  updates: [(task) => inRound(task, { skipsTurn: true })],
};

export const nameOfFailed = ({ isSetUp, command }: Checked): string => `${isSetUp ? 'set-up' : 'check'} \`${command}\``;

export class Lander {
  constructor(
    private readonly services: RunServices,
    private readonly branches: RunBranches,
  ) {}

  async land(job: Job, run: Run): Promise<Outcome> {
    await this.branches.activate(run);
    return unlessAborted(
      job.signal,
      this.branches.locked(run, (now) => this.landNow(job, now)),
    );
  }

  /** Checks `commit`, which is the task's work on top of `base`. The scratch worktree is the caller's to remove. */
  async judge(job: Job, run: Run, scratch: ScratchWorktree, base: string, commit: string): Promise<Outcome> {
    const { task, signal } = job;
    const checks = checksOfRun(run, task.run?.check);
    const checked = await scratch.check(commit, checks, signal);
    const { exitCode, output, command } = checked;
    const updates = checks.length > 0 ? [{ checked: { exit_code: exitCode, output } }] : [];
    if (exitCode === 0) return { ...PASS, updates };
    const isOfRun = checked.isSetUp || command === run.settings.check;
    if (isOfRun && (await this.holdsIfRed(run, scratch, base, signal))) return UNTIL_RELEASED;
    const says = [
      `Your work was not taken: the ${nameOfFailed(checked)} exited ${exitCode} on it. Mend the cause.`,
      'It ran in a clean checkout of your work, which has none of your ignored files.',
      command.includes('CS_BASE') && `CS_BASE was ${base}.`,
      output && `The end of its output:\n${output}`,
    ];
    const detail = `the ${nameOfFailed(checked)} exited ${exitCode}`;
    return { is: 'send-back', reason: 'check', detail, says: says.filter(Boolean).join('\n\n'), updates };
  }

  /** Twice, so that one flaky test does not stop the night. */
  private async holdsIfRed(run: Run, scratch: ScratchWorktree, base: string, signal: AbortSignal): Promise<boolean> {
    if ((await scratch.check(base, checksOfRun(run), signal)).exitCode === 0) return false;
    const checked = await scratch.check(base, checksOfRun(run), signal);
    if (checked.exitCode === 0) return false;
    const cause = `the ${nameOfFailed(checked)} exits ${checked.exitCode} on ${branchOfRun(run)} without any task`;
    this.services.runStore.save(run, { hold: { cause, output: checked.output } });
    return true;
  }

  private async landNow(job: Job, before: Run): Promise<Outcome> {
    const { task, signal } = job;
    signal.throwIfAborted();
    const { base = '', commit: from = '' } = task.work ?? {};
    // Whatever it does after a reply is a change to what has landed.
    const landed: Update = (now) => inWork(now, { base: from });
    if (before.landings.some((one) => one.task === task.id && one.from === from)) return { ...PASS, updates: [landed] };
    if (before.hold) return UNTIL_RELEASED;
    const cause = await this.branches.obstacleToMoving(before);
    if (cause) return { is: 'worker-fault', cause };
    const run = await this.branches.publish(before);
    const { head = base } = run;
    const { git } = await this.branches.projectOf(run);

    const { tree, conflicts } =
      head === base ? { tree: from, conflicts: [] } : await applyChange(git, base, from, head);
    if (conflicts.length > 0) return this.onNewerBase(job, conflictIn(conflicts, task));
    const changes = await changesBetween(git, head, tree);
    if (changes.length === 0 && !task.accepted?.includes('no-change'))
      return failure(
        'no-change',
        `the branch has its change already; it said: ${endOfReply(job.services.tasks.reply(task))}`,
      );
    job.addFlags(await flagsOfUndoing(job, run, git, changes));
    const flagged = sendBackFlagged(job.task);
    if (flagged) return flagged;
    const commit = changes.length === 0 ? head : head === base ? from : await commitLike(git, from, tree, head);

    const env = { CS_BASE: head, CS_PORT: await freePortRange() };
    const scratch = await this.branches.scratchFor(run, `${run.id}land`, env);
    let outcome: Outcome;
    try {
      outcome = await this.judge(job, run, scratch, head, commit);
      if (outcome.is === 'pass') {
        await removeBuildProducts(job, scratch);
        job.addFlags(await flagsOfBrokenChecks(job, run, scratch, head, changes));
        outcome = sendBackFlagged(job.task) ?? outcome;
      }
    } finally {
      await scratch.remove();
    }
    if (outcome.is !== 'pass')
      return outcome.is === 'send-back' && head !== base ? this.onNewerBase(job, outcome) : outcome;

    const checks = (now: Run, { run: item }: Task) => `${checksOfRun(now, item?.check).map(({ command }) => command)}`;
    const latest = this.services.runStore.current(run);
    // The person has changed a check while this one ran.
    if (checks(latest, job.task) !== checks(run, task)) return this.landNow(job, latest);

    const subject = await git.run('log', '-1', '--no-show-signature', '--format=%s', commit, '--');
    const checkedFiles = task.run?.check ? changes.slice(0, MOST_FILES_KEPT).map(({ path }) => path) : undefined;
    const size = await linesChangedBetween(git, head, commit);
    const landing = {
      task: task.id,
      from,
      commit,
      subject,
      check: run.settings.check || undefined,
      ownCheck: task.run?.check,
      checkedFiles,
      ...size,
    };
    // Nothing is awaited from here to the task's next step, so no cancel can come between the two.
    signal.throwIfAborted();
    if (commit !== head) this.services.runStore.save(run, { head: commit, landings: [...run.landings, landing] });
    return { ...PASS, updates: [...(outcome.updates ?? []), landed] };
  }

  /** The `prepare` stage moves its work to the branch's head, runs set-up there, and resumes its agent. */
  private async onNewerBase(job: Job, outcome: Outcome): Promise<Outcome> {
    const conversation = await job.worker?.conversation(job.task.id);
    const prepareAgain: Update = (task) => inAttempt(task, { prepared: undefined, conversation });
    return { ...outcome, updates: [...(outcome.updates ?? []), prepareAgain] };
  }
}

function conflictIn(files: string[], { round: { conflicts = 0 } }: Task): Outcome {
  return {
    is: 'send-back',
    reason: 'conflict',
    detail: `it conflicts with what has landed, in ${named(files)}`,
    says: `Your work conflicts with other tasks' work, in ${named(files)}.`,
    isFree: conflicts > 0 && conflicts < MOST_CONFLICTS,
    updates: [(task) => inRound(task, { conflicts: conflicts + 1 })],
  };
}

/** A commit of `tree` on `parent`, with the message, the author and any merged parents of `original`. */
export async function commitLike(git: Git, original: string, tree: string, parent: string): Promise<string> {
  const shown = await git.run(
    'log',
    '-1',
    '--no-show-signature',
    '--format=%an%x00%ae%x00%aI%x00%P%x00%B',
    original,
    '--',
  );
  const [GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE, parents = '', message = ''] = shown.split('\0');
  return commitTree(
    git.with({ GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, GIT_AUTHOR_DATE }),
    tree,
    [parent, ...parents.split(' ').slice(1)],
    message,
  );
}

/** The ignored files that set-up and the check make too are no work, and no reason to keep the task's worktree. */
async function removeBuildProducts(job: Job, scratch: ScratchWorktree): Promise<void> {
  const worktree = await job.worktree();
  const own = worktree.gitDir ? await worktree.ownIgnored() : [];
  const remade = own.length > 0 ? (await changesIn(scratch.worktree.git)).ignored : [];
  const { copied } = worktree.baseline;
  for (const file of own.filter((one) => remade.includes(one) && !copied.some((path) => path.startsWith(one))))
    await rm(join(worktree.path, file), { recursive: true, force: true });
}
