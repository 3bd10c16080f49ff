// What `cs` knows of each branch that it made.
import type { Git } from '../../base/git/git.js';
import type { Database } from '../../base/store/database.js';
import type { Offer } from '../../protocol/methods/node-runs.js';

export const BRANCH_PREFIX = 'cs/';

export const BRANCHES_TABLE = `
  create table branches (project text not null, branch text not null, task text, notes text not null, primary key (project, branch));
  create index by_task on branches (task) where task is not null;`;

export interface Notes {
  /** The tab that it was made for. */
  owner?: string;
  /** For a task's branch: the task, and the tab that worked on it. */
  task?: string;
  worker?: string;
  /** For a run's branch: the run. */
  run?: string;
  /** Set when that run is a node's, of whose branch this is a copy. `cs` has put it at each of `tips`. */
  fetched?: Pick<Offer, 'directory' | 'settings'> & { node: string; tips: string[] };
  /** The branch and the commit that it started from. */
  source?: string;
  fork?: string;
}

/** Formats 1 and 2 kept the notes in the repository's config, under `branch.NAME`. */
const CONFIG_KEYS: Record<string, keyof Notes | undefined> = {
  cstab: 'owner',
  csmessage: 'task',
  csworker: 'worker',
  csfrom: 'source',
  csbase: 'fork',
};

export class BranchStore {
  private readonly imported = new Set<string>();

  constructor(private readonly database: Database) {}

  get(project: string, branch: string): Notes | undefined {
    const sql = 'select notes from branches where project = $project and branch = $branch';
    const [row] = this.database.all<{ notes: string }>(sql, { project, branch });
    return row && JSON.parse(row.notes);
  }

  all(project: string): Map<string, Notes> {
    const sql = 'select branch, notes from branches where project = $project';
    const rows = this.database.all<Record<'branch' | 'notes', string>>(sql, { project });
    return new Map(rows.map(({ branch, notes }) => [branch, JSON.parse(notes)]));
  }

  put(project: string, branch: string, notes: Notes): void {
    this.database.amend(() => this.insert('replace', project, branch, notes));
  }

  forget(project: string, branches: string[]): void {
    const sql = 'delete from branches where project = $project and branch in (select value from json_each($branches))';
    if (branches.length > 0)
      this.database.amend(() => this.database.all(sql, { project, branches: JSON.stringify(branches) }));
  }

  /** Imports the notes of formats 1 and 2 on a repository's first use, since no list of repositories was kept. */
  async importFrom(project: string, git: Git): Promise<void> {
    if (this.imported.has(project)) return;
    const entries = await git.ask('config', '--local', '-z', '--get-regexp', `^branch\\.${BRANCH_PREFIX}.*\\.cs`);
    const all = new Map<string, Notes>();
    for (const [, branch = '', stored = '', value] of entries?.matchAll(/branch\.([^\n]*)\.(\w+)\n([^\0]*)\0/g) ?? []) {
      const key = CONFIG_KEYS[stored];
      if (key) all.set(branch, { ...all.get(branch), [key]: value });
    }
    if (all.size > 0)
      this.database.amend(() => {
        for (const [branch, notes] of all) this.insert('ignore', project, branch, notes);
      });
    this.imported.add(project);
  }

  private insert(onConflict: 'replace' | 'ignore', project: string, branch: string, notes: Notes): void {
    const values = { project, branch, task: notes.task ?? null, notes: JSON.stringify(notes) };
    this.database.all(`insert or ${onConflict} into branches values ($project, $branch, $task, $notes)`, values);
  }
}
