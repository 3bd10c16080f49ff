// A run: a file of tasks that become one branch. This is its record, and where that is stored.

import { join } from 'node:path';
import { quote } from 'shlex';
import type { Database } from '../../base/store/database.js';
import { Topic } from '../../base/system/async.js';
import { isDirectory } from '../../base/system/files.js';
import type { RunSettings, SentFrom } from '../../protocol/methods/runs.js';
import { slugOf } from '../../protocol/text.js';
import type { Place } from '../pools/pools.js';
import { timedCheck } from '../tasks/task.js';
import { BRANCH_PREFIX } from '../worktrees/branch-store.js';
import type { Check } from '../worktrees/scratch.js';

export const DEFAULT_JOBS = 3;

/** An `--agent` or `--review`, with its preset applied. */
export interface RunAgent {
  name: string;
  command: string;
  /** The profile that the command starts, where its first word tells. */
  harness?: string;
  env: Record<string, string>;
  /** The variables that say where it keeps its settings, as the preflight saw them. A wrapper may set its own. */
  home?: Record<string, string>;
}

export interface Landing {
  task: string;
  /** The task's own commit, and what that became on the run's branch. */
  from: string;
  commit: string;
  subject: string;
  added: number;
  removed: number;
  /** The run's check and the item's, as they were when the commit passed them. */
  check?: string;
  ownCheck?: string;
  /** The files that it changed, if its item has a check of its own. */
  checkedFiles?: string[];
  /** The commit was on the branch before that was merged and begun anew. */
  isMerged?: boolean;
}

export interface Run {
  id: string;
  name: string;
  workspace: string;
  file: string;
  /** The checkout that it was started in, and the directory in that. */
  checkout: string;
  directory: string;
  /** Set when its last `cs run` was on another machine, which is where its branch is merged. */
  sent?: SentFrom;
  settings: RunSettings;
  /** These three were set by the last preflight, at `preparedAt`. */
  env: Record<string, string>;
  agents: RunAgent[];
  reviewer?: RunAgent;
  preparedAt: number;
  /** In the file's order. One is listed before it is stored, so a crash can leave an id that has no task. */
  tasks: { id: string; key: string }[];

  /** The branch that it started from, and the commit. */
  source?: string;
  base?: string;
  /** Where its branch belongs. This is stored first, and git's ref follows. */
  head?: string;
  /** A commit that the ref may still be at, though `head` does not descend from it. */
  replaces?: string;
  landings: Landing[];
  /** The branches that hold commits which someone else put on its branch while it worked. */
  setAside?: string[];

  /** From its first task's start until it is at rest. Meanwhile only `cs` and the person move its branch. */
  isActive?: boolean;
  /** The next place in any queue when the run was stopped. Only tasks that a person has taken up since go on. */
  stoppedSeq?: number;
  /** Why nothing starts or lands, such as a check that fails without any task. */
  hold?: { cause: string; output: string };
  isInPreflight?: boolean;
  touchedAt: number;
}

export const asMerged = (landings: Landing[]): Landing[] => landings.map((one) => ({ ...one, isMerged: true }));

export const branchOfRun = ({ name }: Pick<Run, 'name'>): string => BRANCH_PREFIX + name;

export const refOfRun = (run: Run): string => `refs/heads/${branchOfRun(run)}`;

/** A node's checkout may be too old to have the run's directory. */
export const cwdOfRun = ({ checkout, directory }: Run): string =>
  [join(checkout, directory)].find(isDirectory) ?? checkout;

/** The group of its tabs, which is its tasks' pool. */
export const placeOfRun = ({ workspace, name }: Run): Place => ({ workspace, group: `run-${slugOf(name)}` });

/** An `--until` was for the night in which it was given. */
export const withoutPastUntil = ({ settings }: Run): RunSettings =>
  (settings.until ?? 0) > Date.now() ? settings : { ...settings, until: undefined };

/** A run goes on from its own branch, so a mend that is committed elsewhere does not reach it. */
export function howToMend(run: Run, what = 'a mend in the code'): string {
  const [branch, source] = [quote(branchOfRun(run)), run.source?.replace('refs/heads/', '')];
  const command = source ? `, as with \`git switch ${branch} && git merge ${quote(source)} && git switch -\`` : '';
  return `${what} must be on ${branchOfRun(run)}${command}`;
}

export const checkOfRun = (run: Pick<Run, 'settings'>): Check | undefined =>
  run.settings.check ? timedCheck(run.settings.check, run.settings) : undefined;

/** `--setup` runs where the person gave it. The config's `worktree_setup` runs at the top. */
export const setUpOfRun = ({
  settings: { setUp },
  directory,
}: Pick<Run, 'settings' | 'directory'>): string | undefined =>
  setUp && directory ? `cd ${quote(`./${directory}`)}; ${setUp}` : setUp;

/** With an item's own check first. */
export const checksOfRun = (run: Pick<Run, 'settings'>, own?: string): Check[] =>
  [...new Set([own, run.settings.check])].flatMap((command) => (command ? timedCheck(command, run.settings) : []));

export class RunStore {
  readonly changed = new Topic<Run>();
  private readonly byId = new Map<string, Run>();

  constructor(private readonly database: Database) {
    database.exec('create table if not exists runs (id text primary key, record text not null)');
    const rows = database.all<{ record: string }>('select record from runs where json_valid(record) order by rowid');
    for (const run of rows.map(({ record }): Run => JSON.parse(record))) this.byId.set(run.id, run);
  }

  /** Oldest first. */
  all(workspace?: string): Run[] {
    return [...this.byId.values()].filter((run) => run.workspace === (workspace ?? run.workspace));
  }

  get(id: string | undefined): Run | undefined {
    return this.byId.get(id ?? '');
  }

  /** The record as it is now. */
  current(run: Run): Run {
    return this.byId.get(run.id) ?? run;
  }

  /** Throws, changing nothing, when it cannot be stored. */
  save(run: Run, changes: Partial<Run> = {}): Run {
    const saved = { ...this.current(run), ...changes, touchedAt: Date.now() };
    const sql = 'insert into runs values ($id, $record) on conflict do update set record = $record';
    this.database.amend(() => this.database.all(sql, { id: run.id, record: JSON.stringify(saved) }));
    this.byId.set(run.id, saved);
    this.changed.emit(saved);
    return saved;
  }

  forget({ id }: Run): void {
    this.database.amend(() => this.database.all('delete from runs where id = $id', { id }));
    this.byId.delete(id);
  }

  flush(): Promise<void> {
    return this.database.flush();
  }
}
