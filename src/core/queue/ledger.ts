import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { flush, RecordFolder, writeAtomically } from '../../base/store/folder.js';
import { Topic } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import { outOfReach, unless } from '../../base/system/expected.js';
import { listDir } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_QUEUE_DEPTH, RETENTION_MS } from '../../protocol/limits.js';
import { randomId } from '../../protocol/text.js';
import { type Message, messageRecord, withEveryKey } from './message.js';

export type Draft = Omit<Message, 'id' | 'seq' | 'state' | 'queuedAt'>;

/** One under way stays first, so that nothing is typed into it. */
const rank = (message: Message) => (message.attempt ? 0 : message.first ? 1 : message.now ? 2 : 3);

const keysOf = ({ tabId, requestId, dedupeKey }: Draft) => [
  `${tabId} request ${requestId}`,
  ...(dedupeKey ? [`${tabId} key ${dedupeKey}`] : []),
];

/** Every message and receipt, and the order of each tab's queue. It knows nothing of tmux. */
export class Ledger {
  readonly changed = new Topic<Message>();
  private readonly folder: RecordFolder<Message>;
  private readonly messages = new Map<string, Message>();
  /** By tab: those that are queued, or whose turn is open. */
  private readonly open = new Map<string, Set<Message>>();
  private readonly repeats = new Map<string, Message>();
  private readonly lastTypedByTab = new Map<string, Message>();
  private readonly unsaved = new Set<Message>();
  private lastSeq = 0;

  constructor(stateDir: string) {
    this.folder = new RecordFolder(stateDir, 'messages', messageRecord);
    for (const message of this.folder.loadAll().sort((a, b) => a.seq - b.seq)) this.index(withEveryKey(message));
  }

  get(id: string): Message | undefined {
    return this.messages.get(id);
  }

  all(): Message[] {
    return [...this.messages.values()];
  }

  /** In the order they will be delivered. */
  waiting(tabId: string): Message[] {
    const queued = [...(this.open.get(tabId) ?? [])].filter(({ state }) => state === 'queued');
    return queued.sort((a, b) => rank(a) - rank(b) || a.seq - b.seq);
  }

  inTurn(tabId: string): Message[] {
    return [...(this.open.get(tabId) ?? [])].filter(({ turn }) => turn);
  }

  lastTyped(tabId: string): Message | undefined {
    return this.lastTypedByTab.get(tabId);
  }

  /** The place after everything queued so far. */
  nextSeq(): number {
    return ++this.lastSeq;
  }

  /** Stores a message, or returns the one that it repeats. Throws, leaving nothing, when it cannot be stored. */
  add(draft: Draft, body: Buffer, coalesce = false): Message {
    const same = (other: Message) => !other.attempt && other.kind === draft.kind && this.body(other).equals(body);
    const [resent, keyed] = keysOf(draft).map((key) => this.repeats.get(key));
    if (resent) return resent;
    const repeated = keyed ?? (coalesce ? this.waiting(draft.tabId).find(same) : undefined);
    if (repeated) return this.repeat(repeated, draft);
    this.checkRoom(draft);

    const message = withEveryKey({
      ...draft,
      id: `m${randomId(9)}`,
      seq: this.nextSeq(),
      state: 'queued',
      queuedAt: Date.now(),
    });
    try {
      writeFileSync(this.bodyFile(message), body, { mode: 0o600 });
      this.folder.save(message);
    } catch (error) {
      rmSync(this.bodyFile(message), { force: true });
      throw error;
    }
    this.index(message);
    this.changed.emit(message);
    return message;
  }

  /** Resolves once the messages would survive a power cut. */
  flush(messages: Message[]): Promise<void> {
    return flush([
      ...messages.flatMap((message) => [this.bodyFile(message), this.folder.fileOf(message.id)]),
      this.folder.dir,
    ]);
  }

  /** For what must be on disk before it is acted on. Throws, changing nothing, when it cannot be stored. */
  commit(message: Message, changes: Partial<Message>): void {
    for (const behind of this.unsaved) {
      this.folder.revise(behind);
      this.unsaved.delete(behind);
    }
    this.folder.revise({ ...message, ...changes });
    this.apply(message, changes);
  }

  /** For what has already happened. When the disk is full it is stored later, and before any new attempt. */
  record(message: Message, changes: Partial<Message>): void {
    try {
      this.commit(message, changes);
    } catch (error) {
      report(`cannot store message ${message.id}`, String(error));
      this.unsaved.add(message);
      this.apply(message, changes);
    }
  }

