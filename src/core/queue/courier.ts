import { pause, Topic } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import { wouldTruncate } from '../../base/system/terminal.js';
import { CsError } from '../../protocol/errors.js';
import { SHUTDOWN_GRACE_MS } from '../../protocol/limits.js';
import type { Hold } from '../../protocol/views.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Tab } from '../tabs/tab.js';
import { Clearing } from './clearing.js';
import { AT_ONCE, Delivery, type Pause } from './delivery.js';
import { Desk, type QueueServices } from './desk.js';
import type { Candidate } from './gate.js';
import type { Message } from './message.js';
import { type Chunk, Streams } from './streams.js';

/** A look this young is as good as a new one. */
const FRESH_MS = 25;
/** How long each hold can go unchecked when the tab prints nothing. */
const POLL_MS: Partial<Record<Hold, number>> = { starting: 100, busy: 400 };
const PERSON_POLL_MS = 500;
const SETTLE_POLL_MS = 50;

/** Works through one tab's queue: look, decide, act, and sleep until something could have changed. */
export class Courier {
  readonly desk: Desk;
  readonly streams = new Streams();
  /** When it has run out of work. */
  readonly rested = new Topic();
  private running: Promise<void> | undefined;
  private nudge = new AbortController();
  private delivery: Delivery | undefined;
  private lastUsed: Snapshot | undefined;
  private head = { item: undefined as Message | Chunk | undefined, since: 0 };
  private readonly clearing: Clearing;
  private leaving = false;

  constructor(
    private readonly tab: Tab,
    private readonly services: QueueServices,
  ) {
    this.desk = new Desk(tab, services, () => this.kick());
    this.clearing = new Clearing(this.desk);
  }

  get busy(): boolean {
    return this.running !== undefined;
  }

  /** Something changed that the pane's output would not show. */
  kick(): void {
    this.nudge.abort();
    this.running ??= Promise.resolve().then(() => this.run());
  }

  /** Takes `cs`'s last message out of the composer, if that is exactly what it holds. */
  clearLeftover(): void {
    this.clearing.owed = true;
    this.kick();
  }

  /** Finishes the delivery under way and starts no other. */
  async leave(): Promise<void> {
    this.leaving = true;
    this.nudge.abort();
    await this.running;
  }

  /** The hold that `message`, or else the head of the queue, meets at `snapshot`. */
  holdAt(snapshot: Snapshot, message = this.waiting()[0]): Hold | undefined {
    if (!message) return undefined;
    if (message.attempt) return this.tab.status.hold ?? undefined;
    return this.streams.reservedForMs() > 0 ? 'busy' : this.desk.holdFor(this.candidate(message), snapshot);
  }

  private waiting(): Message[] {
    return this.services.ledger.waiting(this.tab.id);
  }

  private hasWork(): boolean {
    const [head] = this.waiting();
    if (this.leaving) return this.tab.live && head?.attempt !== undefined && !this.tab.status.hold;
    return this.tab.live && (head !== undefined || this.streams.waiting || this.desk.watching || this.clearing.owed);
  }

  private async run(): Promise<void> {
    for (let idleLooks = 0; this.hasWork(); ) {
      this.nudge = new AbortController();
      const { signal } = this.nudge;
      try {
        const snapshot = await this.look();
        if (!snapshot) break;
        const { wait, hold } = await this.step(snapshot);
        this.tab.setStatus({ hold: this.waiting().length > 0 || this.streams.waiting ? (hold ?? null) : null });
        idleLooks = this.desk.typedAt >= snapshot.at || wait === 0 ? 0 : idleLooks + 1;
        if (wait > 0 && this.hasWork()) await this.rest(snapshot, wait, idleLooks, signal);
      } catch (error) {
        report(`delivering to ${this.tab.id}`, error);
        if (this.leaving) break;
        await pause(1000, signal);
      }
    }
    this.running = undefined;
    this.rested.emit();
  }

  /** Quick to follow up a write, and slower the longer a tab prints without becoming free. */
  private async rest(snapshot: Snapshot, wait: number, idleLooks: number, signal: AbortSignal): Promise<void> {
    const began = Date.now();
    const wokenByReport = await this.tab.observer.nextChange(snapshot, wait, signal);
    const floor = wokenByReport ? 0 : Math.min(wait, 100, 2 + 2 * idleLooks);
    if (Date.now() - began < floor) await pause(floor - (Date.now() - began), signal);
  }

