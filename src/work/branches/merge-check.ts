// Runs a branch's check on a merged result, in a worktree that is thrown away.
import { inheritable } from '../../base/system/environment.js';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';
import { checksOfRun, type Run, setUpOfRun } from '../runs/run.js';
import type { Task } from '../tasks/task.js';
import { type Check, type Checked, type ScratchPlan, ScratchWorktree } from '../worktrees/scratch.js';
import type { Repository } from './repository.js';

export interface MergeCheck extends Pick<ScratchPlan, 'mark' | 'setUp' | 'directory'> {
  checks: Check[];
  env?: Record<string, string>;
  /** For the error: whose check it is, and what a person can do when it fails. */
  whose: string;
  remedy: string;
}

export function mergeCheckOfTask(task: Task, isOwn: boolean, { registry }: Repository): MergeCheck {
  // The variables that its tab was opened with may be ones that the check needs.
  const { env = {}, chosenEnv = [] } = registry.get(task.tabId)?.record ?? {};
  return {
    mark: `${task.id}merge`,
    setUp: task.work?.setUp,
    directory: task.work?.directory,
    checks: task.check ? [task.check] : [],
    env: Object.fromEntries(Object.entries(env).filter(([name]) => chosenEnv.includes(name))),
    whose: isOwn ? 'its check' : `the check of ${task.branch?.name}, whose work it brings,`,
    remedy: `\`cs task reply ${task.id}\` asks for a mend`,
  };
}

export const mergeCheckOfRun = (run: Pick<Run, 'id' | 'settings' | 'directory'>, port: string): MergeCheck => ({
  mark: `${run.id}merge`,
  setUp: setUpOfRun(run),
  directory: run.directory,
  checks: checksOfRun(run),
  env: { CS_PORT: port },
  whose: 'its check',
  remedy: "look at what your own branch has gained since, and at any commit of yours on the run's",
});

export async function checkMerged(
  commit: string,
  base: string,
  { mark, setUp, directory, checks, env: own }: MergeCheck,
  repository: Repository,
  signal: AbortSignal,
): Promise<Checked | undefined> {
  if (checks.length === 0) return undefined;
  const { main, taskDir } = repository;
  const project = { ...repository.project, git: main };
  const env = { ...inheritable(main.env), ...own, CS_BASE: base };
  const scratch = new ScratchWorktree({ project, taskDir, mark, env, directory, setUp: setUp ?? repository.setUp });
  const checked = await scratch.check(commit, checks, signal).finally(() => scratch.remove());
  if (!checked.isSetUp) return checked;
  const cause = `its set-up exited ${checked.exitCode} on the merged result: ${oneLine(checked.output.slice(-500))}`;
  throw new CsError('failed', `${cause}; mend that, or pass --no-check`);
}
