import type { Database } from '../../../base/store/database.js';
import { isOpen, lastAttempt, type Message, messageRecord, stateOf } from '../message.js';
import type { Heading, Imported, MessageStore, Scan, Summaries } from './store.js';
import { SqliteSummaries } from './summaries.js';
import { ReceiptTable, type RecordKind } from './table.js';

export const MESSAGES: RecordKind<Message> = {
  name: 'message',
  schema: messageRecord,
  columnsOf(message) {
    const { tabId, partOf, phase, queuedAt } = message;
    const attempt = lastAttempt(message);
    return {
      home: tabId,
      partOf,
      state: stateOf(message),
      open: isOpen(message),
      touchedAt: Math.max(queuedAt, attempt?.beganAt ?? 0, ('at' in phase && phase.at) || 0),
      typedAt: attempt?.beganAt,
      promptAt: attempt?.prompt?.at,
    };
  },
};

export class SqliteStore implements MessageStore {
  readonly summaries: Summaries;
  private readonly table: ReceiptTable<Message>;

  constructor(
    private readonly database: Database,
    stateDir: string,
  ) {
    this.table = new ReceiptTable(database, stateDir, MESSAGES);
    this.summaries = new SqliteSummaries(database);
  }

  insert(messages: Omit<Imported, 'reply'>[]): void {
    this.database.add(() => {
      for (const one of messages) this.add({ ...one, reply: undefined });
    });
  }

  update(message: Message, reply?: string): void {
    this.database.amend(() => {
      this.rewrite(message);
      if (reply !== undefined) this.table.putText('replies', message.id, Buffer.from(reply));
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
      this.table.putText('bodies', message.id, body);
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

  get(id: string): Message | undefined {
    return this.table.select('id = $id', { id })[0];
  }

  body(id: string, mostBytes?: number): Buffer | undefined {
    return this.table.text('bodies', id, mostBytes);
  }

  reply(id: string): string | undefined {
    return this.table.text('replies', id)?.toString();
  }

  open(): Message[] {
    return this.table.select('open');
  }

  byRequest(home: string, requestId: string): Message | undefined {
    return this.table.select('request_id = $requestId and +home = $home', { home, requestId })[0];
  }

  byKey(home: string, dedupeKey: string): Message | undefined {
    return this.table.select('home = $home and dedupe_key = $dedupeKey order by seq desc', { home, dedupeKey })[0];
  }

  byPromptTime(at: number): Message[] {
    return this.table.select('(prompt_at = $at or id in (select id from earlier_prompts where at = $at))', { at });
  }

  partsOf(id: string): Message[] {
    return this.table.select('part_of = $id order by rowid', { id });
  }

  lastTyped(tabId: string): Message | undefined {
    return this.table.select('tab_id = $tabId and typed_at is not null order by typed_at desc, rowid desc limit 1', {
      tabId,
    })[0];
  }

  lastSeq(): number {
    return this.database.all<{ seq: number | null }>('select max(seq) as seq from messages')[0]?.seq ?? 0;
  }

  scan({ tabId, home, withParts, states, since, beforeSeq = Number.MAX_SAFE_INTEGER, count }: Scan): Heading[] {
    const noneArrived = states?.every((state) => !['queued', 'delivered', 'answered'].includes(state));
    // Must match the partial index word for word, or SQLite does not use the index.
    const indexed = tabId && noneArrived ? "and state not in ('queued', 'delivered', 'answered')" : '';
    return this.database.all<Heading>(
      `select id, seq, tab_id as tabId, tab, tab_group as "group", workspace from messages
        where seq < $beforeSeq and +touched_at >= $since and ${tabId ? 'tab_id = $tabId' : '$tabId is null'} ${indexed}
          ${withParts ? '' : 'and part_of is null'}          and ($home is null or home = $home) and ($states is null or instr($states, state)) order by seq desc limit $count`,
      { tabId: tabId ?? null, home: home ?? null, states: states?.join() ?? null, since: since ?? 0, beforeSeq, count },
    );
  }

  private add({ message, body, reply }: Imported): void {
    this.table.insert(message);
    if (body) this.table.putText('bodies', message.id, body);
    if (reply !== undefined) this.table.putText('replies', message.id, Buffer.from(reply));
  }

  private rewrite(message: Message): void {
    this.table.update(message);
    const at = message.earlierAttempts.at(-1)?.prompt?.at;
    if (at) this.database.all('insert or ignore into earlier_prompts values ($id, $at)', { id: message.id, at });
  }
}
