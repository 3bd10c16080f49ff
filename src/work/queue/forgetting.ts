// Removes old receipts, a few at a time so that the queues go on.
import { existsSync } from 'node:fs';
import type { Database } from '../../base/store/database.js';
import { mapWithBreaks } from '../../base/system/async.js';
import { removeReceipt } from '../../core/messages/store/table.js';
import { RETENTION_MS } from '../../protocol/limits.js';
import type { WorkServices } from './services.js';

const AT_ONCE = 100;

const OLD = `select id from messages indexed by forgettable where touched_at < $time and not open and not kept
  and id not in (select task from branches where task is not null)
  and (part_of is null or part_of not in (select id from messages where open))`;

/** Finished tasks from a file keep their receipts, but not their replies. */
const OLD_REPLIES = `delete from replies where id in (select id from messages where kept and touched_at < $time and not open
  and id not in (select task from branches where task is not null))`;

/** A receipt stays past its seven days while a task waits for it, or it has a branch or a worktree, or a file lists it as done. */
export async function forgetOldReceipts(
  database: Database,
  { tasks, ledger, pools }: WorkServices,
  now: number,
): Promise<void> {
  const time = now - RETENTION_MS;
  const needed = new Set(tasks.open().flatMap(({ after = [] }) => after));
  const workspaces = database.all<{ workspace: string }>('select distinct workspace from messages where kept');
  const ofWorkspace =
    'select id from messages where kept and workspace = $workspace and touched_at < $time and not open';
  const orphans = workspaces.flatMap(({ workspace }) =>
    existsSync(workspace) ? [] : database.all<{ id: string }>(ofWorkspace, { workspace, time }),
  );
  const old = [...database.all<{ id: string }>(OLD, { time }), ...orphans].filter(({ id }) => !needed.has(id));
  const starts = Array.from({ length: Math.ceil(old.length / AT_ONCE) }, (_, at) => at * AT_ONCE);
  await mapWithBreaks(starts, (at) =>
    database.amend(() => {
      for (const { id } of old.slice(at, at + AT_ONCE))
        if (!tasks.store.progressOf(id)?.isOpen) removeReceipt(database, id);
      database.exec('pragma incremental_vacuum');
    }),
  );
  if (workspaces.length > 0) database.amend(() => database.all(OLD_REPLIES, { time }));
  for (const pool of pools.all()) if (pool.open.size === 0 && pool.since < time) pools.forget(pool);
  ledger.forgetCached();
}
