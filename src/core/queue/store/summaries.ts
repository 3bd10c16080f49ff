// Reading very many receipts at once. SQLite takes the records apart, as doing that row by row is ten times slower.
import type { Database } from '../../../base/store/database.js';
import type { Brief, Period, Summaries, Tally } from './store.js';

/** A damaged record is left for whoever reads it whole to set aside. */
const ENDED = 'touched_at between $since and $until and not open and json_valid(record)';

const startOf = (table: string) =>
  `(select substr(cast(bytes as text), 1, $characters) from ${table} where ${table}.id = page.id)`;

export class SqliteSummaries implements Summaries {
  constructor(private readonly database: Database) {}

  tallies({ since, until }: Period): Tally[] {
    const rows = this.database.all<Omit<Tally, 'ids'> & { ids: string | null }>(
      `select tab_id as tabId, tab, tab_group as "group", workspace, state, record ->> '$.phase.reason' as reason,
          count(*) as count, total(record ->> '$.phase.usage.input') as input,
          total(record ->> '$.phase.usage.output') as output,
          group_concat(id) filter (where state not in ('delivered', 'answered')) as ids
        from messages where ${ENDED} group by tab_id, state, reason`,
      { since, until },
    );
    return rows.map((row) => ({ ...row, ids: row.ids?.split(',') ?? [] }));
  }

  briefs(tabIds: string[], { since, until }: Period, afterRow: number, count: number, characters: number): Brief[] {
    const [page] = this.database.all<{ json: Uint8Array }>(
      `select cast(json_group_array(json_object('id', id, 'row', row, 'at', touched_at, 'tabId', tab_id, 'state', state,
          'facts', json_extract(record, '$.kind', '$.from', '$.attempt.deliveredAt', '$.phase'),
          'body', ${startOf('bodies')}, 'reply', ${startOf('replies')})) as blob) as json
        from (select rowid as row, id, touched_at, tab_id, state, record from messages indexed by by_age
          where (touched_at > $since or rowid > $afterRow) and ${ENDED}
            and tab_id in (select value from json_each($tabIds))
          order by touched_at, rowid limit $count) as page`,
      { since, until, afterRow, count, characters, tabIds: JSON.stringify(tabIds) },
    );
    return JSON.parse(Buffer.from(page?.json ?? []).toString());
  }
}
