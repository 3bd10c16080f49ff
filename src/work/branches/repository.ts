// The branches that `cs` has made in one repository, and who is using each.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { uncommittedIn } from '../../base/git/status.js';
import { nearest } from '../../base/toml.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import { isWithin } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { RunStore } from '../runs/run.js';
import type { RunEngine } from '../runs/runs.js';
import type { Task } from '../tasks/task.js';
import type { TaskLedger } from '../tasks/task-ledger.js';
import { BRANCH_PREFIX, type Notes } from '../worktrees/branch-store.js';
import type { Project } from '../worktrees/project.js';
import type { TabWorktrees } from '../worktrees/tabs-in-worktrees.js';

export interface Repository {
  project: Project;
  /** In the checkout that branches are merged into. */
  main: Git;
  registry: TabRegistry;
  tasks: TaskLedger;
  tabWorktrees: TabWorktrees;
  runs: RunEngine;
  runStore: RunStore;
  /** The config's `worktree_setup`, and the folder for tasks' worktrees. */
  setUp: string | undefined;
  taskDir: string;
}

export interface Branch {
  name: string;
  branch: string;
  tip: string;
  subject: string;
  notes: Notes;
  worktree: string | undefined;
}

const byName = new Intl.Collator('en', { numeric: true }).compare;

export async function branchesOf({ main, project, tasks }: Repository): Promise<Branch[]> {
  const fields = ['refname:lstrip=2', 'objectname', 'worktreepath', 'subject'].map((field) => `%(${field})%00`);
  // A task may make its branch while git is listing them.
  const [before, open] = [project.branches.all(project.dir), new Set(tasks.open().map(({ id }) => id))];
  const listed = await main.run('for-each-ref', `--format=${fields.join('')}`, `refs/heads/${BRANCH_PREFIX}`);
  const notes = project.branches.all(project.dir);
  const keptWorktrees = tasks.store.worktreesIn(project.dir);
  const all = listed.split('\0\n').flatMap((entry) => {
    const [branch = '', tip = '', worktree, subject = ''] = entry.split('\0');
    const own = notes.get(branch);
    // A task's worktree stays its own when the agent has left it on another branch.
    const kept = !worktree && own?.task && keptWorktrees.get(own.task);
    const name = branch.slice(BRANCH_PREFIX.length);
    return own?.owner || own?.task || own?.run
      ? { name, branch, tip, subject, notes: own, worktree: worktree || kept || undefined }
      : [];
  });
  const existing = new Set(all.map(({ branch }) => branch));
  const isDeleted = ([branch, { task }]: [string, Notes]) =>
    !existing.has(branch) &&
    before.has(branch) &&
    task &&
    !open.has(task) &&
    !tasks.getOpen(task) &&
    !keptWorktrees.has(task);
  // A working agent may have deleted branches, and these notes are needed to restore them.
  const isAnyAtWork = tasks.open().some((task) => task.branch && task.phase.is !== 'waiting');
  if (!isAnyAtWork)
    project.branches.forget(
      project.dir,
      [...notes].filter(isDeleted).map(([branch]) => branch),
    );
  return all.sort((a, b) => byName(a.name, b.name));
}

/** Finds a branch by its name (with or without `cs/`), its tab's name or its task's id. */
export const findBranch = (all: Branch[], wanted: string): Branch | undefined =>
  all.find(({ name }) => name === wanted) ??
  all.find(({ branch, notes }) => [branch, notes.owner, notes.task].includes(wanted));

export function branchNamed(all: Branch[], wanted: string): Branch {
  const found = findBranch(all, wanted);
  if (found) return found;
  const near = nearest(
    wanted,
    all.map(({ name }) => name),
  );
  throw new CsError(
    'failed',
    `cs has made no branch "${wanted}" here; ${near ? `did you mean "${near}"?` : '`cs branch list` shows what there is'}`,
  );
}

export const taskOf = ({ notes }: Branch, { tasks }: Repository): Task | undefined =>
  notes.task ? tasks.get(notes.task) : undefined;

/** A task's direct and indirect dependencies. */
export function tasksBefore(task: Task | undefined, { tasks }: Repository): Task[] {
  const ids = new Set(task?.after);
  const found: Task[] = [];
  for (const id of ids) {
    const needed = tasks.get(id);
    for (const other of needed?.after ?? []) ids.add(other);
    if (needed) found.unshift(needed);
  }
  return found;
}

/** The project's open tasks, by branch name. */
export const openTasksIn = ({ tasks, project }: Repository): Map<string, Task> =>
  new Map(
    tasks.open().flatMap((task) => (task.branch && task.workspace === project.dir ? [[task.branch.name, task]] : [])),
  );

export const tabOf = ({ branch }: Branch, { registry, project }: Repository): Tab | undefined =>
  registry
    .all()
    .find(({ record }) => record.worktree?.branch === branch && isWithin(record.worktree.path, project.dir));

export const treeOf = ({ worktree }: Branch, { main }: Repository): Git | undefined =>
  worktree && existsSync(join(worktree, '.git')) ? main.in(worktree) : undefined;

export async function uncommittedOn(branch: Branch, repository: Repository): Promise<string[]> {
  const tree = treeOf(branch, repository);
  return tree ? uncommittedIn(tree) : [];
}

/** Why only `--force` merges a run's branch. While the run is at rest, what is committed there is the person's. */
export function doubtAboutRun({ notes, tip }: Branch, { runStore }: Repository): string | undefined {
  // A node hands over only what has passed.
  if (notes.fetched) return undefined;
  const run = runStore.get(notes.run);
  if (!run) return 'its run is forgotten, so nothing shows that it was checked';
  const isChecked = tip === run.head || tip === run.base || run.landings.some(({ commit }) => commit === tip);
  return run.isActive && !isChecked ? 'something other than its run has just moved it' : undefined;
}
