import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Database, isCorruption, type Values } from '../../../base/store/database.js';
import { keepAside, moveAside, newerFormat } from '../../../base/store/folder.js';
import { report } from '../../../base/system/diagnostics.js';
import { parseJson, unless } from '../../../base/system/expected.js';
import { FORMAT } from '../../../protocol/version.js';
import { homeOf, isOpen, lastAttempt, type Message, messageRecord, stateOf } from '../message.js';
import type { Heading, Imported, MessageStore, Scan, Summaries } from './store.js';
import { REPLY_START, SqliteSummaries } from './summaries.js';

const FILE_NAME = 'messages.db';

/** `record` is the whole message. The other columns repeat what is searched by. */
const SCHEMA = `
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
  create index not_arrived on messages (tab_id, seq) where state not in ('queued', 'delivered', 'answered');
  pragma user_version = ${FORMAT};`;

function progressOf(message: Message): Values {
  const { id, seq, tabId, tab, requestId, phase, queuedAt } = message;
  const attempt = lastAttempt(message);
  return {
    ...{ id, seq, tabId, tab, request_id: requestId, state: stateOf(message), open: Number(isOpen(message)) },
    touched_at: Math.max(queuedAt, attempt?.beganAt ?? 0, ('at' in phase && phase.at) || 0),
    typed_at: attempt?.beganAt ?? null,
    prompt_at: attempt?.prompt?.at ?? null,
    record: JSON.stringify(message),
  };
}

/** Touches what every start reads. Checking the whole file would make the start grow with it. */
function probe(database: Database): void {
  database.all('select record from messages where open');
  database.all('select max(seq) from messages');
  database.all('select max(request_id) from messages');
  database.all('select max(tab_id) from messages where typed_at is not null');
}

function openWithSchema(file: string): Database {
  const database = new Database(file);
  try {
    const format = database.all<{ user_version: number }>('pragma user_version')[0]?.user_version ?? 0;
    if (format > FORMAT) throw newerFormat(file, format);
    if (format === 0) database.amend(() => database.exec(SCHEMA));
    probe(database);
    return database;
  } catch (error) {
    database.close();
    throw error;
  }
}

export class SqliteStore implements MessageStore {
  readonly summaries: Summaries;
  private readonly database: Database;

  constructor(private readonly stateDir: string) {
    const file = join(stateDir, FILE_NAME);
    const opened = unless(isCorruption, () => openWithSchema(file));
    if (!opened) {
      report(`${file} is damaged`);
      for (const part of [file, `${file}-wal`].filter(existsSync)) moveAside(stateDir, part);
    }
    this.database = opened ?? openWithSchema(file);
    this.summaries = new SqliteSummaries(this.database);
  }

  insert(messages: Omit<Imported, 'reply'>[]): void {
    this.database.add(() => {
      for (const one of messages) this.add({ ...one, reply: undefined });
    });
  }

  update(message: Message, reply?: string): void {
    this.database.amend(() => {
      this.rewrite(message);
      if (reply !== undefined) this.putText('replies', message.id, Buffer.from(reply));
    });
  }

  updateAll(messages: Message[]): void {
    this.database.amend(() => {
      for (const message of messages) this.rewrite(message);
    });
  }

  replace(message: Message, body: Buffer): void {
    this.database.add(() => {
      this.rewrite(message);
      this.putText('bodies', message.id, body);
    });
  }

  import(messages: Iterable<Imported>): void {
    this.database.add(() => {
      for (const one of messages) if (!this.get(one.message.id)) this.add(one);
    });
    this.database.checkpoint();
  }

  flush(): Promise<void> {
    return this.database.flush();
  }

  prune(time: number, count: number): number {
    const sql = 'select id from messages where touched_at < $time and not open limit $count';
    const old = this.database.all<{ id: string }>(sql, { time, count });
    if (old.length === 0) return 0;
    this.database.amend(() => {
      for (const { id } of old) this.remove(id);
      this.database.exec('pragma incremental_vacuum');
    });
    return old.length;
  }

  get(id: string): Message | undefined {
    return this.select('id = $id', { id })[0];
  }

  body(id: string, mostBytes?: number): Buffer | undefined {
    return this.text('bodies', id, mostBytes);
  }

  reply(id: string): string | undefined {
    return this.text('replies', id)?.toString();
  }

  open(): Message[] {
    return this.select('open');
  }

  byRequest(home: string, requestId: string): Message | undefined {
    return this.select('request_id = $requestId and +home = $home', { home, requestId })[0];
  }

  byKey(home: string, dedupeKey: string): Message | undefined {
    return this.select('home = $home and dedupe_key = $dedupeKey', { home, dedupeKey })[0];
  }

