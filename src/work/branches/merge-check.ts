// Runs a task's check on a merged result, in a worktree that is thrown away.
import { join } from 'node:path';
import { Git } from '../../base/git/git.js';
import { TASK_FOLDER_PREFIX } from '../../base/git/layout.js';
import { type Ran, runLine } from '../../base/system/bounded-run.js';
import { inheritable } from '../../base/system/environment.js';
import { isDirectory } from '../../base/system/files.js';
import { endProcesses, markedProcesses } from '../../base/system/process-marks.js';
import type { Task } from '../tasks/task.js';
import { environmentFor } from '../worktrees/environment.js';
import { TaskWorktree } from '../worktrees/task-worktree.js';
import type { Repository } from './repository.js';

export async function checkMerged(
  commit: string,
  base: string,
  task: Task,
  repository: Repository,
  signal: AbortSignal,
): Promise<Ran | undefined> {
  const { project, main, taskDir, registry } = repository;
  if (!task.check) return undefined;
  const mark = `${task.id}merge`;
  const folder = join(taskDir, TASK_FOLDER_PREFIX + mark);
  const path = join(folder, 'merged');
  // The variables that its tab was opened with may be ones that the check needs.
  const { env: ofTab = {}, chosenEnv = [] } = registry.get(task.tabId)?.record ?? {};
  const chosen = Object.fromEntries(Object.entries(ofTab).filter(([name]) => chosenEnv.includes(name)));
  const env = environmentFor(path, main.dir, { ...inheritable(main.env), ...chosen, CS_BASE: base });
  const worktree = new TaskWorktree({ ...project, git: main }, new Git(path, env), folder, '');
  try {
    await worktree.make(commit);
    await worktree.setUp(task.work?.setUp ?? repository.setUp, { signal, task: mark });
    const cwd = [join(path, task.work?.directory ?? ''), path].find(isDirectory) ?? path;
    return await runLine(task.check.command, { cwd, env, timeoutMs: task.check.timeoutMs, signal, task: mark });
  } finally {
    await endProcesses(() => markedProcesses(mark));
    await worktree.remove();
  }
}
