import stripAnsi from 'strip-ansi';
import type { Hold } from '../../../protocol/holds.js';
import type { Piece, Typing } from '../../../terminal/tmux/input.js';
import { isCommand } from '../../messages/body.js';
import { isForAgent, lastAttempt, type Message, type OwnText, receiptIdOf } from '../../messages/message.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import type { Tab } from '../../tabs/tab.js';
import type { QueueServices } from '../services.js';
import { type Candidate, contentOf, holdFor, type Memory } from './gate.js';
import { HumanActivity } from './human-activity.js';
import { lastTurn } from './last-turn.js';
import { type Target, targetIn } from './target.js';
import { followInAgent, hasSettled, takingUntil, turnHasStarted, type Write } from './write-watch.js';

const NOTHING: OwnText = { text: '', exact: true };

const KEPT_CHARACTERS = 4096;
/** Enter, Ctrl-C and Ctrl-U each leave an empty line. */
const UP_TO_FRESH_LINE = /^.*[\r\x03\x15]/s;

/**
 * What is left unsent after a raw write. It is `exact` unless keys such as arrows or Tab were among the bytes.
 * A newline runs a shell's line, but only breaks a composer's.
 */
function afterTyping(before: OwnText, bytes: Buffer, intoComposer: boolean): OwnText {
  const recent = bytes.subarray(-4 * KEPT_CHARACTERS).toString();
  const keys = intoComposer ? recent : recent.replaceAll('\n', '\r');
  const rest = keys.replace(UP_TO_FRESH_LINE, '');
  const base = rest === keys ? before : NOTHING;
  const text = (base.text + stripAnsi(rest).replace(/[^\P{Cc}\n]/gu, '')).slice(-KEPT_CHARACTERS);
  return { text, continues: keys.endsWith('\r'), exact: base.exact && !/[^\P{Cc}\n]/u.test(rest) };
}

function mayRemain(message: Message): boolean {
  const { phase, attempt } = message;
  if (!isForAgent(message) || phase.is === 'typing' || phase.is === 'working') return false;
  return phase.is === 'answered' || phase.is === 'delivered' ? !!attempt?.copyRemains : true;
}

/** What the queue has typed into one tab, and whether the tab has reacted: the memory that the gate decides with. */
export class InputTracker {
  readonly human: HumanActivity;
  own = NOTHING;
  /** A snapshot that began before this tick is out of date. */
  typedAt = Number.NEGATIVE_INFINITY;
  /** Where the log stood at the last write, and whether that went to a shell's marked prompt. */
  lastWrite: { logOffset: number; atPrompt: boolean } | undefined;
  /** What submits in this agent, where its Enter has proved to make a new line. */
  submitKey: string | undefined;
  private write: Write | undefined;
  private sawDraft = false;
  /** The tick of the first look that found the last dialog gone. */
  private dialogClosedAt: number | 'open' | undefined;

  constructor(
    readonly tab: Tab,
    readonly services: QueueServices,
    /** Whether the agent may still be working on a message, whatever its screen shows. */
    private readonly mayStillBeWorking: () => boolean,
  ) {
    this.human = new HumanActivity({
      tab,
      clock: services.clock,
      queued: () => services.ledger.queued(tab.id),
      lastTurn: (snapshot, target) => lastTurn(snapshot, target, tab.record, this.lastMessage),
    });
    const last = this.lastMessage;
    this.own = last?.attempt?.leaves ?? NOTHING;
    if (last?.phase.is === 'working') this.watchTurn(last);
  }

  get awaitsEffect(): boolean {
    return this.write !== undefined;
  }

  get unsettled(): boolean {
    return this.awaitsEffect || this.mayStillBeWorking();
  }

  /** The last message that was typed into the program that runs now. */
  get lastMessage(): Message | undefined {
    const last = this.services.ledger.lastTyped(this.tab.id);
    return last && (lastAttempt(last)?.beganAt ?? 0) >= this.tab.record.launchedAt ? last : undefined;
  }

  textOf(message: Message): string {
    return this.services.ledger.typed(message);
  }

  targetIn(snapshot: Snapshot, named = this.lastMessage?.agent): Target | undefined {
    return targetIn(snapshot, this.tab.record, this.services.config.readOrLastGood().profiles, named);
  }

  /** Raw and shell writes have an agent as their target only if its process or its screen is plainly an agent's. */
  targetFor(candidate: Pick<Message, 'kind' | 'agent'>, snapshot: Snapshot): Target | undefined {
    const target = this.targetIn(snapshot, candidate.agent);
    const plain = target?.identified || target?.reading.composer || target?.reading.activity === 'dialog';
    return isForAgent(candidate) || plain ? target : undefined;
  }

