import { CsError } from '../../protocol/errors.js';
import type { MessageView } from '../../protocol/views.js';
import { isoTime } from '../../protocol/views.js';
import type { TabRegistry } from '../tabs/registry.js';
import type { Tab } from '../tabs/tab.js';
import { Courier } from './courier.js';
import type { QueueServices } from './desk.js';
import type { Ledger } from './ledger.js';
import { type Message, textOfBody } from './message.js';

/** Gives every tab its courier, and keeps each queue in step with its tab's life. */
export class Queues {
  readonly ledger: Ledger;
  private readonly couriers = new WeakMap<Tab, Courier>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly services: QueueServices,
  ) {
    this.ledger = services.ledger;
    registry.restarting.on((tab) => this.drop(tab, 'restart'));
    registry.removed.on(({ tab }) => this.drop(tab, 'close'));
    this.ledger.changed.on(({ tabId }) => this.showDepth(registry.get(tabId)));
  }

  /** Takes up whatever an earlier daemon left. */
  start(): void {
    for (const message of this.ledger.all()) {
      if (!this.registry.get(message.tabId)) this.abandon(message, 'close');
    }
    const follow = (tab: Tab) => {
      let wasLive = false;
      const check = () => {
        if (tab.live === wasLive) return;
        wasLive = tab.live;
        if (tab.live) this.courierOf(tab).kick();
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
    await Promise.all(this.registry.all().map((tab) => this.courierOf(tab).leave()));
  }

  courierOf(tab: Tab): Courier {
    const courier = this.couriers.get(tab) ?? new Courier(tab, this.services);
    this.couriers.set(tab, courier);
    return courier;
  }

  view(message: Message): MessageView {
    const tab = this.registry.get(message.tabId);
    const [head = message] = message.state === 'queued' ? this.ledger.waiting(message.tabId) : [];
    const behind = head === message ? null : head.id;
    // Behind one that is being typed, a message waits for the turn that will follow.
    const hold = tab?.live ? (tab.status.hold ?? (behind ? 'busy' : null)) : 'no-agent';
    return {
      id: message.id,
      tab: tab?.name ?? message.tab,
      from: message.from,
      text: textOfBody(message, this.ledger.body(message).toString()),
      state: message.state,
      hold: message.state === 'queued' ? hold : null,
      behind,
      reason: message.reason ?? null,
      queued_at: isoTime(message.queuedAt),
      delivered_at: message.deliveredAt ? isoTime(message.deliveredAt) : null,
      reply: this.ledger.reply(message) ?? null,
      reply_source: message.replySource ?? null,
    };
  }

  private showDepth(tab: Tab | undefined): void {
    const queueDepth = tab ? this.ledger.waiting(tab.id).length : 0;
    tab?.setStatus(queueDepth > 0 ? { queueDepth } : { queueDepth, hold: null });
  }

  /** What is merely waiting stays, for `cs restore`. The stamps went with the pane, so an attempt can never be settled. */
  private paneIsGone(tab: Tab): void {
    const typed = this.ledger.waiting(tab.id).filter(({ attempt }) => attempt);
    for (const message of [...typed, ...this.ledger.inTurn(tab.id)]) this.abandon(message, 'pane-gone');
    this.forgetTyping(tab, 'its pane is gone');
  }

  private drop(tab: Tab, reason: 'restart' | 'close'): void {
    for (const message of [...this.ledger.waiting(tab.id), ...this.ledger.inTurn(tab.id)])
      this.abandon(message, reason);
    this.forgetTyping(tab, reason === 'restart' ? 'it was restarted' : 'it was closed');
  }

  private forgetTyping(tab: Tab, why: string): void {
    const courier = this.courierOf(tab);
    courier.desk.reset();
    courier.streams.end(new CsError('failed', `the stream to "${tab.name}" ended, as ${why}; the rest was not sent`));
  }

  private abandon(message: Message, reason: string): void {
    if (message.turn) this.ledger.end(message, 'failed', reason);
    else if (message.state === 'queued') this.ledger.end(message, message.attempt ? 'unconfirmed' : 'dropped', reason);
  }
}
