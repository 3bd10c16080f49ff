// Reading very many receipts at once. SQLite takes the records apart, as doing that row by row is ten times slower.
import type { Database } from '../../../base/store/database.js';
import type { Brief, Period, Summaries, Tally } from './store.js';

/** A damaged record is left for whoever reads it whole to set aside. */
const ENDED = 'touched_at between $since and $until and not open and json_valid(record)';

/** Each ends in a NUL, which none can hold, as `substr` stops at one. */
const startsOf = (table: string) =>
  `cast(group_concat(coalesce((select substr(cast(bytes as text), 1, $characters) from ${table}
    where ${table}.id = page.id), '') || char(0), '') as blob)`;

export class SqliteSummaries implements Summaries {
  constructor(private readonly database: Database) {}

  /** The `limit` keeps whole records out of the sort. */
  tallies({ since, until }: Period): Tally[] {
    const rows = this.database.all<Omit<Tally, 'ids'> & { ids: string | null }>(
      `select tab_id as tabId, tab, tab_group as "group", workspace, state, reason, count(*) as count,
          total(input) as input, total(output) as output, group_concat(id) as ids
        from (select tab_id, tab, tab_group, workspace, state, record ->> '$.phase.usage.input' as input,
            record ->> '$.phase.usage.output' as output, record ->> '$.phase.reason' as reason,
            iif(state in ('delivered', 'answered'), null, id) as id
          from messages where ${ENDED} limit -1)
        group by tab_id, state, reason`,
      { since, until },
    );
    return rows.map((row) => ({ ...row, ids: row.ids?.split(',') ?? [] }));
  }

  briefs(tabIds: string[], { since, until }: Period, afterRow: number, count: number, characters: number): Brief[] {
    // Quoting the texts as JSON would cost more than all the rest.
    const [page] = this.database.all<{ facts: string; bodies: Uint8Array | null; replies: Uint8Array | null }>(
      `select json_group_array(json_array(id, row, touched_at, tab_id, state,
            json_extract(record, '$.kind', '$.from', '$.attempt.deliveredAt', '$.phase'))) as facts,
          ${startsOf('bodies')} as bodies, ${startsOf('replies')} as replies
        from (select rowid as row, id, touched_at, tab_id, state, record from messages indexed by by_age
          where (touched_at > $since or rowid > $afterRow) and ${ENDED}
            and tab_id in (select value from json_each($tabIds))
          order by touched_at, rowid limit $count) as page`,
      { since, until, afterRow, count, characters, tabIds: JSON.stringify(tabIds) },
    );
    const [bodies, replies] = [page?.bodies, page?.replies].map((bytes) =>
      Buffer.from(bytes ?? [])
        .toString()
        .split('\0'),
    );
    const rows: [string, number, number, string, Brief['state'], Brief['facts']][] = JSON.parse(page?.facts ?? '[]');
    return rows.map(([id, row, at, tabId, state, facts], index) => {
      return { id, row, at, tabId, state, facts, body: bodies?.[index] ?? '', reply: replies?.[index] ?? '' };
    });
  }
}
