import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { ConversationEvent } from '../../agents/events.js';
import type { RecordFolder } from '../../base/store/folder.js';
import { Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { report } from '../../base/system/diagnostics.js';
import type { Hold } from '../../protocol/holds.js';
import type { TabView } from '../../protocol/views.js';
import { isoTime, LOCAL } from '../../protocol/views.js';
import { OutputLog } from '../../terminal/log/output-log.js';
import type { PaneRef } from '../../terminal/tmux/panes.js';
import { conversationOf, movedTo } from './conversation-source.js';
import { limitAfter, limitEnd, resetOf } from './limit.js';
import { Observer, type SystemServices } from './observer.js';
import type { Conversation, TabRecord } from './record.js';
import { type Snapshot, type Status, stateOf } from './snapshot.js';

export class Tab {
  /** Holds the tab's log and launch script. */
  readonly dir: string;
  readonly log: OutputLog;
  readonly observer: Observer;
  readonly clock: Clock;
  readonly changed = new Topic();
  status: Status;
  stateSince: number;
  /** Why it is held as `faulty`. */
  fault: { cause: string; since: number } | undefined;
  /** Set when the agent has waited too long for its model to respond. */
  noAnswer: { since: number; cause: string } | undefined;
  private readonly unseenWork = { subagents: false, job: false };
  /** When `cs terminal keys` last pressed any. */
  scriptedKeysAt = 0;
  private readonly life = new AbortController();

  constructor(
    public record: TabRecord,
    private readonly folder: RecordFolder<TabRecord>,
    system: SystemServices,
  ) {
    this.clock = system.clock;
    this.stateSince = this.clock.wall();
    this.dir = join(folder.dir, record.id);
    this.log = new OutputLog(join(this.dir, 'log'));
    this.status = {
      state: record.exit ? 'exited' : 'starting',
      agent: null,
      cwd: record.cwd,
      hold: null,
      queueDepth: 0,
    };
    this.observer = new Observer(this, system);
  }

  get id(): string {
    return this.record.id;
  }

  get name(): string {
    return this.record.name;
  }

  get ref(): PaneRef {
    return { pane: this.record.pane, id: this.id };
  }

  get closed(): AbortSignal {
    return this.life.signal;
  }

  /** The pane exists, though the program in it may have exited. */
  get live(): boolean {
    return !this.record.gone && !this.closed.aborted;
  }

  /** Throws, changing nothing, when the change cannot be stored. */
  save(changes: Partial<TabRecord> = {}): void {
    if (this.closed.aborted) return;
    const record = { ...this.record, ...changes };
    this.folder.save(record);
    this.record = record;
    this.changed.emit();
  }

  /** For facts that can be observed again, and so need not stop anything when the disk is full. */
  note(changes: Partial<TabRecord>): void {
    try {
      this.save(changes);
    } catch (error) {
      report(`cannot store tab ${this.id}`, error);
      this.record = { ...this.record, ...changes };
      this.changed.emit();
    }
  }

  noteConversation(conversation: Conversation): void {
    const defined = (value: object = {}) => new Map(Object.entries(value).filter(([, field]) => field !== undefined));
    if (!isDeepStrictEqual(defined(conversation), defined(this.record.conversation))) this.note({ conversation });
  }

  /** Records that the agent in the snapshot is known to be in conversation `id`. */
  bindTo(id: string, { agent, at }: Snapshot): void {
    if (agent && at >= this.record.launchedAt) this.noteConversation(movedTo(conversationOf(this.record, agent), id));
  }

  /** `tokens` is null when the size has become unknown, and undefined with no news of it. */
  noteContext(id: string, tokens: number | null | undefined): void {
    const { conversation } = this.record;
    if (conversation?.id === id && tokens !== undefined)
      this.noteConversation({ ...conversation, contextTokens: tokens ?? undefined });
  }

  noteLimit(events: ConversationEvent[]): void {
    const limit = limitAfter(this.record.limit, events, this.record.conversation?.agent);
    if (JSON.stringify(limit) !== JSON.stringify(this.record.limit)) this.note({ limit });
  }

  get limited(): boolean {
    return this.clock.wall() < limitEnd(this.record, this.status.agent);
  }

  /** The agent's login was refused, and no turn has succeeded since, whether or not a try is due. */
  get signedOut(): boolean {
    const { limit } = this.record;
    return !!limit?.signedOut && !limit.lifted && limitEnd(this.record, this.status.agent) > 0;
  }

  setNoAnswer(noAnswer: Tab['noAnswer']): void {
    if (isDeepStrictEqual(noAnswer, this.noAnswer)) return;
    this.noAnswer = noAnswer;
    this.changed.emit();
  }

  /** The hold to display, given the hold on the head of the tab's queue. */
  shownHold(ofQueue = this.status.hold): Hold | null {
    if (ofQueue && ofQueue !== 'busy' && ofQueue !== 'starting') return ofQueue;
    if (this.noAnswer) return 'faulty';
    if (this.signedOut) return 'signed-out';
    return ofQueue ?? (this.record.pausedAt ? 'paused' : this.limited ? 'rate-limit' : null);
  }

  /** Work goes on that its agent may not show: a message's subagents, or a job's check. */
  get delegating(): boolean {
    return this.unseenWork.subagents || this.unseenWork.job;
  }

  setDelegating(delegating: boolean, to: 'subagents' | 'job' = 'subagents'): void {
    if (delegating === this.unseenWork[to]) return;
    this.unseenWork[to] = delegating;
    if (this.observer.last) this.setStatus({ state: stateOf(this.observer.last, this.delegating) });
  }

  setStatus(changes: Partial<Status>): void {
    const keys = Object.keys(changes) as (keyof Status)[];
    if (keys.every((key) => changes[key] === this.status[key])) return;
    if (changes.state && changes.state !== this.status.state) this.stateSince = this.clock.wall();
    this.status = { ...this.status, ...changes };
    this.changed.emit();
  }

  markClosed(): void {
    this.life.abort();
    this.changed.emit();
  }

  view(): TabView {
    const { record, status } = this;
    const resetsAt = this.limited && resetOf(record.limit);
    return {
      session_id: record.id,
      name: record.name,
      group: record.group,
      pane: record.pane,
      agent: status.agent,
      state: status.state,
      hold: this.shownHold(),
      queue_depth: status.queueDepth,
      cwd: status.cwd,
      workspace: record.workspace,
      node: LOCAL,
      created_by: record.createdBy ?? null,
      exit_code: record.exit?.code ?? null,
      context_tokens: record.conversation?.contextTokens ?? null,
      resumes_at: resetsAt ? isoTime(resetsAt) : null,
    };
  }
}
