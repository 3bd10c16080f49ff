// A clean worktree of one commit, for a check or a reviewer, which is thrown away afterwards.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Git } from '../../base/git/git.js';
import { TASK_FOLDER_PREFIX } from '../../base/git/layout.js';
import { type Ran, runLine } from '../../base/system/bounded-run.js';
import { isDirectory } from '../../base/system/files.js';
import { endProcesses, markedProcesses } from '../../base/system/process-marks.js';
import { environmentFor } from './environment.js';
import type { Project } from './project.js';
import { copyIncluded, runSetUp } from './set-up.js';
import { TaskWorktree } from './task-worktree.js';

export interface ScratchPlan {
  project: Project;
  taskDir: string;
  /** Names its folder and marks its processes, so that what a crash leaves is found again. */
  mark: string;
  env: Record<string, string>;
  setUp?: string;
  /** Where commands run, from the top of the worktree. */
  directory?: string;
}

export interface Check {
  command: string;
  timeoutMs: number;
}

/** The first command that failed, or else the last. */
export type Checked = Ran & { command: string; isSetUp?: boolean };

export class ScratchWorktree {
  readonly worktree: TaskWorktree;

  constructor(private readonly plan: ScratchPlan) {
    const { project, taskDir, mark, env } = plan;
    const folder = join(taskDir, TASK_FOLDER_PREFIX + mark);
    const path = join(folder, 'scratch');
    this.worktree = new TaskWorktree(project, new Git(path, environmentFor(path, project.git.dir, env)), folder, '');
  }

  get mark(): string {
    return this.plan.mark;
  }

  get hasSetUp(): boolean {
    return !!this.plan.setUp;
  }

  get cwd(): string {
    const { path } = this.worktree;
    return [join(path, this.plan.directory ?? '')].find(isDirectory) ?? path;
  }

  /** Checks `commit` out, sets it up and runs the checks. The worktree stays until `remove`. */
  async check(commit: string, checks: Check[], signal: AbortSignal): Promise<Checked> {
    const { worktree } = this;
    const { project, mark: task, setUp = '' } = this.plan;
    await this.remove();
    await worktree.make(commit);
    await this.showChangedFiles(commit);
    await copyIncluded(project.git, worktree.path);
    const failure = await runSetUp(setUp, worktree.git, project.git, { signal, task });
    let checked: Checked = failure
      ? { ...failure.ran, command: setUp, isSetUp: true }
      : { exitCode: 0, output: '', command: '' };
    for (const check of checks) if (checked.exitCode === 0) checked = await this.run(check, signal);
    signal.throwIfAborted();
    return checked;
  }

  /** Runs one more check on what `check` has set up. */
  async run({ command, timeoutMs }: Check, signal: AbortSignal): Promise<Checked> {
    const { cwd, worktree, mark: task } = this;
    const ran = await runLine(command, { cwd, env: worktree.git.env, timeoutMs, signal, task });
    signal.throwIfAborted();
    return { ...ran, command };
  }

  /** A sparse checkout would hide from the check whatever was changed outside its folders. */
  private async showChangedFiles(commit: string): Promise<void> {
    const { git, gitDir = '' } = this.worktree;
    const base = this.plan.env.CS_BASE;
    if (!base || !existsSync(join(gitDir, 'info/sparse-checkout'))) return;
    const files = await git.run('diff-tree', '-r', '-z', '--name-only', '--diff-filter=d', base, commit);
    await git.feed(files, 'checkout-index', '--force', '--ignore-skip-worktree-bits', '-z', '--stdin');
  }

  async remove(): Promise<void> {
    if (!existsSync(this.worktree.folder)) return;
    await endProcesses(() => markedProcesses(this.plan.mark));
    await this.worktree.remove({ withNeighbours: true });
  }
}
