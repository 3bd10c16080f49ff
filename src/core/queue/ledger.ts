import { Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_QUEUE_DEPTH, RETENTION_MS } from '../../protocol/limits.js';
import { randomId } from '../../protocol/text.js';
import { isCommand } from './body.js';
import { isOpen, isQueued, lastAttempt, type Message, type MessageRequest, wasTurnedAway } from './message.js';
import { inDeliveryOrder, overdue } from './scheduler.js';
import type { MessageStore } from './store/store.js';
import { canHappen, type MessageEvent, transition } from './transition.js';

type Requeue = Omit<MessageEvent & { type: 'requeued' }, 'type' | 'seq'>;

const PRUNED_AT_ONCE = 500;
const MOST_COMPARED = 1000;
/** After a power cut, what arrived must not be waiting again, nor a reply be lost. A sync any sooner slows the typing. */
const SYNCED: MessageEvent['type'][] = ['written', 'taken', 'answered'];

/** It came to nothing, and not because anyone decided against it. */
const hasLapsed = ({ phase }: Message) =>
  phase.is === 'expired' || phase.is === 'dropped' || (phase.is === 'cancelled' && phase.reason === 'withdrawn');

const goesAlike = (waiting: Message, { kind, fresh, notBefore }: MessageRequest) =>
  !waiting.setback && waiting.kind === kind && !waiting.fresh === !fresh && waiting.notBefore === notBefore;

/** Every message and receipt. Only the open ones are in memory. It knows nothing of tmux. */
export class Ledger {
  readonly changed = new Topic<{ message: Message; before?: Message }>();
  private readonly openById = new Map<string, Message>();
  private readonly openByTab = new Map<string, Map<string, Message>>();
  private readonly lastTypedByTab = new Map<string, Message | undefined>();
  private readonly unsaved = new Map<string, Message>();
  private lastSeq: number;

  constructor(
    readonly store: MessageStore,
    private readonly clock: Clock,
  ) {
    this.lastSeq = store.lastSeq();
    for (const message of store.open()) this.index(message);
  }

  get(id: string): Message | undefined {
    return this.openById.get(id) ?? this.unsaved.get(id) ?? this.store.get(id);
  }

  /** Those of one tab, or of all, that are queued or being worked on. */
  open(tabId?: string): Message[] {
    return [...((tabId ? this.openByTab.get(tabId) : this.openById)?.values() ?? [])];
  }

  /** In the order they will be delivered. */
  queued(tabId: string): Message[] {
    return inDeliveryOrder(this.open(tabId).filter(isQueued));
  }

  working(tabId: string): Message[] {
    return this.open(tabId).filter(({ phase }) => phase.is === 'working');
  }

  lastTyped(tabId: string): Message | undefined {
    if (!this.lastTypedByTab.has(tabId)) this.lastTypedByTab.set(tabId, this.current(this.store.lastTyped(tabId)));
    return this.lastTypedByTab.get(tabId);
  }

  /** Undefined when it cannot be read. */
  body({ id }: Message, mostBytes?: number): Buffer | undefined {
    return this.store.body(id, mostBytes);
  }

  /** What its last try typed, which is not always its text. */
  typed(message: Message): string {
    return lastAttempt(message)?.said ?? this.body(message)?.toString() ?? '';
  }

  /** A later message took the same text to its tab, as when a script asks again after a failure. */
  wasSentAgain(message: Message): boolean {
    const { tabId, queuedAt: since, seq } = message;
    const body = this.body(message);
    const later = this.store.scan({ tabId, since, count: MOST_COMPARED }).filter((other) => other.seq > seq);
    const isSame = (other?: Message) =>
      other && body && !wasTurnedAway(other) && !hasLapsed(other) && this.body(other, body.length + 1)?.equals(body);
    return later.some(({ id }) => isSame(this.get(id)));
  }

  /** The place after everything queued so far. */
  nextSeq(): number {
    return ++this.lastSeq;
  }

  /** Stores a message, or returns the one that it repeats. Throws, leaving nothing, when it cannot be stored. */
  add(request: MessageRequest, body: Buffer, coalesce = false): Message {
    const { tabId, requestId, dedupeKey, now, expiresAt, notBefore, looping, persist, asked } = request;
    const resent = this.current(this.store.byRequest(tabId, requestId));
    if (resent) return resent;
    const same = (other: Message) =>
      other.phase.is === 'waiting' && goesAlike(other, request) && this.body(other)?.equals(body);
    const keyed = dedupeKey ? this.current(this.store.byKey(tabId, dedupeKey)) : undefined;
    const earlier = keyed ?? (coalesce ? this.queued(tabId).find(same) : undefined);
    const wishes = { now, expiresAt, persist, asked };
    if (earlier && (hasLapsed(earlier) || (wasTurnedAway(earlier) && !this.wasSentAgain(earlier))))
      return this.requeue(earlier, { ...wishes, notBefore, looping });
    if (earlier) return this.commit(earlier, { type: 'repeated', ...wishes });

    this.checkRoom(request);
    const place = { id: `m${randomId(9)}`, seq: this.nextSeq(), queuedAt: this.clock.wall() };
    const message: Message = { ...request, ...place, phase: { is: 'waiting' }, earlierAttempts: [] };
    this.store.insert(message, body);
    return this.apply(message);
  }

