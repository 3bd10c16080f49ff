// An `ask` leaves at a limit, and scripts then ask again. These rules keep its work from being done twice.
import { isDeepStrictEqual } from 'node:util';
import type { Send } from '../../protocol/methods/queue.js';
import type { Tab } from '../tabs/tab.js';
import type { Ledger } from './ledger.js';
import { goesOn, isOpen, isStalled, type Message, type MessageRequest } from './message.js';
import { waitsForLimit } from './scheduler.js';

/** For how long a reply that nobody has fetched answers the same question. */
const UNCLAIMED_MS = 3_600_000;
const MOST_UNCLAIMED = 10;
const MOST_KEYS = 100;

export const isAtLimit = (message: Message, tab: Tab): boolean =>
  !message.persist &&
  (isStalled(message) || (message.phase.is === 'waiting' && waitsForLimit(message, tab, Date.now())));

/** One that was never typed fails. One that will go on is remembered, for when it is asked again. */
export function leaveAtLimit(message: Message, tab: Tab, ledger: Ledger): void {
  const { id, phase, repeated } = message;
  const { unclaimed = [] } = tab.record;
  if (phase.is === 'waiting' && !goesOn(message) && !repeated)
    ledger.commit(message, { type: 'failed', reason: 'rate-limit' });
  else if (!unclaimed.includes(id)) tab.note({ unclaimed: [...unclaimed, id].slice(-MOST_UNCLAIMED) });
}

export function claim({ id }: Message, tab: Tab): void {
  const { unclaimed } = tab.record;
  if (unclaimed?.includes(id)) tab.note({ unclaimed: unclaimed.filter((other) => other !== id) });
}

/** The message that an earlier `ask` of the same text left behind, if its reply is still to be had. It now serves this one too. */
export function askAgain(
  tab: Tab,
  body: Buffer,
  { dedupeKey: key, persist, branch }: Send,
  { form, check }: MessageRequest,
  ledger: Ledger,
): Message | undefined {
  const { unclaimed = [], laterKeys = [] } = tab.record;
  const isDue = ({ phase }: Message) => phase.is === 'answered' && Date.now() - (phase.at ?? 0) < UNCLAIMED_MS;
  const messagesOf = (ids: string[]) => ids.flatMap((id) => ledger.get(id) ?? []);
  const keyed = messagesOf(laterKeys.filter((later) => later.key === key).map(({ id }) => id));
  const left = messagesOf(unclaimed).filter((message) => isOpen(message) || isDue(message));
  const hasTerms = (message: Message) =>
    isDeepStrictEqual([message.form, message.check, message.branch?.name], [form, check, branch]);
  const found = [...keyed, ...left].find((message) => hasTerms(message) && ledger.body(message)?.equals(body));
  if (!found) return undefined;
  if (key && key !== found.dedupeKey && !keyed.includes(found))
    tab.save({ laterKeys: [...laterKeys, { key, id: found.id }].slice(-MOST_KEYS) });
  return persist ? ledger.commit(found, { type: 'persisted' }) : found;
}
