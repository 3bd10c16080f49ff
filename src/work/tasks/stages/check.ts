// Runs the task's check where its agent works, but not as part of the pane.
import { existsSync } from 'node:fs';
import { basename, isAbsolute, join } from 'node:path';
import { named } from '../../../base/git/status.js';
import { type Ran, runLine } from '../../../base/system/bounded-run.js';
import { programsOf } from '../../../core/tabs/command-line.js';
import { beginCheck, endCheck } from '../../worktrees/checking.js';
import { startOfWork } from '../../worktrees/gathering.js';
import { scratchCommit } from '../../worktrees/merging.js';
import { copyIncluded, runSetUp } from '../../worktrees/set-up.js';
import type { TaskWorktree } from '../../worktrees/task-worktree.js';
import { treeOfFiles } from '../../worktrees/trees.js';
import { failure, type Job, type Outcome, PASS, type Stage } from '../job.js';
import { homeOf, type Task } from '../task.js';

type Check = NonNullable<Task['check']>;

const NOT_FOUND = 127;
const WATCH_MS = 100;

/** What a turn wrote during the check cannot be told from what the check wrote, so all of it is kept apart. */
export async function keepLateChanges(job: Job, { git, baseline }: TaskWorktree, what: string): Promise<void> {
  await job.worker?.untilAtRest(job.signal);
  const tree = await treeOfFiles(git);
  if (tree === baseline.beforeCheck?.tree) return;
  const ref = `refs/cs/during-check/${job.task.id}-${tree.slice(0, 7)}`;
  await git.run('update-ref', ref, await scratchCommit(git, tree, 'HEAD'));
  job.addFlags([{ kind: 'strays', detail: `${what}; what was written then is only in ${ref}` }]);
}

/** Where the agent has changed what set-up left, the check gets that as set-up makes it. */
async function setUpAgain(job: Job, { git, project, path, baseline }: TaskWorktree, aside: string[]): Promise<void> {
  const missing = aside.filter((file) => file in baseline.ignored);
  if (missing.length === 0) return;
  await copyIncluded(project.git, path);
  if (missing.every((file) => baseline.copied.includes(file))) return;
  const command = job.task.work?.setUp ?? job.services.config.readOrLastGood().worktree_setup;
  // If this fails, so does a check that needs it, and the agent is told of that.
  await runSetUp(command, git, project.git, { signal: job.signal, task: job.task.id });
}

async function runOnCommit(
  job: Job,
  { command, timeoutMs }: Check,
): Promise<Ran & { aside: string[]; CS_BASE: string }> {
  const worktree = await job.worktree();
  const place = job.placeIn(worktree);
  const { env } = (await job.worker?.agentPlace()) ?? place;
  const cleanUp = async () => {
    await job.endStrays();
    await endCheck(worktree);
  };
  if (worktree.baseline.beforeCheck) await cleanUp();
  const aside = await beginCheck(worktree, place.cwd);
  await setUpAgain(job, worktree, aside);
  let sawTurn = false;
  const watch = setInterval(() => {
    sawTurn ||= !!job.worker?.isInTurn;
  }, WATCH_MS);
  const CS_BASE = await startOfWork(worktree.git, await job.base(worktree), job.source);
  const bounds = { cwd: place.cwd, env: { ...env, CS_BASE }, timeoutMs, signal: job.signal, task: job.task.id };
  const ran = await runLine(command, bounds).finally(() => clearInterval(watch));
  if (sawTurn) await keepLateChanges(job, worktree, 'its agent had a turn during the check');
  await cleanUp();
  return { ...ran, aside, CS_BASE };
}

/** The program of the command line itself that the shell could not find, unless the task or the line is to make it. */
function missingProgram(job: Job, command: string, { exitCode, output }: Ran): string | undefined {
  const lastLine = output.slice(output.lastIndexOf('\n') + 1);
  if (exitCode !== NOT_FOUND || !/not found|no such file/i.test(lastLine)) return undefined;
  const programs = programsOf(command).filter((word) => word !== 'cd');
  const mayBeBuilt = (word: string, at: number) => at > 0 && word.includes('/') && !isAbsolute(word);
  const program = programs.find((word, at) => !mayBeBuilt(word, at) && lastLine.split(/:? /).includes(word));
  return program && !job.services.prompts.textOf(job.task).includes(basename(program)) ? program : undefined;
}

/** The main checkout has that file, in a folder that set-up made here too, so it is the agent that has removed it. */
const wasSetUp = ({ baseline, project }: TaskWorktree, file: string): boolean =>
  Object.keys(baseline.ignored).some((entry) => file.startsWith(entry)) && existsSync(join(project.git.dir, file));

export const check: Stage = {
  name: 'check',
  // A run's task is checked when it lands.
  appliesTo: (task) => !!task.check && !task.run,

  async run(job) {
    const { task, worker, signal, services } = job;
    if (!task.check) return PASS;
    const { command, timeoutMs } = task.check;
    const place = task.branch ? undefined : await worker?.agentPlace();
    if (!task.branch && !place) return failure('close');
    const ran = place
      ? { ...(await runLine(command, { ...place, timeoutMs, signal })), aside: [], CS_BASE: undefined }
      : await runOnCommit(job, task.check);
    signal.throwIfAborted();
    const { exitCode, output, aside, CS_BASE } = ran;
    const updates = [{ checked: { exit_code: exitCode, output } }];
    if (exitCode === 0) return { ...PASS, updates };

    const detail = `it exited ${exitCode}`;
    const missing = missingProgram(job, command, ran);
    if (missing && !(task.branch && wasSetUp(await job.worktree(), join(task.work?.directory ?? '', missing)))) {
      const isNext = (other: Task) => other.phase.is === 'waiting' && other.check?.command === command;
      const cause = `its check cannot find ${missing}; install that, or stop the tasks with \`cs queue clear\` and \`cs queue cancel ${task.id}\``;
      const outcome: Outcome = services.tasks.open(homeOf(task)).some(isNext)
        ? { is: 'worker-fault', cause }
        : failure('check', detail);
      return { ...outcome, updates };
    }
    const says = [
      `The check of your last task (${task.id}) exited ${exitCode}. Mend the cause, and end with your final reply to that task.`,
      `The check is: ${command}`,
      CS_BASE && command.includes('CS_BASE') && `CS_BASE was ${CS_BASE}.`,
      aside.length > 0 &&
        `It ran without your changes to ${named(aside)}, as no commit has ignored files or empty folders.`,
      output && `The end of its output:\n${output}`,
    ];
    return { is: 'send-back', reason: 'check', detail, says: says.filter(Boolean).join('\n\n'), updates };
  },
};
