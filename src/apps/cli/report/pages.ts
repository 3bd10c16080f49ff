import type { Client } from '../../../client/client.js';
import type { Ending, Overview, Place } from '../../../protocol/report.js';
import type { MessageView } from '../../../protocol/views.js';

const SHOWN_AT_ONCE = 10;

/** Asks for the next page while the caller prints this one, and no further ahead than that. */
async function* pages<Page extends { next?: Place }>(
  { tabs, since, until }: Overview,
  read: (page: { tabs: string[]; from: Place; until: number }) => Promise<Page>,
): AsyncGenerator<Page> {
  const ids = tabs.flatMap(({ session_id, outcomes }) => (outcomes.length > 0 ? session_id : []));
  let coming: Promise<Page> | undefined = read({ tabs: ids, from: { at: since, row: 0 }, until });
  while (coming) {
    const page: Page = await coming;
    coming = page.next && read({ tabs: ids, from: page.next, until });
    // A failure is thrown by the next iteration's await, if there is one.
    coming?.catch(() => {});
    // Yields to the event loop, so that the request is sent.
    await new Promise(setImmediate);
    yield page;
  }
}

/** Ids of the open messages. One that ends in the overview's millisecond is also among the endings. */
const leftIn = ({ left }: Overview) => new Set(left.map(({ id }) => id));

export async function* endingsOf(client: Client, overview: Overview, characters: number): AsyncGenerator<Ending[]> {
  const left = leftIn(overview);
  for await (const { endings } of pages(overview, (page) => client.call('report.endings', { ...page, characters })))
    yield endings.filter(([id]) => !left.has(id));
}

export async function* endedReceiptsOf(client: Client, overview: Overview): AsyncGenerator<MessageView[]> {
  const left = leftIn(overview);
  for await (const { messages } of pages(overview, (page) => client.call('report.receipts', page)))
    yield messages.filter(({ id }) => !left.has(id));
}

export async function* openReceiptsOf(client: Client, { left }: Overview): AsyncGenerator<MessageView[]> {
  for (let at = 0; at < left.length; at += SHOWN_AT_ONCE)
    yield Promise.all(left.slice(at, at + SHOWN_AT_ONCE).map(({ id }) => client.call('queue.show', { id })));
}
