import { adapterOf } from '../../agents/adapters/index.js';
import { holdsAgain } from '../../agents/composer.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { squeeze } from '../../protocol/text.js';
import type { Hold } from '../../protocol/views.js';
import { type Piece, type Typing, type } from '../../terminal/tmux/input.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { ConfigFile } from '../config/config.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Tab } from '../tabs/tab.js';
import { followInAgent, hasSettled, takingUntil, turnHasStarted, type Write } from './aftermath.js';
import { type Candidate, contentOf, holdFor, type Memory } from './gate.js';
import type { Ledger } from './ledger.js';
import { isCommand, isForAgent, type Message } from './message.js';
import { afterTyping, NOTHING } from './own-text.js';
import type { Replies } from './replies.js';
import { type Target, targetIn } from './target.js';

export interface QueueServices {
  tmux: Tmux;
  config: ConfigFile;
  ledger: Ledger;
  replies: Replies;
}

/** What the queue has typed into one tab and what came of it: the memory that the gate decides with. */
export class Desk {
  own = NOTHING;
  /** A look that began before this shows the pane as it no longer is. */
  typedAt = 0;
  /** Where the log stood at the last write, and whether that went to a shell's marked prompt. */
  lastWrite: { logOffset: number; atPrompt: boolean } | undefined;
  private write: Write | undefined;
  private lastWithAgent: Snapshot | undefined;
  private sawDraft = false;
  /** Turns that look over, each with whether the next message may go before the transcript confirms that. */
  private readonly concluding = new Map<Message, boolean>();

  constructor(
    readonly tab: Tab,
    readonly services: QueueServices,
    private readonly onConcluded: () => void,
  ) {
    const last = this.lastMessage;
    this.own = last?.leaves ?? NOTHING;
    if (last?.turn) this.watchTurn(last);
  }

  /** Something typed has yet to show its effect, or a turn has yet to end. */
  get watching(): boolean {
    const { ledger } = this.services;
    return this.write !== undefined || ledger.inTurn(this.tab.id).some((turn) => !this.concluding.get(turn));
  }

  /** The last one typed into the program that runs now. */
  get lastMessage(): Message | undefined {
    const last = this.services.ledger.lastTyped(this.tab.id);
    return (last?.typedAt ?? 0) >= this.tab.record.launchedAt ? last : undefined;
  }

  targetIn(snapshot: Snapshot, named = this.lastMessage?.agent): Target | undefined {
    return targetIn(snapshot, this.tab.record, this.services.config.readOrLastGood().profiles, named);
  }

  /** A message that is not for an agent goes to a program that cannot be told, unless its screen is plainly an agent's. */
  targetFor(candidate: Pick<Message, 'kind' | 'agent'>, snapshot: Snapshot): Target | undefined {
    const target = this.targetIn(snapshot, candidate.agent);
    const plain = target?.identified || target?.reading.composer || target?.reading.activity === 'dialog';
    return isForAgent(candidate) || plain ? target : undefined;
  }

  holdFor(candidate: Candidate & Pick<Message, 'agent'>, snapshot: Snapshot): Hold | undefined {
    return holdFor(candidate, snapshot, this.targetFor(candidate, snapshot), this.memory());
  }

  memory(): Memory {
    const last = this.lastMessage;
    const mayRemain =
      last && isForAgent(last) && !last.attempt && last.state !== 'answered' && last.state !== 'delivered';
    const echoPending = this.write?.expects === 'text';
    return {
      own: this.own,
      unsettled: this.watching && !echoPending,
      echoPending,
      takingUntil: this.write && takingUntil(this.write),
      leftover: mayRemain
        ? { id: last.id, body: this.services.ledger.body(last).toString(), echo: last.echo }
        : undefined,
    };
  }

  async type(snapshot: Snapshot, pieces: Piece[], stamp?: Typing['stamp']): Promise<boolean> {
    try {
      return await type(this.services.tmux, this.tab.ref, { pieces, command: snapshot.pane.command, stamp });
    } finally {
      this.typedAt = Date.now();
    }
  }

  /** Notes raw bytes, or a shell's line with its Enter, typed at `snapshot`. */
  typed(bytes: Buffer, snapshot: Snapshot): void {
    const intoComposer = this.targetFor({ kind: 'raw' }, snapshot) !== undefined;
    this.own = afterTyping(this.own, bytes, intoComposer);
    this.lastWrite = { logOffset: snapshot.logEnd, atPrompt: snapshot.mark?.phase === 'prompt' };
    if (!intoComposer && !snapshot.shell) return;
    const entered = bytes.includes('\r') || bytes.includes('\x03') || (!intoComposer && bytes.includes('\n'));
    const expects = entered || this.write?.expects === 'enter' ? 'enter' : 'text';
    this.write = { at: snapshot.at, logOffset: snapshot.logEnd, expects, watchedFrom: Date.now() };
  }

