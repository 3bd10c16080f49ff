import { Topic } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import { wouldTruncate } from '../../base/system/terminal.js';
import { CsError } from '../../protocol/errors.js';
import { HOLDS, type Hold, mayNeedPerson } from '../../protocol/holds.js';
import { SHUTDOWN_GRACE_MS } from '../../protocol/limits.js';
import type { Message } from '../messages/message.js';
import { willRelaunch } from '../messages/relaunching.js';
import { dueTimes, headOf, nextInput, ownHoldOf, queueHoldOf } from '../messages/scheduler.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Tab } from '../tabs/tab.js';
import { Clearing } from './delivery/clearing.js';
import { AT_ONCE, Delivery, isPasted, PANE_CHANGED, type Pause } from './delivery/delivery.js';
import type { Candidate } from './delivery/gate.js';
import { InputTracker } from './delivery/input-tracker.js';
import { InputLease } from './delivery/lease.js';
import { type Chunk, Streams } from './delivery/streams.js';
import { LimitWatch } from './limit-watch.js';
import type { QueueServices } from './services.js';
import { Recovery } from './settling/recovery.js';
import { Settler } from './settling/settler.js';
import { Unattended } from './unattended.js';

/** A snapshot younger than this is used again. */
const FRESH_MS = 25;
/** How often to look while the next message waits only for the screen to settle. */
const SETTLE_POLL_MS = 50;
const CLEARING_POLL_MS = 100;
const AFTER_ERROR_MS = 1000;

/** Works through one tab's queue: look, settle, schedule, deliver, and sleep until something could have changed. */
export class TabWorker {
  readonly input: InputTracker;
  readonly lease: InputLease;
  readonly streams: Streams;
  /** Emitted when the worker has run out of work. */
  readonly rested = new Topic();
  private readonly settler: Settler;
  private readonly clearing: Clearing;
  private readonly limits: LimitWatch;
  private readonly recovery: Recovery;
  private readonly unattended: Unattended;
  private running: Promise<void> | undefined;
  private nudge = new AbortController();
  private delivery: Delivery | undefined;
  private lastUsed: Snapshot | undefined;
  private head = { key: undefined as string | Chunk | undefined, since: 0 };
  private reviewWasSlow = false;
  private leaving = false;

  constructor(
    private readonly tab: Tab,
    private readonly services: QueueServices,
  ) {
    this.input = new InputTracker(tab, services, () => this.settler.mayBeWorking);
    this.settler = new Settler(this.input);
    this.clearing = new Clearing(this.input);
    this.limits = new LimitWatch(this.input);
    this.recovery = new Recovery(this.input);
    this.unattended = new Unattended(this.input);
    this.lease = new InputLease(services.clock);
    this.streams = new Streams(this.lease);
  }

  get busy(): boolean {
    return this.running !== undefined;
  }

  /** Wakes the worker for a change that the pane's output would not show. */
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

  /** The hold that the head of the queue meets at `snapshot`. */
  holdAt(snapshot: Snapshot): Hold | undefined {
    const head = this.headOfQueue();
    if (head?.phase.is === 'typing') return this.tab.status.hold ?? undefined;
    const inQueue = this.holdInQueue(head, snapshot);
    if (inQueue || !head) return inQueue;
    if (willRelaunch(this.tab, this.services.ledger)) return 'starting';
    return this.lease.holder ? 'busy' : this.input.holdFor(this.candidate(head), snapshot);
  }

  private headOfQueue(): Message | undefined {
    const { supervisor, clock } = this.services;
    const allowed = this.queued().filter((one) => one.phase.is === 'typing' || supervisor.lets(this.tab, one));
    return headOf(allowed, clock.wall());
  }

  /** The queue's hold on `head`, or with no head, on all that waits. At a usage limit, an open dialog is reported first. */
  private holdInQueue(head: Message | undefined, snapshot: Snapshot): Hold | undefined {
    const wallTime = this.services.clock.wall();
    const reserved = head ? undefined : this.services.supervisor.reservation(this.tab);
    if (reserved) return snapshot.agent?.reading.activity === 'dialog' ? 'dialog' : reserved;
    const aside = head ? [] : this.queued().map((message) => ownHoldOf(message, wallTime));
    const hold = head ? queueHoldOf(head, this.tab, wallTime) : aside.includes('loop') ? 'loop' : aside[0];
    return hold === 'rate-limit' && snapshot.agent?.reading.activity === 'dialog' ? 'dialog' : hold;
  }

  private queued(): Message[] {
    return this.services.ledger.queued(this.tab.id);
  }

  private hasInput(): boolean {
    return this.queued().length > 0 || this.streams.waiting.length > 0;
  }

  private hasWork(): boolean {
    if (!this.tab.live) return false;
    if (this.leaving) return this.queued()[0]?.phase.is === 'typing' && !this.tab.status.hold;
    const { input, settler, clearing } = this;
    return this.hasInput() || input.awaitsEffect || settler.hasWork || clearing.hasWork || this.hasJob();
  }