  end(message: Message, state: Exclude<Message['state'], 'queued'>, reason?: string): void {
    this.record(message, { state, reason, attempt: undefined, turn: undefined });
  }

  requeue(message: Message, changes: Partial<Message>): void {
    this.checkRoom(message);
    const past = { reason: undefined, deliveredAt: undefined, expiresAt: undefined, replySource: undefined };
    this.commit(message, { ...past, ...changes, state: 'queued', seq: this.nextSeq() });
  }

  expire(tabId: string, now = Date.now()): void {
    for (const message of this.waiting(tabId)) {
      if (!message.attempt && (message.expiresAt ?? Number.POSITIVE_INFINITY) <= now) this.end(message, 'expired');
    }
  }

  bodyFile({ id }: Message): string {
    return join(this.folder.dir, `${id}.body`);
  }

  body(message: Message): Buffer {
    return unless(outOfReach, () => readFileSync(this.bodyFile(message))) ?? Buffer.alloc(0);
  }

  answer(message: Message, reply: string, replySource: Message['replySource']): void {
    try {
      writeAtomically(this.replyFile(message), reply);
      this.record(message, { state: 'answered', replySource, turn: undefined });
    } catch (error) {
      report(`cannot store the reply to ${message.id}`, String(error));
      this.end(message, 'failed', 'reply-not-stored');
    }
  }

  reply(message: Message): string | undefined {
    return message.state === 'answered'
      ? unless(outOfReach, () => readFileSync(this.replyFile(message), 'utf8'))
      : undefined;
  }

  /** Forgets old receipts, and the bodies of messages that a crash kept from being stored. */
  prune(now = Date.now()): void {
    for (const message of this.all()) {
      const old = Math.max(message.queuedAt, message.typedAt ?? 0) < now - RETENTION_MS;
      if (!old || this.open.get(message.tabId)?.has(message)) continue;
      this.folder.remove(message.id);
      this.messages.delete(message.id);
      for (const key of keysOf(message)) this.repeats.delete(key);
      if (this.lastTyped(message.tabId) === message) this.lastTypedByTab.delete(message.tabId);
    }
    for (const name of listDir(this.folder.dir)) {
      const id = name.match(/^(\w+)\.(body|reply)$/)?.[1];
      if (id && !this.messages.has(id) && !this.folder.wasSetAside(id))
        rmSync(join(this.folder.dir, name), { force: true });
    }
  }

  /** The repeat's sender must be served as well as by a message of their own. */
  private repeat(message: Message, { now, expiresAt }: Draft): Message {
    const lapsed = message.state === 'expired' || message.state === 'dropped' || message.reason === 'withdrawn';
    if (lapsed) this.requeue(message, { now, expiresAt, shared: undefined });
    else if (message.state === 'queued') {
      this.commit(message, {
        shared: true,
        now: now || message.now,
        expiresAt: expiresAt && message.expiresAt && Math.max(expiresAt, message.expiresAt),
      });
    }
    return message;
  }

  private replyFile({ id }: Message): string {
    return join(this.folder.dir, `${id}.reply`);
  }

  private checkRoom({ tabId, tab }: Draft): void {
    if (this.waiting(tabId).length < MAX_QUEUE_DEPTH) return;
    throw new CsError(
      'queue-full',
      `the queue of "${tab}" is full (${MAX_QUEUE_DEPTH} messages); wait, or see \`cs queue list\` and cancel some`,
    );
  }

  private apply(message: Message, changes: Partial<Message>): void {
    this.index(Object.assign(message, changes));
    this.changed.emit(message);
  }

  private index(message: Message): void {
    const { tabId } = message;
    this.messages.set(message.id, message);
    this.lastSeq = Math.max(this.lastSeq, message.seq);
    for (const key of keysOf(message)) this.repeats.set(key, message);
    const last = this.lastTyped(tabId);
    if (message.typedAt && message.typedAt >= (last?.typedAt ?? 0)) this.lastTypedByTab.set(tabId, message);
    // What the line showed can hold on to a whole screen, and matters only for the last one typed.
    for (const past of [last, message])
      if (past && past !== this.lastTyped(tabId) && !past.turn)
        Object.assign(past, { leaves: undefined, echo: undefined });

    const open = this.open.get(tabId) ?? new Set();
    if (message.state === 'queued' || message.turn) open.add(message);
    else open.delete(message);
    if (open.size > 0) this.open.set(tabId, open);
    else this.open.delete(tabId);
  }
}
