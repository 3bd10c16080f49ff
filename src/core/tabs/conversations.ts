import type { ConversationHints } from '../../agents/driver.js';
import { afterGivingUp, type ConversationEvent, contextTokensAfter, NEXT_TRY_MS } from '../../agents/events.js';
import { KeyedMutex, Topic } from '../../base/system/async.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { SHUTDOWN_GRACE_MS } from '../../protocol/limits.js';
import { capture } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import {
  type ConversationSource,
  conversationOf,
  movedTo,
  readBack,
  runningSource,
  type SeenAgent,
} from './conversation-source.js';
import type { TabRegistry } from './registry.js';
import type { Tab } from './tab.js';

/** Agents write their files a moment after their screens, so each change is read again this much later. */
const AFTERWARDS_MS = 1500;
const HISTORY_LINES = '-2000';

/** The conversation of a message that was begun in the tab after `since`, and cut short. */
export type OfCutShort = (tabId: string, source: ConversationSource, since: number) => Promise<string | undefined>;

/** Stores each tab's conversation id in its record, since after a crash there is no agent to ask. */
export class Conversations {
  /** What is new in a tab's conversation, whoever prompted it. */
  readonly news = new Topic<{ tab: Tab; events: ConversationEvent[] }>();
  private readonly mutex = new KeyedMutex();
  private readonly lastRead = new WeakMap<Tab, { at: number; busy: boolean }>();
  private readonly due = new WeakMap<Tab, number>();
  /** The time of the newest event that `measure` has seen in a conversation. */
  private readonly measured = new WeakMap<Tab, { id: string; at: number }>();
  private readonly leaving = new WeakSet<Tab>();

  constructor(
    private readonly registry: TabRegistry,
    private readonly tmux: Tmux,
    private readonly ofCutShort: OfCutShort,
  ) {}

  /** To be called whenever the tab was looked at because something happened in it. */
  noticed(tab: Tab): void {
    const { status, record } = tab;
    if (!status.agent) {
      if (record.conversation?.argv && !record.conversation.left && !this.leaving.has(tab))
        inBackground(`following the agent of ${tab.id}`, this.confirmLeft(tab));
      return;
    }
    // A turn stays in one conversation, however much it prints.
    if (status.state === 'busy' && this.lastRead.get(tab)?.busy) return;
    const following = this.due.has(tab);
    this.due.set(tab, tab.clock.wall() + AFTERWARDS_MS);
    if (!following) inBackground(`reading the conversation of ${tab.id}`, this.readUntilDue(tab));
  }

  /** Updates the tab's record from its latest snapshot. */
  read(tab: Tab): Promise<void> {
    // One tab at a time, so that two never claim the same conversation.
    return this.mutex.run('', async () => {
      const snapshot = tab.observer.last;
      if (!snapshot?.agent || !tab.live) return;
      const earlier = tab.record.conversation;
      const { launchedAt } = tab.record;
      const source = runningSource(snapshot.agent);
      let conversation = conversationOf(tab.record, snapshot.agent);
      const hints = { ...this.hintsFor(tab, snapshot.agent), known: conversation.id };
      this.lastRead.set(tab, { at: tab.clock.wall(), busy: tab.status.state === 'busy' });
      if (source && !snapshot.starting) {
        const id = await source.driver.current(source.agent, hints);
        conversation = { ...movedTo(conversation, id), loadedBefore: undefined };
      }
      // A prompt of cs's own that was found meanwhile is better evidence.
      if (!tab.live || tab.record.launchedAt !== launchedAt || tab.record.conversation !== earlier) return;
      if (conversation.id) source?.driver.protect?.(source.agent, conversation.id, tab.dir);
      tab.noteConversation(conversation);
    });
  }

  /** An agent can end just after the first prompt of a conversation, before the record has its id. */
  async recall(tab: Tab, source: ConversationSource | undefined): Promise<void> {
    const id = source && (await this.ofCutShort(tab.id, source, tab.record.launchedAt));
    const { conversation } = tab.record;
    if (id && conversation) tab.noteConversation(movedTo(conversation, id));
  }

  async catchUp(tab: Tab): Promise<void> {
    await this.read(tab);
    await this.measure(tab);
  }

  /** Updates the context size and the usage limit, whoever prompted the agent. */
  private async measure(tab: Tab): Promise<void> {
    const { agent } = tab.observer.last ?? {};
    const source = agent && runningSource(agent);
    const id = tab.record.conversation?.id;
    if (!source || !id) return;
    const before = this.measured.get(tab);
    const events =
      before?.id === id
        ? await source.driver.read(source.agent, id, before.at)()
        : await readBack(source, id, tab.clock.wall(), (read) => contextTokensAfter(read) !== undefined);
    const last = events.at(-1);
    if (last) this.measured.set(tab, { id, at: last.at });
    tab.noteContext(id, contextTokensAfter(events));
    const hasStopped = tab.status.state === 'idle' && tab.clock.wall() - tab.stateSince >= NEXT_TRY_MS;
    tab.noteLimit(hasStopped ? afterGivingUp(events) : events);
    if (before?.id === id) this.news.emit({ tab, events: events.filter(({ at }) => at > before.at) });
  }

  private async readUntilDue(tab: Tab): Promise<void> {
    try {
      for (;;) {
        const last = tab.clock.wall() >= (this.due.get(tab) ?? 0);
        await this.read(tab);
        if (tab.status.state !== 'busy') await this.measure(tab);
        if (tab.closed.aborted || (last && tab.clock.wall() >= (this.due.get(tab) ?? 0))) return;
        await tab.clock.pause(AFTERWARDS_MS / 2, tab.closed);
      }
    } finally {
      this.due.delete(tab);
    }
  }

  private hintsFor(tab: Tab, { profile, reading }: SeenAgent): Omit<ConversationHints, 'known'> {
    const others = this.registry.live().filter((other) => other !== tab && other.status.agent);
    const dueAt = this.due.get(tab) ?? tab.clock.wall();
    return {
      askedAt: Math.max(this.lastRead.get(tab)?.at ?? 0, dueAt - 2 * AFTERWARDS_MS),
      title: tab.observer.last?.pane.title ?? '',
      taken: new Set(others.flatMap(({ record }) => record.conversation?.id ?? [])),
      shown: async () => {
        const lines = (await capture(this.tmux, tab.ref, ['-J', '-S', HISTORY_LINES]))?.text.split('\n') ?? [];
        const composer = reading.composer ? lines.findLastIndex((line) => profile.screen?.prompt.test(line)) : -1;
        return (composer < 0 ? lines : lines.slice(0, composer)).join('\n');
      },
    };
  }

  /** A shutdown may end the agent before its shell, so the agent counts as quit only if the shell survives. */
  private async confirmLeft(tab: Tab): Promise<void> {
    const { pid } = tab.record.conversation ?? {};
    this.leaving.add(tab);
    await tab.clock.pause(SHUTDOWN_GRACE_MS, tab.closed);
    this.leaving.delete(tab);
    const snapshot = await tab.observer.look();
    const { conversation } = tab.record;
    if (!snapshot || snapshot.agent || snapshot.pane.dead || !conversation) return;
    if (conversation.pid === pid) tab.note({ conversation: { ...conversation, left: true } });
    else this.noticed(tab);
  }
}
