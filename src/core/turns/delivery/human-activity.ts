import type { Clock } from '../../../base/system/clock.js';
import { inBackground } from '../../../base/system/diagnostics.js';
import type { Message } from '../../messages/message.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import type { Tab } from '../../tabs/tab.js';
import type { Ending } from './last-turn.js';
import type { Target } from './target.js';

/** Someone whose last key is older than this has left. */
const PRESENT_MS = 10 * 60_000;
/** How long a person gets to start typing after a turn, or to press the next key. */
const PAUSE_MS = 1500;
const AFTER_INTERRUPT_MS = 30_000;
/** tmux gives the time of a key in whole seconds, so it may have come this much later. */
const RESOLUTION_MS = 1000;
/** For this long after a person sends from one of `cs`'s own screens, their keys do not hold that message. */
const JUST_SENT_MS = 3000;
/** A conversation is written a moment after the screen, so it is read again for a while. */
const READ_EVERY_MS = 700;
const READ_FOR_MS = 5000;
/** How long an agent may take to stop after the key that tells it to. */
const STOPPING_MS = 5000;

export type Waiter = Partial<Pick<Message, 'id' | 'queuedAt' | 'byPerson'>>;

/** The idle time since a turn ended. */
interface Rest {
  since: number;
  /** The messages that were queued when it ended. */
  waiting: Set<string>;
  readAt?: number;
  known?: boolean;
}

interface Interrupt {
  /** When the interrupted turn began. */
  turn: number;
  waiting: Set<string>;
  over: boolean;
}

interface Sources {
  tab: Pick<Tab, 'stateSince' | 'scriptedKeysAt'>;
  clock: Clock;
  queued(): Message[];
  lastTurn(snapshot: Snapshot, target: Target): Promise<Ending>;
}

/** Decides from the time of a person's last key whether they go first, even though the agent is free. */
export class HumanActivity {
  private rest: Rest | undefined;
  private workEndedAt = 0;
  private wasWorking = false;
  private interrupt: Interrupt | undefined;
  private resumedAt = Number.NEGATIVE_INFINITY;

  constructor(private readonly sources: Sources) {}

  get waitsAfterInterrupt(): boolean {
    const { interrupt } = this;
    return !!interrupt && !interrupt.over && this.sources.queued().some(({ id }) => interrupt.waiting.has(id));
  }

  endWaitAfterInterrupt(): void {
    this.resumedAt = this.sources.clock.wall();
    if (this.interrupt) this.interrupt.over = true;
  }

  /** Updates from a snapshot. `working` is whether a turn is in progress, whatever the screen shows. */
  observe(snapshot: Snapshot, target: Target | undefined, working: boolean): void {
    const { at } = snapshot;
    const busy = working || target?.reading.activity !== 'idle';
    if (this.wasWorking && !busy) this.workEndedAt = at;
    this.wasWorking = busy;
    if (this.interrupt && sinceKey(snapshot) >= AFTER_INTERRUPT_MS) this.interrupt.over = true;
    if (busy || sinceKey(snapshot) >= AFTER_INTERRUPT_MS) return;

    const rest = this.restAt();
    const due = rest.readAt === undefined || (at - rest.readAt >= READ_EVERY_MS && at - rest.since < READ_FOR_MS);
    if (rest.waiting.size === 0 || !due) return;
    rest.readAt = at;
    const reading = this.sources.lastTurn(snapshot, target).then((ending) => this.learn(ending, rest, snapshot));
    inBackground(
      'reading how a turn ended',
      reading.finally(() => Object.assign(rest, { known: true })),
    );
  }

  /** A key may be on its way to the screen, or more may follow it. */
  isTyping(waiter: Waiter, snapshot: Snapshot): boolean {
    return sinceKey(snapshot) < PAUSE_MS && !isJustSent(waiter, snapshot);
  }

  holds(waiter: Waiter, snapshot: Snapshot, target: Target): boolean {
    if (sinceKey(snapshot) >= PRESENT_MS || isJustSent(waiter, snapshot)) return false;
    if (this.isTyping(waiter, snapshot)) return true;
    if (target.reading.activity !== 'idle') return false;
    const rest = this.restAt();
    if (snapshot.at - rest.since < PAUSE_MS) return true;
    if (waiter.id === undefined || sinceKey(snapshot) >= AFTER_INTERRUPT_MS) return false;
    const { interrupt } = this;
    return (rest.waiting.has(waiter.id) && !rest.known) || (!!interrupt?.waiting.has(waiter.id) && !interrupt.over);
  }

  /** The current idle time. `stateSince` covers the turns that ended while the queue was not looking. */
  private restAt(): Rest {
    const since = Math.max(this.sources.tab.stateSince, this.workEndedAt);
    if (this.rest?.since === since) return this.rest;
    const waiting = this.sources.queued().filter(({ queuedAt }) => queuedAt < since);
    this.rest = { since, waiting: new Set(waiting.map(({ id }) => id)) };
    return this.rest;
  }

  private learn(ending: Ending, { since, waiting }: Rest, { keyAt = 0 }: Snapshot): void {
    const { turn = since, cutShort, byPerson } = ending;
    const { interrupt } = this;
    if (interrupt?.turn === turn && cutShort) return;
    if (!cutShort) {
      if (byPerson || interrupt?.turn === turn) this.interrupt = undefined;
      return;
    }
    const { scriptedKeysAt } = this.sources.tab;
    const scripted = scriptedKeysAt >= keyAt && since - scriptedKeysAt < STOPPING_MS;
    if (!scripted) this.interrupt = { turn, waiting, over: this.resumedAt >= since };
  }
}

/** The least time that can have passed since a person's last key. */
const sinceKey = ({ at, keyAt }: Snapshot): number =>
  keyAt === undefined ? Number.POSITIVE_INFINITY : at - keyAt - RESOLUTION_MS;

const isJustSent = ({ byPerson, queuedAt = 0 }: Waiter, { at, keyAt = 0 }: Snapshot): boolean =>
  !!byPerson && keyAt <= queuedAt && at - queuedAt < JUST_SENT_MS;
