import { CsError } from '../../protocol/errors.js';
import type { DroppedReason } from '../../protocol/reasons.js';
import type { MessageView } from '../../protocol/views.js';
import type { TabRegistry } from '../tabs/registry.js';
import type { Tab } from '../tabs/tab.js';
import { textOfBody } from './body.js';
import type { Ledger } from './ledger.js';
import { isQueued, type Message } from './message.js';
import { outlineOf } from './receipt.js';
import type { QueueServices } from './services.js';
import { TabWorker } from './worker.js';

/** Enough of a body for a line of any listing, with the longest sender's name before it. */
const EXCERPT_BYTES = 1024;

/** Gives every tab its worker, and keeps each queue in step with its tab's life. */
export class Queues {
  readonly ledger: Ledger;
  private readonly workers = new WeakMap<Tab, TabWorker>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly services: QueueServices,
  ) {
    this.ledger = services.ledger;
    registry.restarting.on((tab) => this.drop(tab, 'restart'));
    registry.removed.on(({ tab }) => this.drop(tab, 'close'));
    this.ledger.changed.on(({ message }) => this.showDepth(registry.get(message.tabId)));
  }

  /** Takes up whatever an earlier daemon left. */
  start(): void {
    for (const message of this.ledger.open()) {
      if (!this.registry.get(message.tabId)) this.abandon([message], 'close');
    }
    const follow = (tab: Tab) => {
      let wasLive = false;
      const check = () => {
        if (tab.live === wasLive) return;
        wasLive = tab.live;
        if (tab.live) this.workerOf(tab).kick();
        else this.paneIsGone(tab);
      };
      tab.changed.on(check);
      this.showDepth(tab);
      if (tab.live) check();
      else this.paneIsGone(tab);
    };
    this.registry.all().forEach(follow);
    this.registry.added.on(follow);
  }

  async leave(): Promise<void> {
    await Promise.all(this.registry.all().map((tab) => this.workerOf(tab).leave()));
  }

  workerOf(tab: Tab): TabWorker {
    const worker = this.workers.get(tab) ?? new TabWorker(tab, this.services);
    this.workers.set(tab, worker);
    return worker;
  }

  /** A `brief` one has only the start of the text, and no reply. */
  view(message: Message, brief = false): MessageView {
    const { ledger } = this;
    const { phase, tabId } = message;
    const tab = this.registry.get(tabId);
    const [head = message] = isQueued(message) ? ledger.queued(tabId) : [];
    const behind = head.id === message.id ? null : head.id;
    // Behind one that is being typed, a message waits for the turn that will follow.
    const hold = tab?.live ? (tab.status.hold ?? (behind ? 'busy' : null)) : 'no-agent';
    const { id, tab: storedName, from, state, reason, queued_at, delivered_at, ...rest } = outlineOf(message);
    const text = textOfBody(message, ledger.body(message, brief ? EXCERPT_BYTES : undefined)?.toString() ?? '');
    return {
      ...{ id, tab: tab?.name ?? storedName, from, text, state, hold: isQueued(message) ? hold : null, behind },
      ...{ reason, queued_at, delivered_at },
      reply: (phase.is === 'answered' && !brief ? ledger.store.reply(id) : undefined) ?? null,
      reply_source: phase.is === 'answered' ? phase.source : null,
      ...rest,
    };
  }

  private showDepth(tab: Tab | undefined): void {
    const queueDepth = tab ? this.ledger.open(tab.id).filter(isQueued).length : 0;
    tab?.setStatus(queueDepth > 0 ? { queueDepth } : { queueDepth, hold: null });
  }

  /** What is merely waiting stays, for `cs restore`. The stamps went with the pane, so an attempt can never be settled. */
  private paneIsGone(tab: Tab): void {
    const typed = this.ledger.open(tab.id).filter(({ phase }) => phase.is !== 'waiting');
    this.abandon(typed, 'pane-gone');
    this.forgetTyping(tab, 'its pane is gone');
  }

  private drop(tab: Tab, reason: 'restart' | 'close'): void {
    this.abandon(this.ledger.open(tab.id), reason);
    this.forgetTyping(tab, reason === 'restart' ? 'it was restarted' : 'it was closed');
  }

  private forgetTyping(tab: Tab, why: string): void {
    const worker = this.workerOf(tab);
    worker.input.reset();
    worker.streams.end(new CsError('failed', `the stream to "${tab.name}" ended, as ${why}; the rest was not sent`));
    tab.setDelegating(false);
  }

  private abandon(messages: Message[], reason: DroppedReason): void {
    for (const message of messages) this.ledger.record(message, { type: 'abandoned', reason });
  }
}
