// Asking every node at once. One that is offline costs no time, and one that is slow is left out.

import { startTimer } from '../../base/system/async.js';
import { stoppable } from '../../base/system/stoppable.js';
import type { Call } from '../../protocol/handlers.js';
import type { SurveyView } from '../../protocol/surveys.js';
import { LOCAL } from '../../protocol/views.js';
import { labelled } from './labels.js';
import { LISTING_PATIENCE_MS, type Link } from './link.js';
import type { Wire } from './wire.js';

export interface Found<Item> {
  link: Link;
  item: Item;
}

/** In the config's order, but one's own machines first. */
export async function gather<Item>(
  links: Link[],
  ask: (wire: Wire, options: { signal: AbortSignal }) => Promise<Item[]>,
): Promise<Found<Item>[]> {
  const answers = await Promise.allSettled(
    links.map(async (link) => {
      const wire = await link.ifOnline();
      const items = wire ? await ask(wire, { signal: AbortSignal.timeout(LISTING_PATIENCE_MS) }) : [];
      return items.filter(Boolean).map((item) => ({ link, item: labelled(item, link.name) }));
    }),
  );
  const asGuest = ({ link }: Found<Item>) => Number(Boolean(link.wire?.guest));
  const found = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
  return found.sort((a, b) => asGuest(a) - asGuest(b));
}

/** As `gather`, for a caller who cannot go on without the item, and so also waits for nodes that are slow to log in. */
export async function search<Item>(
  links: Link[],
  ask: (wire: Wire, options: { signal: AbortSignal }) => Promise<Item[]>,
): Promise<Found<Item>[]> {
  const late = links.filter((link) => link.view().status === 'connecting');
  const found = await gather(links, ask);
  if (found.length > 0) return found;
  await Promise.allSettled(late.flatMap((link) => (link.problem ? [] : link.connect())));
  return gather(late, ask);
}

/** One machine may be in the config under two names. */
export function distinct<Item>(items: Item[], idOf: (item: Item) => string): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(idOf(item)) && seen.add(idOf(item)));
}

/** `surveys.watch` over this machine and the online nodes. Emits nothing until each has answered once. */
export async function watchAllSurveys(
  links: Link[],
  outer: Call<unknown>,
  watchHere: (call: Call<unknown>) => Promise<unknown>,
): Promise<unknown> {
  const { call, stop } = stoppable(outer);
  const open = new Map<string, SurveyView[]>([[LOCAL, []]]);
  const unheard = new Set([LOCAL, ...links.map(({ name }) => name)]);
  const tell = async () => {
    if (unheard.size === 0) await call.emit({ surveys: distinct([...open.values()].flat(), ({ id }) => id) });
  };
  const hear = (node: string) => (event: unknown) => {
    open.set(node, labelled(event as { surveys: SurveyView[] }, node).surveys);
    unheard.delete(node);
    return tell();
  };

  for (const link of links) {
    const onEvent = hear(link.name);
    const giveUp = () => void onEvent({ surveys: [] });
    const late = startTimer(2 * LISTING_PATIENCE_MS, () => unheard.has(link.name) && giveUp());
    link
      .ifOnline()
      .then((wire) => wire?.call('surveys.watch', {}, { signal: call.signal, onEvent }))
      .finally(() => clearTimeout(late))
      .then(giveUp, giveUp);
  }
  return watchHere({ ...call, emit: hear(LOCAL) }).finally(() => stop.abort());
}
