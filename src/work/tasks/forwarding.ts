// Forwards a task's outcome to the tab that `--reply-to` named.
import { causeOf } from '../../client/receipts.js';
import type { Config } from '../../core/config/config.js';
import { bodyOf } from '../../core/messages/body.js';
import { type Ledger, newMessageId } from '../../core/messages/ledger.js';
import type { LoopGuard } from '../../core/messages/loop-guard.js';
import { canHappen } from '../../core/messages/transition.js';
import { branchOf, isInPool, stateOfTask, type Task } from './task.js';

/** Characters of one reply, and bytes of a turn that has several. */
const LONGEST = { reply: 200_000, turn: 256 * 1024 };

interface Services {
  ledger: Ledger;
  loops: LoopGuard;
  config: { readOrLastGood(): Pick<Config, 'loop_limit' | 'loop_budget'> };
}

function textOf(ended: Task, ledger: Ledger): string {
  const { id, phase, detail, value } = ended;
  const [branch, reason] = [branchOf(ended), 'reason' in phase && phase.reason];
  const subject = branch ? `${id} (branch ${branch})` : id;
  if (phase.is !== 'answered')
    return `No reply to ${subject}: ${[reason ? causeOf(reason) : `it is ${stateOfTask(ended)}`, detail].filter(Boolean).join('; ')}.`;
  const reply = value ?? ledger.store.reply(id) ?? '';
  const cut = reply.length > LONGEST.reply ? `\n(It is cut here; \`cs queue show ${id}\` has it whole.)` : '';
  return `Reply to ${subject}${phase.shared ? ', and perhaps to another prompt too' : ''}:\n${reply.slice(0, LONGEST.reply)}${cut}`;
}

/** Idempotent. Ignores the queue's size limit, since there is no caller to refuse. */
export function forward(ended: Task, { ledger, loops, config }: Services): void {
  const { replyTo, phase } = ended;
  const carries = `${ended.id}.${ended.seq}`;
  if (!replyTo || (phase.is === 'cancelled' && phase.reason === 'revoked')) return;
  const queued = ledger.queued(replyTo.tabId);
  if (queued.some((other) => other.carries?.includes(carries)) || ledger.store.byRequest(replyTo.tabId, carries))
    return;

  const from = isInPool(ended) ? 'cs' : ended.tab;
  const body = bodyOf('poke', textOf(ended, ledger), from);
  const exchange = { sender: ended.tabId, tabId: replyTo.tabId, workspace: replyTo.workspace };
  // A reply to what a person or a script asked for is no part of a loop.
  const looping = (ended.sender && loops.holds(exchange, queued, config.readOrLastGood())) || undefined;
  if (ended.sender) loops.count(exchange);

  const last = queued.findLast((other) => other.carries && other.looping === looping && other.guest === ended.guest);
  const earlier = last && canHappen(last, 'joined') ? `${ledger.body(last) ?? ''}` : '';
  if (last?.carries && earlier && Buffer.byteLength(earlier + body) <= LONGEST.turn) {
    const list =
      last.carries.length > 1 ? earlier : bodyOf('poke', `These came together.\n\n1. ${earlier.trimEnd()}`, 'cs');
    const joined = `${list.trimEnd()}\n\n${last.carries.length + 1}. ${body}`;
    ledger.edit(last, Buffer.from(joined), { type: 'joined', carries, from: 'cs' });
    return;
  }
  const options = { kind: 'poke', persist: true, sender: exchange.sender, looping, guest: ended.guest } as const;
  const request = { ...replyTo, ...options, from, requestId: carries, carries: [carries] };
  ledger.addAll([{ id: newMessageId(), request, body: Buffer.from(body) }]);
}
