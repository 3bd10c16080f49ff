import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import { noMatch, type Seen } from '../tabs/select.js';
import { hasExited } from './destination.js';
import type { Ledger } from './ledger.js';
import { isQueued, type Message, stateOf } from './message.js';
import { canHappen } from './message-events.js';
import type { Queues } from './queues.js';
import { willRelaunch } from './relaunching.js';
import { brokenDependency } from './tasks/dependencies.js';

export function findMessage(ledger: Ledger, id: string, call: Pick<Call, 'canSee'>): Message {
  const message = ledger.get(id);
  if (message && call.canSee(message.tabId)) return message;
  throw new CsError(
    'failed',
    `no message "${id}"; receipts are kept for seven days, and \`cs queue list --done\` shows them`,
  );
}

/** Throws unless these can all be queued again. They are of one pool, or else of the tab `seen`. */
export function checkRetries(
  ledger: Ledger,
  seen: Seen | undefined,
  messages: Message[],
  { guest }: Pick<Call, 'guest'>,
): void {
  const [first] = messages;
  if (!first) return;
  if (guest && messages.some(({ check, branch, pool }) => check || branch || pool))
    throw new CsError(
      'forbidden',
      "a guest may not retry a message that has a check, a branch or a pool; ask the machine's owner",
    );
  if (!first.pool) {
    if (!seen)
      throw noMatch(`the tab of ${first.id} is closed; \`cs queue show ${first.id}\` has the text to send elsewhere`);
    if (seen.snapshot.pane.dead && !willRelaunch(seen.tab, ledger)) throw hasExited(seen.tab);
  }
  if (!isQueued(first) && canHappen(first, 'requeued')) ledger.checkRoom(first, messages.length);
}

/** Queues a message again, or sends one that waits sooner. `seen` is its tab, which one of a pool can do without. */
export function retry(
  queues: Queues,
  message: Message,
  seen: Seen | undefined,
  { now, requestId }: { now?: boolean; requestId: string },
): Message {
  const { ledger } = queues;
  const { id } = message;
  const worker = seen && queues.workerOf(seen.tab);
  if (isQueued(message)) {
    if (message.notBefore || message.setback?.retryAt) ledger.commit(message, { type: 'released', from: 'schedule' });
    if (now) ledger.commit(message, { type: 'hurried' });
  } else if (canHappen(message, 'requeued')) {
    const broken = brokenDependency(message, ledger);
    if (broken)
      throw new CsError('failed', `${id} comes after ${broken}, which has not succeeded; retry that one first`);
    const isLast = seen && worker?.input.lastMessage?.id === id;
    const first = isLast && worker.input.holdFor({ kind: 'poke', waitedMs: 0 }, seen.snapshot) === 'stuck';
    ledger.requeue(message, { now, first, requestId });
  } else throw new CsError('failed', `${id} was ${stateOf(message)}; to say it again, send a new message`);
  seen?.tab.setStatus({ hold: worker?.holdAt(seen.snapshot) ?? null });
  worker?.kick();
  return ledger.get(id) ?? message;
}
