import { pause } from '../../base/system/async.js';
import { isOpen } from '../../core/messages/message.js';
import { CsError } from '../../protocol/errors.js';
import type { CancelledReason } from '../../protocol/reasons.js';
import { isTask, type Receipt, stateOf } from './receipt.js';
import type { WorkServices } from './services.js';

/** For how long a cancel waits for a task's agent to stop and its work to be committed. */
const LONGEST_CLOSING_MS = 30_000;

/** Returns unchanged whatever cannot be cancelled. */
export function cancel(
  receipt: Receipt,
  { control, ledger, prompts, tasks }: WorkServices,
  reason?: CancelledReason,
): Receipt {
  const prompt = isTask(receipt) ? (receipt.branch ? undefined : prompts.of(receipt)) : receipt;
  if (prompt?.phase.is === 'waiting') prompts.withdrawCancelled(receipt, prompt);
  if (!isTask(receipt)) return ledger.commit(receipt, { type: 'cancelled', reason });
  const { phase, sent, id } = receipt;
  if (phase.is !== 'unconfirmed') return control.cancel(receipt, reason);
  const last = ledger.get(sent.last ?? '');
  if (last) ledger.commit(last, { type: 'cancelled' });
  return tasks.commit(id, { phase: { is: 'cancelled', at: Date.now(), reason: phase.reason } });
}

export async function untilEnded(
  id: string,
  { receipts }: WorkServices,
  signal: AbortSignal,
  mostMs = LONGEST_CLOSING_MS,
): Promise<void> {
  const receipt = receipts.get(id);
  if (!receipt || !isOpen(receipt)) return;
  await pause(mostMs, signal, (wake) =>
    receipts.changed.on(({ message }) => message.id === id && !isOpen(message) && wake()),
  );
}

/** With `withdraw`, a message that is under way, or that another sender repeated, is not cancelled. */
export async function cancelOne(
  before: Receipt,
  withdraw: boolean,
  services: WorkServices,
  signal: AbortSignal,
): Promise<void> {
  const { receipts, registry, ledger, queues } = services;
  const { id } = before;
  const message = receipts.promptOf(before);
  const hasBegun =
    (message && (message.phase.is !== 'waiting' || message.setback)) || (isTask(before) && before.round.deliveredAt);
  if (withdraw && (!isOpen(before) || hasBegun || before.repeated)) return;
  if (before.phase.is === 'typing')
    throw new CsError(
      'failed',
      `${id} is being typed and cannot be called back; \`cs terminal keys\` can interrupt the agent`,
    );
  const after = cancel(before, services, withdraw ? 'withdrawn' : undefined);
  const tab = registry.get(before.tabId);
  const last = tab && ledger.lastTyped(tab.id);
  if (tab && !isOpen(after) && (last?.partOf ?? last?.id) === id) queues.workerOf(tab).clearLeftover();
  else queues.kick(tab);
  const { is } = after.phase.is === 'closing' ? after.phase.next : after.phase;
  if (isTask(after)) await untilEnded(id, services, signal);
  if (is !== 'cancelled')
    throw new CsError('failed', `${id} is ${stateOf(receipts.get(id) ?? after)}, so there is nothing to cancel`);
}
