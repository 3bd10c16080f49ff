// Sends how a message ended on to the tab that `--reply-to` named.
import { causeOf } from '../../../client/receipts.js';
import type { Config } from '../../config/config.js';
import { bodyOf } from '../body.js';
import { type Ledger, newMessageId } from '../ledger.js';
import type { LoopGuard } from '../loop-guard.js';
import { isInPool, type Message, stateOf } from '../message.js';
import { canHappen } from '../message-events.js';
import { outlineOf } from '../receipt.js';

/** Characters of one reply, and bytes of a turn that has several. */
const LONGEST = { reply: 200_000, turn: 256 * 1024 };

interface Services {
  ledger: Ledger;
  loops: LoopGuard;
  config: { readOrLastGood(): Pick<Config, 'loop_limit' | 'loop_budget'> };
}

function textOf(ended: Message, ledger: Ledger): string {
  const { id, phase } = ended;
  const { branch, reason, detail, shared } = outlineOf(ended);
  const subject = branch ? `${id} (branch ${branch})` : id;
  if (phase.is !== 'answered')
    return `No reply to ${subject}: ${[reason ? causeOf(reason) : `it is ${stateOf(ended)}`, detail].filter(Boolean).join('; ')}.`;
  const reply = phase.value ?? ledger.store.reply(id) ?? '';
  const cut = reply.length > LONGEST.reply ? `\n(It is cut here; \`cs queue show ${id}\` has it whole.)` : '';
  return `Reply to ${subject}${shared ? ', and perhaps to another prompt too' : ''}:\n${reply.slice(0, LONGEST.reply)}${cut}`;
}

/** Does nothing the second time. A full queue does not refuse it, as nobody would be there to be told. */
export function forward(ended: Message, { ledger, loops, config }: Services): void {
  const { replyTo, phase } = ended;
  const carries = `${ended.id}.${ended.seq}`;
  if (!replyTo || (phase.is === 'cancelled' && phase.reason === 'revoked')) return;
  const queued = ledger.queued(replyTo.tabId);
  if (queued.some((other) => other.carries?.includes(carries)) || ledger.store.byRequest(replyTo.tabId, carries))
    return;

  const from = isInPool(ended) ? 'cs' : ended.tab;
  const body = bodyOf('poke', textOf(ended, ledger), from);
  const exchange = { sender: ended.tabId, tabId: replyTo.tabId, workspace: replyTo.workspace };
  const looping = loops.holds(exchange, queued, config.readOrLastGood()) || undefined;
  loops.count(exchange);

  const last = queued.findLast((other) => other.carries && other.looping === looping && other.guest === ended.guest);
  const earlier = last && canHappen(last, 'joined') ? `${ledger.body(last) ?? ''}` : '';
  if (last?.carries && earlier && Buffer.byteLength(earlier + body) <= LONGEST.turn) {
    const list =
      last.carries.length > 1 ? earlier : bodyOf('poke', `These came together.\n\n1. ${earlier.trimEnd()}`, 'cs');
    const joined = `${list.trimEnd()}\n\n${last.carries.length + 1}. ${body}`;
    ledger.edit(last, Buffer.from(joined), { type: 'joined', carries, from: 'cs' });
    return;
  }
  const manner = { kind: 'poke', persist: true, sender: exchange.sender, looping, guest: ended.guest } as const;
  const request = { ...replyTo, ...manner, from, requestId: carries, carries: [carries] };
  ledger.addAll([{ id: newMessageId(), request, body: Buffer.from(body) }]);
}
