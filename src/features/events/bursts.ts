import { startTimer } from '../../base/system/async.js';

/** A burst ends after this many times its quiet period, however many items keep coming. */
const MOST_QUIET_TIMES = 5;

interface Burst<Item> {
  items: Map<string, Item>;
  endsBy: number;
  timer?: NodeJS.Timeout;
}

/** Gathers things of one kind that come close together, and hands them on as one. */
export class Bursts<Kind, Item> {
  private readonly open = new Map<Kind, Burst<Item>>();

  constructor(
    private readonly quietMsOf: (kind: Kind) => number,
    private readonly onBurst: (kind: Kind, items: Item[]) => void,
  ) {}

  get(kind: Kind, key: string): Item | undefined {
    return this.open.get(kind)?.items.get(key);
  }

  /** An item replaces an earlier one with the same key. */
  add(kind: Kind, key: string, item: Item): void {
    const [quietMs, now] = [this.quietMsOf(kind), performance.now()];
    const burst: Burst<Item> = this.open.get(kind) ?? { items: new Map(), endsBy: now + MOST_QUIET_TIMES * quietMs };
    this.open.set(kind, burst);
    burst.items.set(key, item);
    clearTimeout(burst.timer);
    burst.timer = startTimer(Math.max(0, Math.min(quietMs, burst.endsBy - now)), () => this.end(kind, burst));
  }

  endAll(): void {
    for (const [kind, burst] of this.open) this.end(kind, burst);
  }

  private end(kind: Kind, { items, timer }: Burst<Item>): void {
    clearTimeout(timer);
    this.open.delete(kind);
    this.onBurst(kind, [...items.values()]);
  }
}
