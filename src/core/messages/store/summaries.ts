// Reads very many receipts at once. Fetching a value from SQLite is slow, so each page is fetched as one value.
import type { Database } from '../../../base/store/database.js';
import type { Brief, Period, Summaries, Tally } from './store.js';

const ENDED = 'touched_at between $since and $until and not open and part_of is null';

/** Longer than any report shows. The expression is indexed, so that long replies are not read in full. */
export const REPLY_START = 'substr(cast(bytes as text), 1, 300)';

/** NUL is a safe separator, as `substr` stops at one. */
const startOf = (text: string, from: string) =>
  `coalesce((select substr(${text}, 1, $characters) from ${from} where id = page.id), '')`;

const joined = (value: string) => `cast(group_concat(${value}, char(0)) as blob)`;

const parted = (bytes: Uint8Array | null | undefined) =>
  bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString().split('\0') : [];

export class SqliteSummaries implements Summaries {
  constructor(private readonly database: Database) {}

  /** The `limit` keeps whole records out of the sort. */
  tallies({ since, until }: Period): Tally[] {
    const rows = this.database.all<Omit<Tally, 'ids'> & { ids: string | null }>(
      `select tab_id as tabId, tab, tab_group as "group", workspace, state, reason, count(*) as count, group_concat(id) as ids
        from (select tab_id, tab, tab_group, workspace, state, iif(state in ('delivered', 'answered'), null, id) as id,
            iif(state != 'answered' and json_valid(record), record ->> '$.phase.reason', null) as reason
          from messages where ${ENDED} limit -1)
        group by tab_id, state, reason`,
      { since, until },
    );
    return rows.map((row) => ({ ...row, ids: row.ids?.split(',') ?? [] }));
  }

  briefs(tabIds: string[], { since, until }: Period, afterRow: number, count: number, characters: number): Brief[] {
    const [page] = this.database.all<Record<'places' | 'records' | 'bodies' | 'replies', Uint8Array | null>>(
      `select ${joined("touched_at || ' ' || row || ' ' || id")} as places, ${joined('record')} as records,
          ${joined(startOf('cast(bytes as text)', 'bodies'))} as bodies, ${joined(startOf(REPLY_START, 'replies indexed by reply_starts'))} as replies
        from (select rowid as row, id, touched_at, record from messages indexed by by_age
          where (touched_at > $since or rowid > $afterRow) and ${ENDED}
            and tab_id in (select value from json_each($tabIds))
          order by touched_at, rowid limit $count) as page`,
      { since, until, afterRow, count, characters, tabIds: JSON.stringify(tabIds) },
    );
    const [records, bodies, replies] = [parted(page?.records), parted(page?.bodies), parted(page?.replies)];
    return parted(page?.places).map((place, index) => {
      const [at, row, id = ''] = place.split(' ');
      const texts = { record: records[index] ?? '', body: bodies[index] ?? '', reply: replies[index] ?? '' };
      return { at: Number(at), row: Number(row), id, ...texts };
    });
  }
}
