// An `ask` leaves at a limit, and scripts then ask again. These rules keep its work from being done twice.
import { isDeepStrictEqual } from 'node:util';
import { isOpen, isStalled, type Message, receiptIdOf } from '../../core/messages/message.js';
import { waitsForLimit } from '../../core/messages/scheduler.js';
import { kindOf } from '../../core/tabs/limit.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Send } from '../../protocol/methods/queue.js';
import type { TaskRequest } from '../tasks/task.js';
import { deliveredAt, isTask, type Receipt } from './receipt.js';
import type { WorkServices } from './services.js';

/** For how long a reply that nobody has fetched answers the same question. */
const UNCLAIMED_MS = 3_600_000;
const MOST_UNCLAIMED = 10;
const MOST_KEYS = 100;

export const isAtLimit = (message: Message, tab: Tab): boolean =>
  !message.persist &&
  ((isStalled(message) && message.attempt?.stalled !== 'no-answer') ||
    (message.phase.is === 'waiting' && waitsForLimit(message, tab, Date.now())));

/** Fails a message that was never typed. Any other is remembered, in case the same text is asked again. */
export function leaveAtLimit(receipt: Receipt, message: Message, tab: Tab, { ledger }: WorkServices): void {
  const id = receiptIdOf(message);
  const { unclaimed = [] } = tab.record;
  if (message.phase.is === 'waiting' && !message.setback && !deliveredAt(receipt) && !receipt.repeated)
    ledger.commit(message, { type: 'failed', reason: kindOf(tab.record.limit) });
  else if (!unclaimed.includes(id)) tab.note({ unclaimed: [...unclaimed, id].slice(-MOST_UNCLAIMED) });
}

export function claim({ id }: Receipt, tab: Tab): void {
  const { unclaimed } = tab.record;
  if (unclaimed?.includes(id)) tab.note({ unclaimed: unclaimed.filter((other) => other !== id) });
}

/** Reuses the receipt of an earlier `ask` of the same text, if its reply is pending or unfetched. */
export function askAgain(
  tab: Tab,
  body: Buffer,
  { dedupeKey: key, persist, branch }: Send,
  { form, check }: TaskRequest,
  { receipts, ledger, tasks }: WorkServices,
): Receipt | undefined {
  const { unclaimed = [], laterKeys = [] } = tab.record;
  const isDue = ({ phase }: Receipt) => phase.is === 'answered' && Date.now() - (phase.at ?? 0) < UNCLAIMED_MS;
  const receiptsOf = (ids: string[]) => ids.flatMap((id) => receipts.get(id) ?? []);
  const keyed = receiptsOf(laterKeys.filter((later) => later.key === key).map(({ id }) => id));
  const left = receiptsOf(unclaimed).filter((one) => isOpen(one) || isDue(one));
  const hasTerms = (one: Receipt) => {
    const own: Partial<TaskRequest> = one;
    return isDeepStrictEqual([own.form, own.check, own.branch?.name], [form, check, branch]);
  };
  const found = [...keyed, ...left].find((one) => hasTerms(one) && ledger.body(one)?.equals(body));
  if (!found) return undefined;
  if (key && key !== found.dedupeKey && !keyed.includes(found))
    tab.save({ laterKeys: [...laterKeys, { key, id: found.id }].slice(-MOST_KEYS) });
  const message = receipts.promptOf(found);
  if (persist && message) ledger.commit(message, { type: 'persisted' });
  if (persist && isTask(found)) tasks.commit(found.id, { persist });
  return found;
}
