import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Seen } from '../tabs/select.js';
import { hasExited } from './enqueuer.js';
import type { Ledger } from './ledger.js';
import { isQueued, type Message, stateOf } from './message.js';
import type { Queues } from './queues.js';
import { willRelaunch } from './relaunching.js';
import { canHappen } from './transition.js';

export function findMessage(ledger: Ledger, id: string, call: Pick<Call, 'canSee'>): Message {
  const message = ledger.get(id);
  if (message && call.canSee(message.tabId)) return message;
  throw new CsError(
    'failed',
    `no message "${id}"; receipts are kept for seven days, and \`cs queue list --done\` shows them`,
  );
}

/** Throws unless that many messages like this one can go back in their tab's queue. */
export function checkRetries(ledger: Ledger, { tab, snapshot }: Seen, message: Message, count: number): void {
  if (snapshot.pane.dead && !willRelaunch(tab, ledger)) throw hasExited(tab);
  ledger.checkRoom(message, count);
}

/** Queues a message again, or sends one that waits sooner. `seen` is its tab. */
export function retry(
  queues: Queues,
  message: Message,
  { tab, snapshot }: Seen,
  { now, requestId }: { now?: boolean; requestId: string },
): Message {
  const { ledger } = queues;
  const { id } = message;
  if (snapshot.pane.dead && !willRelaunch(tab, ledger)) throw hasExited(tab);
  const worker = queues.workerOf(tab);
  if (isQueued(message)) {
    if (message.notBefore || message.setback?.retryAt) ledger.commit(message, { type: 'released', from: 'schedule' });
    if (now) ledger.commit(message, { type: 'hurried' });
  } else if (canHappen(message, 'requeued')) {
    const first =
      worker.input.lastMessage?.id === id && worker.input.holdFor({ kind: 'poke', waitedMs: 0 }, snapshot) === 'stuck';
    ledger.requeue(message, { now, first, requestId });
  } else throw new CsError('failed', `${id} was ${stateOf(message)}; to say it again, send a new message`);
  tab.setStatus({ hold: worker.holdAt(snapshot) ?? null });
  worker.kick();
  return ledger.get(id) ?? message;
}