  failedAfter(needed?: string): Message[] {
    const sought = needed ? '$needed' : 'select id from messages where open and $needed is null';
    const condition = `id in (select id from dependencies where needed in (${sought})) and state = 'failed' order by +seq`;
    return this.select(condition, { needed: needed ?? null });
  }

  endedIn(home: string, since: number): Record<'succeeded' | 'all', number> {
    const sql = `select count(*) as "all", count(*) filter (where state = 'answered') as succeeded
      from messages indexed by by_age where touched_at >= $since and not open and home = $home and state != 'cancelled'`;
    return this.database.all<Record<'succeeded' | 'all', number>>(sql, { home, since })[0] ?? { succeeded: 0, all: 0 };
  }

  byPromptTime(at: number): Message[] {
    return this.select('prompt_at = $at or id in (select id from earlier_prompts where at = $at)', { at });
  }

  lastTyped(tabId: string): Message | undefined {
    return this.select('tab_id = $tabId and typed_at is not null order by typed_at desc, rowid desc limit 1', {
      tabId,
    })[0];
  }

  lastSeq(): number {
    return this.database.all<{ seq: number | null }>('select max(seq) as seq from messages')[0]?.seq ?? 0;
  }

  scan({ tabId, home, states, since, beforeSeq = Number.MAX_SAFE_INTEGER, count }: Scan): Heading[] {
    const noneArrived = states?.every((state) => !['queued', 'delivered', 'answered'].includes(state));
    // Written as in its index, which SQLite would otherwise pass over.
    const indexed = tabId && noneArrived ? "and state not in ('queued', 'delivered', 'answered')" : '';
    return this.database.all<Heading>(
      `select id, seq, tab_id as tabId, tab, tab_group as "group", workspace from messages
        where seq < $beforeSeq and +touched_at >= $since and ${tabId ? 'tab_id = $tabId' : '$tabId is null'} ${indexed}
          and ($home is null or home = $home) and ($states is null or instr($states, state)) order by seq desc limit $count`,
      { tabId: tabId ?? null, home: home ?? null, states: states?.join() ?? null, since: since ?? 0, beforeSeq, count },
    );
  }

  close(): void {
    this.database.close();
  }

  private add({ message, body, reply }: Imported): void {
    const { id, group, workspace, dedupeKey = null, after = [] } = message;
    this.database.all(
      `insert into messages values ($id, $seq, $tabId, $tab, $group, $workspace, $home, $request_id, $dedupeKey, $state, $open,
        $touched_at, $typed_at, $prompt_at, $record)`,
      { ...progressOf(message), group, workspace, home: homeOf(message), dedupeKey },
    );
    for (const needed of after)
      this.database.all('insert or ignore into dependencies values ($needed, $id)', { needed, id });
    if (body) this.putText('bodies', message.id, body);
    if (reply !== undefined) this.putText('replies', message.id, Buffer.from(reply));
  }

  private rewrite(message: Message): void {
    this.database.all(
      `update messages set seq = $seq, tab_id = $tabId, tab = $tab, request_id = $request_id, state = $state, open = $open,
        touched_at = $touched_at, typed_at = $typed_at, prompt_at = $prompt_at, record = $record where id = $id`,
      progressOf(message),
    );
    const at = message.earlierAttempts.at(-1)?.prompt?.at;
    if (at) this.database.all('insert or ignore into earlier_prompts values ($id, $at)', { id: message.id, at });
  }

  private remove(id: string): void {
    for (const table of ['messages', 'bodies', 'replies', 'earlier_prompts'])
      this.database.all(`delete from ${table} where id = $id`, { id });
    this.database.all('delete from dependencies where needed = $id', { id });
  }

  private putText(table: 'bodies' | 'replies', id: string, bytes: Buffer): void {
    // An empty array is bound as null.
    this.database.all(`insert or replace into ${table} values ($id, coalesce($bytes, x''))`, { id, bytes });
  }

  private text(table: 'bodies' | 'replies', id: string, mostBytes = 2 ** 31 - 1): Buffer | undefined {
    const sql = `select substr(bytes, 1, $mostBytes) as bytes from ${table} where id = $id`;
    const [row] =
      unless(isCorruption, () => this.database.all<{ bytes: Uint8Array | null }>(sql, { id, mostBytes })) ?? [];
    return row && Buffer.from(row.bytes ?? []);
  }

  /** A record that is not a message is set aside with its text, and the rest goes on. */
  private select(condition: string, values?: Values): Message[] {
    const rows = this.database.all<{ id: string; record: string }>(
      `select id, record from messages where ${condition}`,
      values,
    );
    return rows.flatMap(({ id, record }) => {
      const message = messageRecord.safeParse(parseJson(record)).data;
      if (message) return message;
      report(`message ${id} is damaged`);
      keepAside(this.stateDir, `message-${id}.txt`, `${record}\n${this.body(id) ?? ''}`);
      this.database.amend(() => this.remove(id));
      return [];
    });
  }
}