  turnStartedSince(message: Message, snapshot: Snapshot, target: Target): boolean {
    return turnHasStarted(this.writeOf(message), snapshot, target, this.tab.observer.signals.announcements);
  }

  watchTurn(message: Message, sawBusy = false, intoTurn = message.now): void {
    this.own = NOTHING;
    this.write = { ...this.writeOf(message), sawBusy, intoTurn };
    this.lastWrite = { logOffset: this.write.logOffset, atPrompt: false };
  }

  /** Takes in a new look: ends the watch on a write that has settled, and concludes the turns that are over. */
  observe(snapshot: Snapshot): void {
    const turns = this.openTurns();
    const target = turns.length > 0 ? this.targetIn(snapshot) : this.targetFor({ kind: 'raw' }, snapshot);
    this.followDraft(snapshot, target);
    const { write } = this;
    if (snapshot.agent) this.lastWithAgent = snapshot;
    if (write && target) followInAgent(write, snapshot, target, this.tab.observer.signals.announcements);
    if (write && !hasSettled(write, snapshot, target, this.own)) return;
    if (write || snapshot.shell?.line?.empty || target?.reading.composer?.empty) this.takeLineAsItIs(snapshot, target);
    this.write = undefined;
    for (const message of turns) this.conclude(message, snapshot, target);
  }

  /** After a restart, nothing that was typed is there any more. */
  reset(): void {
    this.own = NOTHING;
    this.write = undefined;
    this.lastWrite = undefined;
    this.sawDraft = false;
  }

  /**
   * A draft that vanishes has probably been sent, and an agent can look idle for a moment before its turn. Or the
   * screen is half drawn, and the draft comes back.
   */
  private followDraft(snapshot: Snapshot, target: Target | undefined): void {
    const composer = target?.reading.composer;
    const isDraft = !!composer && contentOf(composer, target, this.memory()) === 'draft';
    if (isDraft && this.write?.ofDraft) this.write = undefined;
    if (this.sawDraft && target && (!composer || composer.empty))
      this.write ??= {
        at: snapshot.at,
        logOffset: snapshot.logEnd,
        expects: 'enter',
        watchedFrom: Date.now(),
        ofDraft: true,
      };
    this.sawDraft = !this.write && isDraft;
  }

  /** Once keys such as arrows have had their effect, what the line then holds is known to be `cs`'s. */
  private takeLineAsItIs({ shell }: Snapshot, target: Target | undefined): void {
    const { composer } = target?.reading ?? {};
    if (composer?.empty || (shell?.line?.empty && !this.write)) this.own = NOTHING;
    else if (!this.own.exact && (composer || shell?.line)) {
      this.own = shell?.line?.empty ? NOTHING : { text: composer?.text ?? shell?.line?.beforeCaret ?? '', exact: true };
    }
  }

  private conclude(message: Message, snapshot: Snapshot, target: Target | undefined): void {
    const { ledger, replies } = this.services;
    const composer = target?.reading.composer;
    const body = ledger.body(message).toString();
    // Claude puts a prompt back in the composer when it is interrupted before replying.
    if (composer && squeeze(body) && holdsAgain(composer, body, message.echo)) {
      ledger.end(message, 'failed', 'interrupted');
      return;
    }
    // Otherwise the next message waits for the transcript: an agent looks idle between the turns that it has queued.
    const vouched = target?.reading.reports.some(({ at }) => at !== undefined);
    const slowToConfirm = target && adapterOf(target.profile)?.costly && !message.now;
    this.concluding.set(message, !!(vouched || slowToConfirm));
    const concluded = replies.conclude(this.tab, message, snapshot, target, this.lastWithAgent).finally(() => {
      this.concluding.delete(message);
      if (message.turn) this.watchTurn(message, true);
      this.onConcluded();
    });
    inBackground(`reading the reply to ${message.id}`, concluded);
  }

  private openTurns(): Message[] {
    return this.services.ledger.inTurn(this.tab.id).filter((message) => !this.concluding.has(message));
  }

  private writeOf(message: Message): Write {
    const expects = isCommand(message, this.services.ledger.body(message).toString()) ? 'enter' : 'turn';
    return { at: message.typedAt ?? 0, logOffset: message.logOffset ?? 0, expects, watchedFrom: Date.now() };
  }
}