  holdFor(candidate: Candidate & Pick<Message, 'agent'>, snapshot: Snapshot): Hold | undefined {
    const target = this.targetFor(candidate, snapshot);
    const humanGoesFirst = !!target && !candidate.continuing && this.human.holds(candidate, snapshot, target);
    return holdFor(candidate, snapshot, target, { ...this.memory(), humanGoesFirst });
  }

  memory(): Memory {
    const last = this.lastMessage;
    const echoPending = this.write?.expects === 'text';
    const tried = last && lastAttempt(last);
    const unshown = tried?.unshown || (last?.phase.is === 'unconfirmed' && last.phase.reason === 'no-echo');
    return {
      own: this.own,
      unsettled: this.unsettled && !echoPending,
      echoPending,
      takingUntil: this.write && takingUntil(this.write),
      dialogClosedAt: this.dialogClosedAt === 'open' ? this.services.clock.now() : this.dialogClosedAt,
      unshownAt: unshown ? tried?.beganAt : undefined,
      leftover:
        last && mayRemain(last) ? { id: receiptIdOf(last), body: this.textOf(last), echo: tried?.echo } : undefined,
    };
  }

  async type(snapshot: Snapshot, pieces: Piece[], stamp?: Typing['stamp']): Promise<boolean> {
    const { command } = snapshot.pane;
    const sessionActivity = snapshot.keyAt === undefined ? undefined : snapshot.pane.sessionActivity;
    try {
      return await this.services.type(this.tab.ref, { pieces, command, sessionActivity, stamp });
    } finally {
      this.typedAt = this.services.clock.now();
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
    this.write = this.watch(snapshot.at, snapshot.logEnd, expects);
  }

  turnStartedSince(message: Message, snapshot: Snapshot, target: Target): boolean {
    return turnHasStarted(this.writeOf(message), snapshot, target, this.tab.observer.signals.announcements);
  }

  watchTurn(message: Message, sawBusy = false): void {
    this.own = NOTHING;
    this.write = { ...this.writeOf(message), sawBusy, intoTurn: message.attempt?.intoTurn };
    this.lastWrite = { logOffset: this.write.logOffset, atPrompt: false };
  }

  /** The conversation shows a turn that was too quick for any look. */
  sawTurnOf(message: Message): void {
    if (this.write?.expects === 'turn' && this.lastMessage?.id === message.id) this.write.sawBusy = true;
  }

  /** Updates from a snapshot, and stops watching a write that has taken effect. */
  observe(snapshot: Snapshot): void {
    const inTurn = this.services.ledger.working(this.tab.id).length > 0;
    const target = inTurn ? this.targetIn(snapshot) : this.targetFor({ kind: 'raw' }, snapshot);
    this.followDraft(snapshot, target);
    if (target?.reading.activity === 'dialog') this.dialogClosedAt = 'open';
    else if (this.dialogClosedAt === 'open') this.dialogClosedAt = snapshot.tick;
    const { write } = this;
    if (write && target) followInAgent(write, snapshot, target, this.tab.observer.signals.announcements);
    if (!write || hasSettled(write, snapshot, target, this.own)) {
      if (write || snapshot.shell?.line?.empty || target?.reading.composer?.empty)
        this.adoptShownLine(snapshot, target);
      this.write = undefined;
    }
    this.human.observe(snapshot, target, this.unsettled);
  }

  reset(): void {
    this.typedAt = this.services.clock.now();
    this.own = NOTHING;
    this.write = undefined;
    this.lastWrite = undefined;
    this.submitKey = undefined;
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
      this.write ??= { ...this.watch(snapshot.at, snapshot.logEnd, 'enter'), ofDraft: true };
    this.sawDraft = !this.write && isDraft;
  }

  /** Once keys such as arrows have had their effect, what the line then holds is known to be `cs`'s. */
  private adoptShownLine({ shell }: Snapshot, target: Target | undefined): void {
    const { composer } = target?.reading ?? {};
    if (composer?.empty || (shell?.line?.empty && !this.write)) this.own = NOTHING;
    else if (!this.own.exact && (composer || shell?.line)) {
      this.own = shell?.line?.empty ? NOTHING : { text: composer?.text ?? shell?.line?.beforeCaret ?? '', exact: true };
    }
  }

  private writeOf(message: Message): Write {
    const { beganAt = 0, submittedAt = beganAt, logOffset = 0 } = message.attempt ?? {};
    return this.watch(submittedAt, logOffset, isCommand(message, this.textOf(message)) ? 'enter' : 'turn');
  }

  private watch(at: number, logOffset: number, expects: Write['expects']): Write {
    const now = this.services.clock.now();
    return { at, logOffset, expects, watchBegan: now, watchedFrom: now };
  }
}
