// Tasks in the state database, in the same table as messages, so that a listing has both.
import type { Database } from '../../base/store/database.js';
import { hasSucceeded, isOpen } from '../../core/messages/message.js';
import { ReceiptTable, type RecordKind, removeReceipt } from '../../core/messages/store/table.js';
import type { MessageState } from '../../protocol/views.js';
import { homeOf, stateOfTask, type Task, taskRecord } from './task.js';

/** A file's tasks are stored a few at a time. Those of a request that is still listed here are void. */
export const BATCHES_TABLE = `
  create table unfinished_batches (request_id text primary key);
  create index kept_by_key on messages (workspace, dedupe_key) where kept;
  create index forgettable on messages (touched_at) where not open and not kept;`;

export const TASKS: RecordKind<Task> = {
  name: 'task',
  schema: taskRecord,
  columnsOf(task) {
    const { phase, queuedAt, attempts, fromFile, work } = task;
    return {
      home: homeOf(task),
      state: stateOfTask(task),
      open: isOpen(task),
      touchedAt: Math.max(queuedAt, attempts.at(-1)?.startedAt ?? 0, ('at' in phase && phase.at) || 0),
      kept: !!task.run || (fromFile && hasSucceeded(task)) || !!work?.worktree,
    };
  },
};

export interface NewTask {
  task: Task;
  body: Buffer;
}

/** How a message or a task stands, read without the rest of its record. */
export interface Progress {
  state: MessageState;
  isOpen: boolean;
  hasSucceeded: boolean;
}

export class TaskStore {
  private readonly table: ReceiptTable<Task>;

  constructor(
    private readonly database: Database,
    stateDir: string,
  ) {
    this.table = new ReceiptTable(database, stateDir, TASKS);
    for (const { id } of database.all<{ id: string }>('select request_id as id from unfinished_batches'))
      this.undoBatch(id);
  }

  insert(news: NewTask[], batch?: string): void {
    this.database.add(() => {
      if (batch) this.database.all('insert or ignore into unfinished_batches values ($batch)', { batch });
      for (const { task, body } of news) {
        this.table.insert(task);
        this.table.putText('bodies', task.id, body);
      }
    });
  }

  finishBatch(batch: string): void {
    this.database.amend(() => this.database.all('delete from unfinished_batches where request_id = $batch', { batch }));
  }

  undoBatch(batch: string): void {
    const sql = "select id from messages where request_id = $batch and kind = 'task'";
    this.database.amend(() => {
      for (const { id } of this.database.all<{ id: string }>(sql, { batch })) removeReceipt(this.database, id);
    });
    this.finishBatch(batch);
  }

  /** All or none. */
  update(tasks: Task[]): void {
    this.database.amend(() => {
      for (const task of tasks) {
        const { id, blames } = task;
        this.table.update(task);
        if (blames) this.database.all('insert or ignore into dependencies values ($blames, $id)', { blames, id });
      }
    });
  }

  putText(table: 'bodies' | 'replies', id: string, bytes: Buffer): void {
    this.database.amend(() => this.table.putText(table, id, bytes));
  }

  text(table: 'bodies' | 'replies', id: string, mostBytes?: number): Buffer | undefined {
    return this.table.text(table, id, mostBytes);
  }

  get(id: string): Task | undefined {
    return this.table.select('id = $id', { id })[0];
  }

  open(): Task[] {
    return this.table.select('open');
  }

  byRequest(home: string, requestId: string): Task | undefined {
    return this.table.select('request_id = $requestId and +home = $home', { home, requestId })[0];
  }

  byKey(home: string, key: string): Task | undefined {
    return this.table.select('home = $home and dedupe_key = $key order by seq desc', { home, key })[0];
  }

  /** Of any tab or pool. */
  keptByKey(workspace: string, key: string): Task[] {
    return this.table.select('kept and workspace = $workspace and dedupe_key = $key', { workspace, key });
  }

  /** The ids of the tasks with that key, also in a file's own space of keys, or with that branch. Newest first. */
  idsNamed(workspace: string, name: string): string[] {
    const sql = `select id from messages where kind = 'task' and workspace = $workspace and (dedupe_key = $name
      or substr(dedupe_key, -length($name) - 1) = '/' || $name
      or (json_valid(record) and $name in (record ->> '$.branch.name', 'cs/' || (record ->> '$.branch.name')))) order by seq desc limit 20`;
    return this.database.all<{ id: string }>(sql, { workspace, name }).map(({ id }) => id);
  }

  /** By task, where its work is checked out. */
  worktreesIn(workspace: string): Map<string, string> {
    const sql = `select id, record ->> '$.work.worktree' as path from messages
      where kept and workspace = $workspace and json_valid(record) and path is not null`;
    return new Map(
      this.database.all<Record<'id' | 'path', string>>(sql, { workspace }).map(({ id, path }) => [id, path]),
    );
  }

  progressOf(id: string): Progress | undefined {
    const sql = `select state, open, iif(state = 'delivered' and json_valid(record), record ->> '$.phase.reason', null) as reason
      from messages where id = $id`;
    const [row] = this.database.all<{ state: MessageState; open: number; reason: string | null }>(sql, { id });
    if (!row) return undefined;
    const { state, open, reason } = row;
    return {
      state,
      isOpen: !!open,
      hasSucceeded: !open && hasSucceeded({ phase: { is: state, reason: reason ?? undefined } }),
    };
  }

  /** The failed tasks that blame `needed`, or without `needed`, any open task. Oldest first. */
  failedAfter(needed?: string): string[] {
    const sought = needed ? '$needed' : 'select id from messages where open and $needed is null';
    const sql = `select id from messages where id in (select id from dependencies where needed in (${sought}))
      and state = 'failed' order by +seq`;
    return this.database.all<{ id: string }>(sql, { needed: needed ?? null }).map(({ id }) => id);
  }

  /** Those that were cancelled are left out. */
  endedIn(home: string, since: number): Record<'succeeded' | 'all', number> {
    const sql = `select count(*) as "all", count(*) filter (where state = 'answered') as succeeded
      from messages indexed by by_age where touched_at >= $since and not open and home = $home and state != 'cancelled'`;
    return this.database.all<Record<'succeeded' | 'all', number>>(sql, { home, since })[0] ?? { succeeded: 0, all: 0 };
  }

  flush(): Promise<void> {
    return this.database.flush();
  }
}
