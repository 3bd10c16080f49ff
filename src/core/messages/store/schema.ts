// The state database: its tables, and how one of an earlier format is brought up to date.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Database, isCorruption } from '../../../base/store/database.js';
import { moveAside, newerFormat } from '../../../base/store/folder.js';
import { report } from '../../../base/system/diagnostics.js';
import { unless } from '../../../base/system/expected.js';
import { FORMAT } from '../../../protocol/version.js';
import { REPLY_START } from './summaries.js';

const FILE_NAME = 'messages.db';

/** `record` is the whole receipt, and the other columns repeat what is searched by. */
const FORMAT_2 = `
  create table messages (
    id text primary key, seq integer not null, tab_id text not null, tab text not null, tab_group text not null,
    workspace text not null, home text not null, request_id text not null, dedupe_key text, state text not null, open integer not null,
    touched_at integer not null, typed_at integer, prompt_at integer, record text not null);
  create table bodies (id text primary key, bytes blob not null);
  create table replies (id text primary key, bytes blob not null);
  create table earlier_prompts (id text not null, at integer not null, primary key (id, at));
  create table dependencies (needed text not null, id text not null, primary key (needed, id));
  create index by_earlier_prompt on earlier_prompts (at);
  create index reply_starts on replies (id, ${REPLY_START});
  create index by_seq on messages (seq);
  create index by_request on messages (request_id);
  create index by_key on messages (home, dedupe_key) where dedupe_key is not null;
  create index still_open on messages (open) where open;
  create index by_age on messages (touched_at);
  create index by_typing on messages (tab_id, typed_at) where typed_at is not null;
  create index by_prompt on messages (prompt_at) where prompt_at is not null;
  create index not_arrived on messages (tab_id, seq) where state not in ('queued', 'delivered', 'answered');`;

/** Upper layers keep receipts of other kinds in the same table, so that one query lists them all. */
const FORMAT_3 = `
  alter table messages add column kind text not null default 'message';
  alter table messages add column part_of text;
  alter table messages add column kept integer not null default 0;
  create index by_whole on messages (part_of) where part_of is not null;`;

/** Adds an upper layer's tables, and moves its records, in the transaction that raises the format. */
export type Upgrade = (database: Database) => void;

/** Runs the start-up queries to detect damage. A full integrity check would slow the start as the file grows. */
function probe(database: Database): void {
  database.all('select record from messages where open');
  database.all('select max(seq) from messages');
  database.all('select max(request_id) from messages');
  database.all('select max(tab_id) from messages where typed_at is not null');
}

function openWithSchema(file: string, upgrade?: Upgrade): Database {
  const database = new Database(file);
  try {
    const format = database.all<{ user_version: number }>('pragma user_version')[0]?.user_version ?? 0;
    if (format > FORMAT) throw newerFormat(file, format);
    if (format < FORMAT)
      database.amend(() => {
        if (format === 0) database.exec(FORMAT_2);
        database.exec(FORMAT_3);
        upgrade?.(database);
        database.exec(`pragma user_version = ${FORMAT}`);
      });
    probe(database);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

/** A damaged file is set aside, and a new one begun. */
export function openDatabase(stateDir: string, upgrade?: Upgrade): Database {
  const file = join(stateDir, FILE_NAME);
  const opened = unless(isCorruption, () => openWithSchema(file, upgrade));
  if (opened) return opened;
  report(`${file} is damaged`);
  for (const part of [file, `${file}-wal`].filter(existsSync)) moveAside(stateDir, part);
  return openWithSchema(file, upgrade);
}
