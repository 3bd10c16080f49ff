import type { Message } from '../message.js';
import { byDeliveryOrder, heldAside } from '../scheduler.js';

export interface Taker {
  id: string;
  canBranch: boolean;
}

/** An agent that hands work to its own group means it for the others. */
const mayTake = ({ id, canBranch }: Taker, { branch, sender }: Message): boolean =>
  sender !== id && (canBranch || !branch);

/** Where a message is in a sorted line, or belongs. */
function placeIn(line: Message[], message: Message): number {
  let [low, high] = [0, line.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (byDeliveryOrder(line[middle] as Message, message) < 0) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What waits in one pool, kept in order, so that finding the next costs the same however many there are. */
export class Backlog {
  /** Those that are free to go, by who may take them, so that one which an agent may not keeps back no other. */
  private readonly lines = new Map<string, Message[]>();
  private readonly inLine = new Map<string, Message>();
  readonly looping = new Set<string>();
  /** When one will expire, or its time come. It may be too early. */
  dueAt = Number.POSITIVE_INFINITY;

  /** With no `taker`, the first of all. */
  next(taker?: Taker): Message | undefined {
    const heads = [...this.lines.values()].flatMap(([head]) => (head && (!taker || mayTake(taker, head)) ? head : []));
    return heads.sort(byDeliveryOrder)[0];
  }

  isFirstOfItsKind(message: Message): boolean {
    return this.lineOf(message)[0] === message;
  }

  put(message: Message, wallTime: number): void {
    this.remove(message.id);
    const { notBefore = 0, expiresAt = Number.POSITIVE_INFINITY } = message;
    this.dueAt = Math.min(this.dueAt, expiresAt, notBefore > wallTime ? notBefore : expiresAt);
    if (message.looping) this.looping.add(message.id);
    if (heldAside(message, wallTime)) return;
    const line = this.lineOf(message);
    line.splice(placeIn(line, message), 0, message);
    this.inLine.set(message.id, message);
  }

  remove(id: string): void {
    const message = this.inLine.get(id);
    this.looping.delete(id);
    if (!message) return;
    const line = this.lineOf(message);
    // While they are being reordered, two can have one place.
    line.splice(line.indexOf(message, placeIn(line, message)), 1);
    this.inLine.delete(id);
  }

  private lineOf({ branch, sender }: Message): Message[] {
    const kind = `${!branch} ${sender}`;
    const line = this.lines.get(kind) ?? [];
    this.lines.set(kind, line);
    return line;
  }
}