  /** For what must be stored before it is acted on. Throws, changing nothing, when it cannot be. */
  commit(message: Message, event: MessageEvent): Message {
    const before = this.get(message.id) ?? message;
    const after = transition(before, event, this.clock.wall());
    if (after === before) return before;
    for (const behind of this.unsaved.values()) {
      this.store.update(behind);
      this.unsaved.delete(behind.id);
    }
    this.store.update(after, event.type === 'answered' ? event.reply : undefined);
    if (SYNCED.includes(event.type)) inBackground('syncing the messages', this.store.flush());
    return this.apply(after, before);
  }

  /** For what has already happened. When the disk is full it is stored later, and before any new attempt. */
  record(message: Message, event: MessageEvent): Message {
    const before = this.get(message.id) ?? message;
    try {
      return this.commit(before, event);
    } catch (error) {
      report(`cannot store message ${message.id}`, String(error));
      if (event.type === 'answered') return this.record(before, { type: 'failed', reason: 'reply-not-stored' });
      const after = transition(before, event, this.clock.wall());
      this.unsaved.set(after.id, after);
      return this.apply(after, before);
    }
  }

  requeue(message: Message, changes: Requeue): Message {
    this.checkRoom(message);
    return this.commit(message, { type: 'requeued', seq: this.nextSeq(), ...changes });
  }

  /** Throws, changing nothing, when the text cannot be stored. */
  edit(message: Message, body: Buffer): Message {
    if (!canHappen(message, 'edited')) return message;
    this.store.replaceBody(message.id, body);
    return this.record(message, { type: 'edited', command: isCommand({ kind: message.kind }, `${body}`) || undefined });
  }

  /** Gives waiting messages of one tab each other's places, so that they go in this order. All or none. */
  reorder(messages: Message[]): void {
    const places = messages.map(({ seq }) => seq).sort((a, b) => a - b);
    const moved = messages.map((one, index) =>
      transition(one, { type: 'moved', seq: places[index] ?? one.seq }, this.clock.wall()),
    );
    this.store.updateAll(moved);
    for (const [index, message] of moved.entries()) {
      this.unsaved.delete(message.id);
      this.apply(message, messages[index]);
    }
  }

  expire(tabId: string): void {
    for (const message of overdue(this.open(tabId), this.clock.wall())) this.record(message, { type: 'expired' });
  }

  /** Forgets old receipts, a few at a time so that the queues go on. */
  async prune(): Promise<void> {
    while (this.store.prune(this.clock.wall() - RETENTION_MS, PRUNED_AT_ONCE) > 0) await this.clock.pause(10);
    this.lastTypedByTab.clear();
  }

  private current(stored: Message | undefined): Message | undefined {
    return stored && (this.unsaved.get(stored.id) ?? stored);
  }

  checkRoom({ tabId, tab, looping }: MessageRequest, count = 1): void {
    // What a loop has piled up must not keep out a person's message.
    const alike = this.open(tabId).filter((other) => isQueued(other) && !other.looping === !looping);
    if (alike.length + count <= MAX_QUEUE_DEPTH) return;
    throw new CsError(
      'queue-full',
      `the queue of "${tab}" is full (${MAX_QUEUE_DEPTH} messages); wait, or see \`cs queue list\` and cancel some`,
    );
  }

  private apply(message: Message, before?: Message): Message {
    const { tabId, id, attempt } = message;
    this.index(message);
    if (before?.phase.is === 'typing' && message.phase.is === 'waiting') this.lastTypedByTab.delete(tabId);
    else if (this.lastTypedByTab.get(tabId)?.id === id || (attempt && !before?.attempt))
      this.lastTypedByTab.set(tabId, message);
    this.changed.emit({ message, before });
    return message;
  }

  private index(message: Message): void {
    const { id, tabId } = message;
    const ofTab = this.openByTab.get(tabId) ?? new Map<string, Message>();
    for (const open of [this.openById, ofTab]) {
      if (isOpen(message)) open.set(id, message);
      else open.delete(id);
    }
    if (ofTab.size > 0) this.openByTab.set(tabId, ofTab);
    else this.openByTab.delete(tabId);
  }
}
