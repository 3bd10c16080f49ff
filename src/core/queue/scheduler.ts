// Chooses what a tab is given next. Whether the tab can take it is the gate's to say.
import type { Chunk } from './delivery/streams.js';
import type { Message } from './message.js';

/** One under way stays first, so that nothing is typed into it. */
const rank = ({ phase, first, now }: Message) => (phase.is === 'typing' ? 0 : first ? 1 : now ? 2 : 3);

export const inDeliveryOrder = (queued: Message[]): Message[] =>
  queued.toSorted((a, b) => rank(a) - rank(b) || a.seq - b.seq);

export const overdue = (queued: Message[], wallTime: number): Message[] =>
  queued.filter(({ phase, expiresAt }) => phase.is === 'waiting' && expiresAt !== undefined && expiresAt <= wallTime);

/** `chunks` are oldest first. `leaseHolder` is the message, stream or exec that has the tab's input to itself. */
export function nextInput(
  head: Message | undefined,
  chunks: Chunk[],
  leaseHolder: string | undefined,
): Message | Chunk | undefined {
  if (leaseHolder) return head?.id === leaseHolder ? head : chunks.find(({ stream }) => stream === leaseHolder);
  const [chunk] = chunks;
  return chunk && (!head || (rank(head) === 3 && chunk.seq < head.seq)) ? chunk : head;
}
