import { Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_QUEUE_DEPTH } from '../../protocol/limits.js';
import { randomId } from '../../protocol/text.js';
import { isCommand } from './body.js';
import {
  hasLapsed,
  isOpen,
  isQueued,
  lastAttempt,
  type Message,
  type MessageRequest,
  wasTurnedAway,
} from './message.js';
import { inDeliveryOrder, overdue } from './scheduler.js';
import type { MessageStore } from './store/store.js';
import { type MessageEvent, transition } from './transition.js';

type Requeue = Omit<MessageEvent & { type: 'requeued' }, 'type' | 'seq'>;

const MOST_COMPARED = 1000;
/** Events that are synced to disk, so that a power cut repeats no delivery and loses no reply. Earlier ones would slow typing. */
const SYNCED: MessageEvent['type'][] = ['written', 'taken', 'answered'];

const hasSameOptions = (waiting: Message, { kind, fresh, notBefore }: MessageRequest) =>
  !waiting.setback &&
  !waiting.partOf &&
  waiting.kind === kind &&
  !waiting.fresh === !fresh &&
  waiting.notBefore === notBefore;

export const newMessageId = (): string => `m${randomId(9)}`;

interface NewMessage {
  id: string;
  request: MessageRequest;
  body: Buffer;
  /** A place in the queue that was reserved earlier. Default: last. */
  seq?: number;
}

/** Every message and receipt. Only the open ones are in memory. It knows nothing of tmux. */
export class Ledger {
  readonly changed = new Topic<{ message: Message; before?: Message }>();
  private readonly openById = new Map<string, Message>();
  private readonly openByTab = new Map<string, Map<string, Message>>();
  private readonly lastTypedByTab = new Map<string, Message | undefined>();
  private readonly unsaved = new Map<string, Message>();
  private readonly unemitted: { message: Message; before?: Message }[] = [];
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

  /** The messages that are queued or being worked on, in one tab or in all. */
  open(tabId?: string): Message[] {
    return [...((tabId ? this.openByTab.get(tabId) : this.openById)?.values() ?? [])];
  }

  countOpen(tabId: string): number {
    return this.openByTab.get(tabId)?.size ?? 0;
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

  /** Undefined when the text cannot be read. */
  body({ id }: Pick<Message, 'id'>, mostBytes?: number): Buffer | undefined {
    return this.store.body(id, mostBytes);
  }

  /** What the message's last try typed, which may be a request to carry on. */
  typed(message: Message): string {
    return lastAttempt(message)?.said ?? this.body(message)?.toString() ?? '';
  }

  /** Whether a later message had the same text and tab, as when a script retries. */
  wasSentAgain(message: Pick<Message, 'id' | 'tabId' | 'queuedAt' | 'seq'>): boolean {
    const { tabId, queuedAt: since, seq } = message;
    const body = this.body(message);
    const later = this.store.scan({ tabId, since, count: MOST_COMPARED }).filter((other) => other.seq > seq);
    const counts = (other?: Message) => !other || !(wasTurnedAway(other) || hasLapsed(other));
    return later.some((other) => body && this.body(other, body.length + 1)?.equals(body) && counts(this.get(other.id)));
  }

  nextSeq(): number {
    return ++this.lastSeq;
  }

  /** Stores a message, or returns the earlier one that it repeats. Throws, leaving nothing, when it cannot be stored. */
  add(request: MessageRequest, body: Buffer, coalesce = false, keyed?: Message): Message {
    const { tabId, requestId, now, expiresAt, notBefore, looping, persist, asked } = request;
    const resent = this.current(this.store.byRequest(tabId, requestId));
    if (resent) return resent;
    const same = (other: Message) =>
      other.phase.is === 'waiting' && hasSameOptions(other, request) && this.body(other)?.equals(body);
    const earlier = keyed ?? (coalesce ? this.queued(tabId).find(same) : undefined);
    const wishes = { now, expiresAt, persist, asked };
    if (earlier && (hasLapsed(earlier) || (wasTurnedAway(earlier) && !this.wasSentAgain(earlier))))
      return this.requeue(earlier, { ...wishes, notBefore, looping });
    if (earlier) return this.commit(earlier, { type: 'repeated', ...wishes });

    this.checkRoom(request);
    const id = newMessageId();
    this.addAll([{ id, request, body }]);
    return this.get(id) as Message;
  }

  /** Stores all or none. The caller checks for room and for repeats. */
  addAll(news: NewMessage[]): void {
    const queuedAt = this.clock.wall();
    const stored = news.map(({ id, request, body, seq = this.nextSeq() }) => {
      const start = { id, seq, queuedAt, earlierAttempts: [] };
      return { message: { ...request, ...start, phase: { is: 'waiting' } } as const satisfies Message, body };
    });
    this.store.insert(stored);
    for (const { message } of stored) this.index(message);
    this.tell(stored.map(({ message }) => ({ message })));
  }

  byKey(tabId: string, key: string): Message | undefined {
    return this.current(this.store.byKey(tabId, key));
  }

  /** Applies an event that must be stored before it is acted on. Throws, changing nothing, if that fails. */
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

  /** Applies an event that has already happened. On a full disk it is stored later, before any new attempt. */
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
  edit(message: Message, body: Buffer, joined?: MessageEvent & { type: 'joined' }): Message {
    const command = isCommand({ kind: message.kind }, `${body}`) || undefined;
    const after = transition(message, joined ?? { type: 'edited', command }, this.clock.wall());
    if (after === message) return message;
    this.store.replace(after, body);
    this.unsaved.delete(message.id);
    return this.apply(after, message);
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

  /** To be called once old receipts have been removed from the store. */
  forgetCached(): void {
    this.lastTypedByTab.clear();
  }

  private current(stored: Message | undefined): Message | undefined {
    return stored && (this.unsaved.get(stored.id) ?? stored);
  }

  /** How many more such messages fit in the tab's queue. */
  roomFor({ tabId, looping }: Pick<Message, 'tabId' | 'looping'>): number {
    // Messages held by the loop guard are counted apart, so that they cannot keep out a person's.
    const isAlike = (other: Message) => isQueued(other) && !other.looping === !looping && !other.carries;
    return MAX_QUEUE_DEPTH - this.open(tabId).filter(isAlike).length;
  }

  checkRoom(request: Pick<Message, 'tabId' | 'tab' | 'looping'>, count = 1): void {
    if (count <= this.roomFor(request)) return;
    throw new CsError(
      'queue-full',
      `the queue of "${request.tab}" is full (${MAX_QUEUE_DEPTH} messages); wait, or see \`cs queue list\` and cancel some`,
    );
  }

  private apply(message: Message, before?: Message): Message {
    const { tabId, id, attempt } = message;
    this.index(message);
    if (before?.phase.is === 'typing' && message.phase.is === 'waiting') this.lastTypedByTab.delete(tabId);
    else if (this.lastTypedByTab.get(tabId)?.id === id || (attempt && !before?.attempt))
      this.lastTypedByTab.set(tabId, message);
    this.tell([{ message, before }]);
    return message;
  }

  /** Notifies the listeners. A change made by a listener is queued, so that all get the changes in order. */
  private tell(changes: Ledger['unemitted']): void {
    const isTelling = this.unemitted.length > 0;
    for (const change of changes) this.unemitted.push(change);
    if (isTelling) return;
    for (const change of this.unemitted) this.changed.emit(change);
    this.unemitted.length = 0;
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