  private hasJob(): boolean {
    const { supervisor } = this.services;
    return !!supervisor.reservation(this.tab) || supervisor.hasOffer(this.tab);
  }

  private async run(): Promise<void> {
    for (let idleLooks = 0; this.hasWork(); ) {
      this.nudge = new AbortController();
      const { signal } = this.nudge;
      try {
        const snapshot = await this.look();
        if (!snapshot) break;
        const { wait, hold } = await this.step(snapshot);
        const isHeld = this.hasInput() || (mayNeedPerson(hold) && this.hasJob());
        this.tab.setStatus({ hold: (isHeld && hold) || null });
        idleLooks = this.input.typedAt >= snapshot.tick || wait === 0 ? 0 : idleLooks + 1;
        if (wait > 0 && this.hasWork())
          await this.rest(snapshot, Math.min(wait, this.settler.pollMs), idleLooks, signal);
      } catch (error) {
        report(`delivering to ${this.tab.id}`, error);
        if (this.leaving) break;
        await this.services.clock.pause(AFTER_ERROR_MS, signal);
      }
    }
    this.running = undefined;
    if (!this.hasInput()) this.tab.setStatus({ hold: null });
    this.rested.emit();
  }

  /** Sleeps between looks: briefly after a write, and longer the longer a tab prints without becoming free. */
  private async rest(snapshot: Snapshot, wait: number, idleLooks: number, signal: AbortSignal): Promise<void> {
    const { clock } = this.services;
    const began = clock.now();
    const wokenByReport = await this.tab.observer.nextChange(snapshot, wait, signal);
    const floor = wokenByReport ? 0 : Math.min(wait, 100, 2 + 2 * idleLooks);
    if (clock.now() - began < floor) await clock.pause(floor - (clock.now() - began), signal);
  }

  private async look(): Promise<Snapshot | undefined> {
    const { last } = this.tab.observer;
    const fresh = last && last !== this.lastUsed && last.tick > this.input.typedAt && this.ageOf(last) < FRESH_MS;
    this.lastUsed = fresh ? last : await this.tab.observer.look();
    return this.lastUsed;
  }

  private ageOf({ tick }: Snapshot): number {
    return this.services.clock.now() - tick;
  }

  private async step(snapshot: Snapshot): Promise<Pause> {
    this.services.ledger.expire(this.tab.id);
    const [typing] = this.queued().filter((message) => isPasted(message, snapshot));
    if (!typing) this.input.observe(snapshot);
    if (!(await this.settle(snapshot))) return { wait: 0, hold: this.tab.status.hold ?? undefined };
    if (typing) return this.deliver(typing, (delivery) => delivery.proceed(snapshot));

    if (snapshot.pane.dead) return this.afterExit();
    if (!(await this.limits.review(snapshot))) return { wait: 0, hold: this.tab.status.hold ?? undefined };
    if (await this.unattended.review(snapshot)) return AT_ONCE;
    if (await this.clearing.step(snapshot, this.headOfQueue())) return { wait: CLEARING_POLL_MS, hold: 'stuck' };
    const head = this.headOfQueue();
    if (this.delivery && this.delivery.message.id !== head?.id) this.endDelivery();

    const { supervisor } = this.services;
    const chunks = supervisor.lets(this.tab, undefined) ? this.streams.waiting : [];
    const next = nextInput(head, chunks, this.lease.holder);
    if (!next && !this.lease.holder && supervisor.hasOffer(this.tab)) return this.takeOffer(snapshot);
    const inQueue = !next || next === head ? this.holdInQueue(head, snapshot) : undefined;
    if (inQueue && (next || chunks.length === 0)) return this.pauseFor(inQueue, snapshot);
    if (!next && this.hasInput()) return { wait: Math.min(this.lease.remainingMs, HOLDS.busy.pollMs), hold: 'busy' };
    if (!next) return this.pauseFor(undefined, snapshot);
    const hold = this.input.holdFor(this.candidate(next), snapshot);
    if (hold) return this.pauseFor(hold, snapshot);
    return 'stream' in next ? this.typeChunk(next, snapshot) : this.begin(next, snapshot);
  }

  private takeOffer(snapshot: Snapshot): Pause {
    const gate = () => this.input.holdFor({ kind: 'poke', waitedMs: this.waitedMs('offer') }, snapshot);
    const hold = this.services.supervisor.offer(this.tab, gate);
    return hold ? this.pauseFor(hold, snapshot) : AT_ONCE;
  }

  private async begin(message: Message, snapshot: Snapshot): Promise<Pause> {
    const hold = message.partOf && this.services.supervisor.admit(this.tab, message);
    if (hold) return this.pauseFor(hold, snapshot);
    // `admit` may have changed the message.
    if (this.services.ledger.get(message.id) !== message) return AT_ONCE;
    if (await this.unattended.renewLogin(message, snapshot)) return { wait: 0, hold: 'starting' };
    const words = this.recovery.wordsFor(message, snapshot);
    if (message.command) this.limits.liftForCommand();
    if (words) return this.deliver(message, (delivery) => delivery.begin(snapshot, words.said));
    if (message.setback) await this.recovery.decide(message, message.setback, snapshot);
    return AT_ONCE;
  }

