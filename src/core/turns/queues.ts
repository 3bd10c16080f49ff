import { CsError } from '../../protocol/errors.js';
import type { DroppedReason } from '../../protocol/reasons.js';
import type { MessageView } from '../../protocol/views.js';
import { textOfBody } from '../messages/body.js';
import type { Ledger } from '../messages/ledger.js';
import { isQueued, isStalled, type Message, receiptIdOf } from '../messages/message.js';
import { outlineOf, viewOf, type Wait } from '../messages/receipt.js';
import { headOf, ownHoldOf, queueHoldOf, waitsForLimit } from '../messages/scheduler.js';
import { kindOf, resetOf } from '../tabs/limit.js';
import type { TabRegistry } from '../tabs/registry.js';
import type { Tab } from '../tabs/tab.js';
import type { QueueServices } from './services.js';
import { TabWorker } from './worker.js';

/** Enough of a body for a line of any listing, with the longest sender's name before it. */
export const EXCERPT_BYTES = 1024;

/** Gives every tab its worker, and keeps each queue in step with its tab's life. */
export class Queues {
  readonly ledger: Ledger;
  private readonly workers = new WeakMap<Tab, TabWorker>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly services: QueueServices,
  ) {
    this.ledger = services.ledger;
    registry.startingOver.on((tab) => this.drop(tab, 'restart'));
    registry.restarting.on((tab) => this.drop(tab, 'restart', true));
    registry.removed.on(({ tab }) => this.drop(tab, 'close'));
    this.ledger.changed.on(({ message }) => this.followMessage(message));
  }

  /** Resumes the queues that an earlier daemon left. */
  start(): void {
    for (const message of this.ledger.open()) {
      if (!this.registry.get(message.tabId)) this.abandon([message], 'close');
    }
    const follow = (tab: Tab) => {
      let [wasLive, limit, agent] = [false, tab.record.limit, tab.status.agent];
      const check = () => {
        if (limit !== tab.record.limit || (agent !== tab.status.agent && this.services.supervisor.hasOffer(tab)))
          this.kick(tab);
        [limit, agent] = [tab.record.limit, tab.status.agent];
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

  /** A `brief` view has only the start of the text, and no reply. */
  view(message: Message, brief = false): MessageView {
    const { ledger } = this;
    const { id, phase, tabId } = message;
    const tab = this.registry.get(tabId);
    const hasReply = phase.is === 'answered' && !brief;
    return viewOf({ ...outlineOf(message), tab: tab?.name ?? message.tab }, this.waitOf(message, tab), {
      text: textOfBody(message, ledger.body(message, brief ? EXCERPT_BYTES : undefined)?.toString() ?? ''),
      reply: (hasReply ? ledger.store.reply(id) : undefined) ?? null,
      reply_source: phase.is === 'answered' ? phase.source : null,
    });
  }

  waitOf(message: Message, tab = this.registry.get(message.tabId)): Wait {
    const resumesAt = resetOf(tab?.record.limit);
    if (isStalled(message) && message.attempt?.stalled === 'no-answer') return { hold: 'faulty', behind: null };
    if (isStalled(message)) return { hold: kindOf(tab?.record.limit), behind: null, resumesAt };
    const { phase } = message;
    const metIt = phase.is === 'failed' && phase.reason === 'rate-limit' && tab?.limited;
    if (!isQueued(message)) return { hold: null, behind: null, resumesAt: metIt ? resumesAt : undefined };
    const wallTime = this.services.clock.wall();
    const aside = ownHoldOf(message, wallTime);
    if (aside) return { hold: aside, behind: null };
    const head = headOf(this.ledger.queued(message.tabId), wallTime) ?? message;
    const behind = head.id === message.id ? null : receiptIdOf(head);
    if (!tab?.live) return { hold: 'no-agent', behind };
    const inLine = head.phase.is === 'waiting' ? queueHoldOf(head, tab, wallTime) : undefined;
    // Behind one that is being typed, a message waits for the turn that will follow.
    const atGate = (tab.noAnswer && tab.shownHold()) ?? tab.status.hold ?? (behind ? 'busy' : null);
    const hold = inLine && !(inLine === 'rate-limit' && atGate === 'dialog') ? inLine : atGate;
    return { hold, behind, resumesAt: waitsForLimit(message, tab, wallTime) ? resumesAt : undefined };
  }

  kick(tab: Tab | undefined): void {
    if (tab?.live) this.workerOf(tab).kick();
  }

  /** A job's messages and forwarded replies are queued with no request to wake the tab's worker. */
  private followMessage(message: Message): void {
    const tab = this.registry.get(message.tabId);
    this.showDepth(tab);
    if (!(message.carries || message.partOf) || message.phase.is !== 'waiting') return;
    if (tab) this.kick(tab);
    else this.abandon([message], 'close');
  }

  private showDepth(tab: Tab | undefined): void {
    const queueDepth = tab ? this.ledger.open(tab.id).filter((one) => isQueued(one) && !one.withdraws).length : 0;
    tab?.setStatus(queueDepth > 0 ? { queueDepth } : { queueDepth, hold: null });
  }

  /** Waiting messages stay, for `cs restore`. The pane's stamps are gone, so an attempt under way can never be settled. */
  private paneIsGone(tab: Tab): void {
    this.abandon(this.ledger.open(tab.id), 'pane-gone', true);
    this.forgetTyping(tab, 'its pane is gone');
  }

  private drop(tab: Tab, reason: 'restart' | 'close', keepsQueue = false): void {
    this.abandon(this.ledger.open(tab.id), reason, keepsQueue);
    this.forgetTyping(tab, reason === 'restart' ? 'it was restarted' : 'it was closed');
  }

  private forgetTyping(tab: Tab, why: string): void {
    const worker = this.workerOf(tab);
    worker.input.reset();
    worker.streams.end(new CsError('failed', `the stream to "${tab.name}" ended, as ${why}; the rest was not sent`));
    tab.setDelegating(false);
    tab.setNoAnswer(undefined);
  }

  private abandon(messages: Message[], reason: DroppedReason, keepsQueue = false): void {
    for (const message of messages) this.ledger.record(message, { type: 'abandoned', reason, keepsQueue });
  }
}
