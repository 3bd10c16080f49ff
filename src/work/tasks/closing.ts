// What ends each attempt: its agent's turn and its processes are stopped, and its work is made safe.
import { report } from '../../base/system/diagnostics.js';
import { endProcesses, markedProcesses } from '../../base/system/process-marks.js';
import { hasSucceeded, isOpen } from '../../core/messages/message.js';
import { JUDGED_REASONS } from '../../protocol/reasons.js';
import { endCheck } from '../worktrees/checking.js';
import { whatWouldBeLost } from '../worktrees/gathering.js';
import { deleteBranch } from '../worktrees/project.js';
import { NO_HOOKS, type TaskWorktree } from '../worktrees/task-worktree.js';
import { isPassing } from './faults.js';
import type { Job } from './job.js';
import { commitWork } from './stages/commit.js';
import { currentAttempt, type Ending } from './task.js';
import { inAttempt, inWork, withOutcomeOf } from './transitions.js';

/** A paste is followed by its Enter well within this. */
const LONGEST_TYPING_MS = 5000;
/** Short, since a `cs queue cancel` may be waiting. */
const LONGEST_HOOK_MS = 60_000;
/** Failures in which the commit stage has already been tried. */
const COMMITTED_IF_IT_COULD_BE = ['no-change', 'flagged', 'unfinished', 'commit', 'commit-hook'];

async function stopPrompt(job: Job): Promise<void> {
  const { ledger, prompts, clock } = job.services;
  const deadline = clock.now() + LONGEST_TYPING_MS;
  while (!job.task.branch && prompts.of(job.task)?.phase.is === 'typing' && clock.now() < deadline)
    await clock.pause(50);
  const message = prompts.of(job.task);
  // An agent in a worktree is about to be ended.
  const hasTurn = message && message.phase.is !== 'waiting' && isOpen(message) && !job.task.branch;
  if (hasTurn) await job.worker?.stopTurn(message);
  const stopped = message && ledger.record(message, { type: 'stopped' });
  if (job.task.prompt) job.save((task) => withOutcomeOf(task, stopped));
}

async function remove(job: Job, worktree: TaskWorktree): Promise<void> {
  const { borrowedFrom } = job.task.work ?? {};
  job.save((task) => inWork(task, { made: undefined }));
  if (borrowedFrom && worktree.gitDir) await worktree.git.run(...NO_HOOKS, 'checkout', '--quiet', borrowedFrom, '--');
  await worktree.remove();
  job.save((task) => inWork(task, { worktree: undefined, borrowedFrom: undefined }));
}

/** A run's task needs no branch of its own when its work has landed, or when there is none. */
async function removeSpentBranch({ task }: Job, { project, branch, ref }: TaskWorktree, next: Ending): Promise<void> {
  const spent = task.run && (hasSucceeded({ phase: next }) ? task.work?.commit : task.work?.base);
  if (spent && spent === (await project.git.commitOf(ref))) await deleteBranch(branch, project);
}

async function saveWork(job: Job, next: Ending | { is: 'waiting' }): Promise<void> {
  const worktree = await job.worktree();
  const { project, branch, ref } = worktree;
  const { work, sent, id } = job.task;
  if (work?.made && worktree.exists && (sent.turns > 0 || sent.seen !== false || work.borrowedFrom)) {
    await endCheck(worktree);
    await job.flagOutside(worktree);
    if (next.is === 'waiting') return;
    const reason = 'reason' in next ? next.reason : undefined;
    if (!hasSucceeded({ phase: next }) && !COMMITTED_IF_IT_COULD_BE.includes(reason ?? ''))
      await commitWork(job, worktree, LONGEST_HOOK_MS);
    const lost = await whatWouldBeLost(worktree);
    if (lost && job.task.run && next.is === 'answered') job.save({ detail: lost });
    if (lost) return;
    await remove(job, worktree);
    await removeSpentBranch(job, worktree, next);
    return;
  }
  await remove(job, worktree);
  const isUnused = sent.turns === 0 && !work?.commit && project.branches.get(project.dir, branch)?.task === id;
  if (!isUnused) return;
  const tip = await project.git.commitOf(ref);
  if (!tip) project.branches.forget(project.dir, [branch]);
  else if (tip === work?.base) await deleteBranch(branch, project);
}

/** Ends an attempt; safe to repeat. Throws only for temporary faults, and keeps the worktree in any doubt. */
export async function close(job: Job, next: Ending | { is: 'waiting' }): Promise<void> {
  const { worker } = job;
  const { id, branch } = job.task;
  await stopPrompt(job);
  // Once the task's turn is over, activity in the tab is a person's, so it is waited for.
  const turnIsOver = next.is === 'answered' || (next.is === 'failed' && JUDGED_REASONS.includes(next.reason));
  if (branch && turnIsOver) await worker?.untilAtRest(job.signal);
  const attempt = currentAttempt(job.task);
  if (attempt?.knowsTask) {
    const conversation = await worker?.conversation(branch && id);
    if (conversation) job.save((task) => inAttempt(task, { conversation }));
  }
  const { fresh, sent } = job.task;
  if (next.is === 'waiting' && worker && attempt?.knowsTask && !branch && !fresh && sent.seen !== false)
    job.services.prompts.withdraw(job.task, attempt.startedAt, 'has gone to another agent');
  if (!branch) return;
  await worker?.leave(id).catch((error) => {
    if (isPassing(error, job.task)) throw error;
    report(`bringing ${worker.id} back from ${id}`, error);
  });
  await endProcesses(() => markedProcesses(id));
  if (job.task.run && next.is === 'answered') await job.services.runs.publish(job.task);
  if (!job.task.work?.worktree) return;
  await saveWork(job, next).catch((error) => report(`putting away the work of ${id}`, error));
}