  /** Reads outcomes, and returns whether the snapshot is still fresh enough for typing. Skips one round after a slow read. */
  private async settle(snapshot: Snapshot): Promise<boolean> {
    if (this.reviewWasSlow) {
      this.reviewWasSlow = false;
      return true;
    }
    const began = this.services.clock.now();
    await this.settler.review(snapshot);
    this.reviewWasSlow = this.services.clock.now() - began > FRESH_MS && this.hasInput();
    return !this.reviewWasSlow;
  }

  private async deliver(message: Message, advance: (delivery: Delivery) => Promise<Pause>): Promise<Pause> {
    if (this.delivery?.message.id !== message.id || this.delivery.message.seq !== message.seq) this.endDelivery();
    if (!this.lease.take(message.id)) return { wait: SETTLE_POLL_MS, hold: 'busy' };
    const delivery = this.delivery ?? new Delivery(message, this.input, (one, at) => this.settler.lookUp(one, at));
    this.delivery = delivery;
    try {
      return await advance(delivery);
    } finally {
      const { phase } = this.services.ledger.get(message.id) ?? message;
      if (phase.is !== 'typing') this.endDelivery();
      if (phase.is === 'failed' && phase.reason === 'rejected') this.clearing.owed = true;
    }
  }

  private endDelivery(): void {
    if (this.delivery) this.lease.release(this.delivery.message.id);
    this.delivery = undefined;
  }

  private pauseFor(hold: Hold | undefined, snapshot: Snapshot): Pause {
    const inTurn = (snapshot.agent?.reading.activity ?? 'idle') !== 'idle' || this.settler.mayBeWorking;
    const timed = !inTurn && (hold === 'busy' || this.input.awaitsEffect);
    const wallTime = this.services.clock.wall();
    const untilDue = dueTimes(this.queued(), this.tab).flatMap((at) => (at > wallTime ? at - wallTime : []));
    const pollMs = this.input.awaitsEffect ? HOLDS.busy.pollMs : Number.POSITIVE_INFINITY;
    return { hold, wait: Math.min(timed ? SETTLE_POLL_MS : HOLDS[hold ?? 'busy'].pollMs, pollMs, ...untilDue) };
  }

  private waitedMs(key: string | Chunk): number {
    const now = this.services.clock.now();
    if (this.head.key !== key) this.head = { key, since: now };
    return now - this.head.since;
  }

  private candidate(item: Message | Chunk): Candidate & Pick<Message, 'agent'> {
    const waitedMs = this.waitedMs('stream' in item ? item : `${item.id} ${item.seq}`);
    if ('stream' in item) return { kind: 'raw', waitedMs, continuing: this.lease.holder === item.stream };
    // A new conversation is never begun in the middle of a turn.
    return { ...item, waitedMs, now: item.now && !item.fresh };
  }

  private async typeChunk(chunk: Chunk, snapshot: Snapshot): Promise<Pause> {
    const { bytes, stream } = chunk;
    if (await wouldTruncate(snapshot.pane.tty, bytes)) {
      const cause = `"${this.tab.name}" reads by lines and would cut one this long; send a file's path instead`;
      this.streams.end(new CsError('failed', cause), stream);
      return AT_ONCE;
    }
    if (!this.streams.waiting.includes(chunk)) return AT_ONCE;
    if (!(await this.input.type(snapshot, [{ bytes }]))) return PANE_CHANGED;
    this.input.typed(bytes, snapshot);
    this.streams.written(chunk);
    return AT_ONCE;
  }

  /** A shutdown ends the programs just before the server, and then the queue must be kept for `cs restore`. */
  private afterExit(): Pause {
    const { clock, ledger } = this.services;
    this.clearing.giveUp();
    this.streams.end(new CsError('failed', `"${this.tab.name}" has exited; restart it and send again`));
    if (willRelaunch(this.tab, ledger)) return { wait: HOLDS['no-agent'].pollMs, hold: 'starting' };
    if (clock.wall() - (this.tab.record.exit?.at ?? 0) < SHUTDOWN_GRACE_MS)
      return { wait: HOLDS['no-agent'].pollMs, hold: 'no-agent' };
    for (const message of this.queued()) ledger.record(message, { type: 'failed', reason: 'exited' });
    return { wait: SETTLE_POLL_MS };
  }
}

const HOLDER = 'the answer to a dialog';

/** Stops the queue typing while a dialog is answered. Returns the release function, or undefined in mid-typing. */
export function inputForAnswer(tab: Tab, worker: TabWorker): (() => void) | undefined {
  // A dialog that opens in mid-delivery leaves the lease with a message that types nothing until it has closed.
  if (!worker.lease.take(HOLDER) && tab.status.hold !== 'dialog') return undefined;
  return () => {
    worker.lease.release(HOLDER);
    worker.kick();
  };
}
