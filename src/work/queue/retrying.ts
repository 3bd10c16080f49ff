import { isOpen } from '../../core/messages/message.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import { canHappen } from '../../core/messages/transition.js';
import { noMatch, type Seen } from '../../core/tabs/select.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Task } from '../tasks/task.js';
import { hasExited } from './destination.js';
import { isQueued, isTask, type Receipt, stateOf } from './receipt.js';
import type { WorkServices } from './services.js';
import { checkRoom } from './storing.js';

interface Again {
  now?: boolean;
  requestId: string;
}

const canBeRetried = (receipt: Receipt) =>
  isTask(receipt)
    ? !isOpen(receipt) && !['answered', 'delivered'].includes(receipt.phase.is)
    : canHappen(receipt, 'requeued');

/** Throws unless all `receipts` can be queued again. They belong to one pool, or to the tab `seen`. */
export function checkRetries(
  services: WorkServices,
  seen: Seen | undefined,
  receipts: Receipt[],
  { guest }: Pick<Call, 'guest'>,
): void {
  const [first] = receipts;
  if (!first) return;
  if (guest && receipts.some((one) => isTask(one) && (one.check || one.branch || one.pool)))
    throw new CsError(
      'forbidden',
      "a guest may not retry a message that has a check, a branch or a pool; ask the machine's owner",
    );
  if (!first.pool) {
    if (!seen)
      throw noMatch(`the tab of ${first.id} is closed; \`cs queue show ${first.id}\` has the text to send elsewhere`);
    if (seen.snapshot.pane.dead && !willRelaunch(seen.tab, services.ledger)) throw hasExited(seen.tab);
  }
  if (canBeRetried(first)) checkRoom(first, receipts.length, services);
}

/** Whether the message's text is still in the composer, and needs only Enter. */
function isStuck({ queues }: WorkServices, seen: Seen | undefined, messageId: string | undefined): boolean {
  const input = seen && queues.workerOf(seen.tab).input;
  return (
    !!input &&
    input.lastMessage?.id === messageId &&
    input.holdFor({ kind: 'poke', waitedMs: 0 }, seen.snapshot) === 'stuck'
  );
}

function retryTask(services: WorkServices, task: Task, seen: Seen | undefined, { now, requestId }: Again): void {
  const { dependencies, control, ledger } = services;
  const broken = dependencies.broken(task);
  if (broken)
    throw new CsError('failed', `${task.id} comes after ${broken}, which has not succeeded; retry that one first`);
  const stuck = isStuck(services, seen, task.sent.last) && ledger.get(task.sent.last ?? '');
  if (!stuck || !canHappen(stuck, 'requeued')) return void control.retry(task, { now, requestId });
  ledger.requeue(stuck, { now, first: true });
  control.retry(task, {
    requestId,
    tabId: task.tabId,
    tab: task.tab,
    says: task.says,
    round: task.round,
    prompt: { id: stuck.id },
  });
}

/** Requeues an ended receipt, or hurries a waiting one. `seen` is its tab, and is optional for a pool's task. */
export function retry(services: WorkServices, receipt: Receipt, seen: Seen | undefined, again: Again): Receipt {
  const { ledger, tasks, receipts, queues } = services;
  const { id } = receipt;
  if (isQueued(receipt)) {
    const message = receipts.promptOf(receipt);
    if (message?.notBefore || message?.setback?.retryAt) ledger.commit(message, { type: 'released', from: 'schedule' });
    if (message && again.now) ledger.commit(message, { type: 'hurried' });
    if (isTask(receipt)) tasks.commit(id, { notBefore: undefined, ...(again.now && { now: true, placed: undefined }) });
  } else if (!canBeRetried(receipt))
    throw new CsError('failed', `${id} was ${stateOf(receipt)}; to say it again, send a new message`);
  else if (isTask(receipt)) retryTask(services, receipt, seen, again);
  else ledger.requeue(receipt, { ...again, first: isStuck(services, seen, id) });
  const worker = seen && queues.workerOf(seen.tab);
  seen?.tab.setStatus({ hold: worker?.holdAt(seen.snapshot) ?? null });
  worker?.kick();
  return receipts.get(id) ?? receipt;
}
