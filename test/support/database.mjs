import { rmSync } from 'node:fs';
import { join } from 'node:path';
import sqlite from 'node-sqlite3-wasm';

export function inDatabase(stateDir, task) {
  const file = join(stateDir, 'messages.db');
  rmSync(`${file}.lock`, { recursive: true, force: true });
  const database = new sqlite.Database(file);
  try {
    database.exec('pragma locking_mode = exclusive');
    return task(database);
  } finally {
    database.close();
  }
}

/** Stops the world's daemon, and runs `task` on its stored messages. */
export async function withDatabase(world, task) {
  const { state_dir } = await world.daemon();
  await world.cs('daemon', 'stop');
  return inDatabase(state_dir, task);
}

/** Makes `count` more receipts like the one with that id, each with a reply of `replyBytes`. */
export function copyReceipt(database, id, count, replyBytes) {
  database.exec(`begin;
    create temp table copies as with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < ${count})
      select n, printf('m%09d', n) as copy from numbers;
    insert into messages select copy, seq + n, tab_id, tab, tab_group, workspace, home, copy, null, state, open, touched_at,
      typed_at, prompt_at, json_set(record, '$.id', copy, '$.seq', seq + n, '$.requestId', copy), kind, part_of, kept
      from copies, messages where id = '${id}';
    insert into bodies select copy, bytes from copies, bodies where id = '${id}';
    insert into replies select copy, cast(hex(randomblob(${replyBytes / 2})) as blob) from copies;
    commit`);
}
