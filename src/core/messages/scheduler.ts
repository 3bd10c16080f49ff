// Chooses what a tab is given next. The gate decides whether the tab can take it.
import type { QueueHold } from '../../protocol/holds.js';
import { kindOf, limitEnd } from '../tabs/limit.js';
import type { TabRecord } from '../tabs/record.js';
import { isForAgent, type Message } from './message.js';

/** A message that is being typed stays first, so that nothing is typed into the middle of it. */
const rank = ({ phase, first, now, placed }: Message) =>
  phase.is === 'typing' ? -1 : first ? 1 : now && !placed ? 2 : 3;

const byDeliveryOrder = (a: Message, b: Message): number => rank(a) - rank(b) || a.seq - b.seq;

export const inDeliveryOrder = (queued: Message[]): Message[] => queued.toSorted(byDeliveryOrder);

export const overdue = (queued: Message[], wallTime: number): Message[] =>
  queued.filter(({ phase, expiresAt }) => phase.is === 'waiting' && expiresAt !== undefined && expiresAt <= wallTime);

/** A hold on this message alone. Those behind it go first. */
export function ownHoldOf(
  { looping, parked, notBefore = 0 }: Pick<Message, 'looping' | 'parked' | 'notBefore'>,
  wallTime: number,
): QueueHold | undefined {
  if (looping) return 'loop';
  if (parked) return 'after';
  return notBefore > wallTime ? 'scheduled' : undefined;
}

export const headOf = (queued: Message[], wallTime: number): Message | undefined =>
  queued.find((message) => !ownHoldOf(message, wallTime));

interface TabFacts {
  record: Pick<TabRecord, 'pausedAt' | 'limit' | 'launchedAt'>;
  status: { agent: string | null };
}

type Queued = Pick<Message, 'kind' | 'command' | 'queuedAt' | 'setback'>;

/** Keys and commands that are sent at a limit, such as `/model`, may be the way out of it. */
export function waitsForLimit(message: Queued, { record, status }: TabFacts, wallTime: number): boolean {
  const asksModel = isForAgent(message) && !message.command;
  return wallTime < limitEnd(record, status.agent) && (asksModel || message.queuedAt < (record.limit?.since ?? 0));
}

/** A hold on the head of a queue, which keeps back the whole queue. */
export function queueHoldOf(head: Queued, tab: TabFacts, wallTime: number): QueueHold | undefined {
  if (tab.record.pausedAt) return 'paused';
  if (waitsForLimit(head, tab, wallTime)) return kindOf(tab.record.limit);
  return (head.setback?.retryAt ?? 0) > wallTime ? 'scheduled' : undefined;
}

/** The times at which a limit, a schedule or a pause between tries ends. */
export const dueTimes = (queued: Message[], { record, status }: TabFacts): number[] => [
  limitEnd(record, status.agent),
  ...queued.flatMap(({ notBefore, setback }) => [notBefore ?? 0, setback?.retryAt ?? 0]),
];

/** `chunks` are oldest first. `leaseHolder` is the message, stream or exec that has the tab's input to itself. */
export function nextInput<Chunk extends { stream: string; seq: number }>(
  head: Message | undefined,
  chunks: Chunk[],
  leaseHolder: string | undefined,
): Message | Chunk | undefined {
  if (leaseHolder) return head?.id === leaseHolder ? head : chunks.find(({ stream }) => stream === leaseHolder);
  const [chunk] = chunks;
  return chunk && (!head || (rank(head) === 3 && chunk.seq < head.seq)) ? chunk : head;
}
