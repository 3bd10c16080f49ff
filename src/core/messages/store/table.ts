import type * as z from 'zod';
import { type Database, isCorruption, type Values } from '../../../base/store/database.js';
import { keepAside } from '../../../base/store/folder.js';
import { report } from '../../../base/system/diagnostics.js';
import { parseJson, unless } from '../../../base/system/expected.js';
import type { MessageState } from '../../../protocol/views.js';
import type { Message } from '../message.js';

type Stored = Pick<Message, 'id' | 'seq' | 'tabId' | 'tab' | 'group' | 'workspace' | 'requestId' | 'dedupeKey'>;

/** The searchable columns that are derived from a record. */
export interface Columns {
  /** The tab or the pool that it was sent to. */
  home: string;
  state: MessageState;
  open: boolean;
  touchedAt: number;
  typedAt?: number;
  promptAt?: number;
  partOf?: string;
  /** Kept however old it gets. */
  kept?: boolean;
}

export interface RecordKind<T> {
  name: string;
  schema: z.ZodType<T>;
  columnsOf(record: T): Columns;
}

/** Removes a receipt of any kind, with its texts. */
export function removeReceipt(database: Database, id: string): void {
  for (const table of ['messages', 'bodies', 'replies', 'earlier_prompts'])
    database.all(`delete from ${table} where id = $id`, { id });
  database.all('delete from dependencies where needed = $id', { id });
}

/** The receipts of one kind, and their texts. Transactions are the caller's. */
export class ReceiptTable<T extends Stored> {
  constructor(
    private readonly database: Database,
    private readonly stateDir: string,
    private readonly kind: RecordKind<T>,
  ) {}

  insert(record: T): void {
    const { group, workspace, dedupeKey = null } = record;
    const { home, partOf = null } = this.kind.columnsOf(record);
    this.database.all(
      `insert into messages values ($id, $seq, $tabId, $tab, $group, $workspace, $home, $requestId, $dedupeKey, $state, $open,
        $touchedAt, $typedAt, $promptAt, $record, $kind, $partOf, $kept)`,
      { ...this.progressOf(record), group, workspace, home, dedupeKey, kind: this.kind.name, partOf },
    );
  }

  update(record: T): void {
    this.database.all(
      `update messages set seq = $seq, tab_id = $tabId, tab = $tab, request_id = $requestId, state = $state, open = $open,
        touched_at = $touchedAt, typed_at = $typedAt, prompt_at = $promptAt, record = $record, kept = $kept where id = $id`,
      this.progressOf(record),
    );
  }

  /** A record that cannot be read is set aside with its text, and the rest goes on. */
  select(condition: string, values?: Values): T[] {
    const { name, schema } = this.kind;
    const rows = this.database.all<{ id: string; record: string }>(
      `select id, record from messages where kind = '${name}' and ${condition}`,
      values,
    );
    return rows.flatMap(({ id, record }) => {
      const read = schema.safeParse(parseJson(record)).data;
      if (read) return [read];
      report(`${name} ${id} is damaged`);
      keepAside(this.stateDir, `${name}-${id}.txt`, `${record}\n${this.text('bodies', id) ?? ''}`);
      this.database.amend(() => removeReceipt(this.database, id));
      return [];
    });
  }

  putText(table: 'bodies' | 'replies', id: string, bytes: Buffer): void {
    // An empty array is bound as null.
    this.database.all(`insert or replace into ${table} values ($id, coalesce($bytes, x''))`, { id, bytes });
  }

  text(table: 'bodies' | 'replies', id: string, mostBytes = 2 ** 31 - 1): Buffer | undefined {
    const sql = `select substr(bytes, 1, $mostBytes) as bytes from ${table} where id = $id`;
    const [row] =
      unless(isCorruption, () => this.database.all<{ bytes: Uint8Array | null }>(sql, { id, mostBytes })) ?? [];
    return row && Buffer.from(row.bytes ?? []);
  }

  private progressOf(record: T): Values {
    const { id, seq, tabId, tab, requestId } = record;
    const { state, open, touchedAt, typedAt = null, promptAt = null, kept = false } = this.kind.columnsOf(record);
    const flags = { open: Number(open), kept: Number(kept) };
    return {
      id,
      seq,
      tabId,
      tab,
      requestId,
      state,
      touchedAt,
      typedAt,
      promptAt,
      record: JSON.stringify(record),
      ...flags,
    };
  }
}