  private async look(): Promise<Snapshot | undefined> {
    const { last } = this.tab.observer;
    const fresh = last && last !== this.lastUsed && last.at > this.desk.typedAt && Date.now() - last.at < FRESH_MS;
    this.lastUsed = fresh ? last : await this.tab.observer.look();
    return this.lastUsed;
  }

  private async step(snapshot: Snapshot): Promise<Pause> {
    const { ledger } = this.services;
    ledger.expire(this.tab.id);
    const [head] = this.waiting();
    if (head && (this.delivery?.message !== head || !head.attempt)) this.delivery = new Delivery(head, this.desk);
    if (head && this.delivery?.isTyped(snapshot)) {
      const next = await this.delivery.proceed(snapshot);
      if (head.reason === 'rejected') this.clearing.owed = true;
      return next;
    }

    this.desk.observe(snapshot);
    if (snapshot.pane.dead) return this.afterExit();
    if (await this.clearing.step(snapshot, head)) return { wait: 100, hold: 'stuck' };

    const chunk = this.streams.next();
    const reserved = this.streams.reservedForMs();
    if (chunk && (reserved > 0 || !head || (!head.now && chunk.seq < head.seq)))
      return this.pour(chunk, snapshot, reserved > 0);
    if (!head) return this.pauseFor(undefined, snapshot);
    if (reserved > 0) return { wait: Math.min(reserved, PERSON_POLL_MS), hold: 'busy' };
    const hold = this.desk.holdFor(this.candidate(head), snapshot);
    return hold || !this.delivery ? this.pauseFor(hold, snapshot) : this.delivery.begin(snapshot);
  }

  private pauseFor(hold: Hold | undefined, snapshot: Snapshot): Pause {
    const inTurn = (snapshot.agent?.reading.activity ?? 'idle') !== 'idle';
    const timed = !inTurn && (hold === 'busy' || this.desk.watching);
    return { hold, wait: timed ? SETTLE_POLL_MS : (POLL_MS[hold ?? 'busy'] ?? PERSON_POLL_MS) };
  }

  private candidate(item: Message | Chunk): Candidate & Pick<Message, 'agent'> {
    if (this.head.item !== item) this.head = { item, since: Date.now() };
    const waitedMs = Date.now() - this.head.since;
    return 'stream' in item ? { kind: 'raw', waitedMs } : { ...item, waitedMs };
  }

  private async pour(chunk: Chunk, snapshot: Snapshot, continuing: boolean): Promise<Pause> {
    const hold = this.desk.holdFor({ ...this.candidate(chunk), continuing }, snapshot);
    if (hold) return this.pauseFor(hold, snapshot);
    if (await wouldTruncate(snapshot.pane.tty, chunk.bytes)) {
      this.streams.end(
        new CsError(
          'failed',
          `"${this.tab.name}" reads by lines and would cut one this long; send a file's path instead`,
        ),
        chunk.stream,
      );
      return AT_ONCE;
    }
    // A stream that ends meanwhile takes the chunk's file with it.
    const unlessEnded = (error: unknown) => this.streams.has(chunk) && Promise.reject(error);
    if (!(await this.desk.type(snapshot, [{ file: chunk.file }]).catch(unlessEnded))) return { wait: 20 };
    this.desk.typed(chunk.bytes, snapshot);
    this.streams.written(chunk);
    return AT_ONCE;
  }

  /** A shutdown ends the programs just before the server, and then the queue must be kept for `cs restore`. */
  private afterExit(): Pause {
    this.clearing.owed = false;
    this.streams.end(new CsError('failed', `"${this.tab.name}" has exited; restart it and send again`));
    if (Date.now() - (this.tab.record.exit?.at ?? 0) < SHUTDOWN_GRACE_MS)
      return { wait: PERSON_POLL_MS, hold: 'no-agent' };
    for (const message of this.waiting()) this.services.ledger.end(message, 'failed', 'exited');
    return { wait: SETTLE_POLL_MS };
  }
}
