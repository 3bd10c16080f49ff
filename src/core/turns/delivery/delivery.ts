import { isAnyOccupied } from '../../../base/system/processes.js';
import { wouldTruncate } from '../../../base/system/terminal.js';
import type { Hold } from '../../../protocol/holds.js';
import { randomId } from '../../../protocol/text.js';
import type { Piece } from '../../../terminal/tmux/input.js';
import { isCommand } from '../../messages/body.js';
import { type Attempt, isForAgent, type Message } from '../../messages/message.js';
import type { MessageEvent } from '../../messages/transition.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import type { Finding } from '../prompts/finding.js';
import { contentOf } from './gate.js';
import type { InputTracker } from './input-tracker.js';
import { type Move, Submission } from './submission.js';
import type { Target } from './target.js';

/** When to look again: at the next output, or after `wait` milliseconds. */
export interface Pause {
  wait: number;
  hold?: Hold;
}

export const AT_ONCE: Pause = { wait: 0 };
/** The pane changed after the gate's check. */
export const PANE_CHANGED: Pause = { wait: 20 };
const AWAITING_ECHO: Pause = { wait: 50 };

const ENTER = '\r';
/** The right arrow moves nothing at the end of the text, and keeps two pastes from being taken for one. */
const RIGHT = '\x1b[C';
const BACKSPACE = '\x7f';
const SHORT_SLASH_COMMAND = /^\s*\/[^\n]{0,1000}$/;

/** The body is in the pane, by the pane's own stamp, and must never be sent again. */
export const isPasted = ({ phase, attempt }: Message, { pane }: Snapshot): boolean =>
  phase.is === 'typing' && attempt !== undefined && (attempt.pretyped || pane.pasted === attempt.id);

/** Types and submits one message that has passed the gate, one step per look. */
export class Delivery {
  private readonly submission = new Submission();
  private body: Buffer | undefined;
  /** The last key that was tried in place of the usual one. */
  private otherKey: string | undefined;

  constructor(
    /** The message as this delivery last changed it. */
    public message: Message,
    private readonly input: InputTracker,
    /** Finds the message in the agent's conversation, if that can be read. */
    private readonly lookUp: (message: Message, snapshot: Snapshot) => Promise<Finding | undefined>,
  ) {
    const { said } = message.attempt ?? {};
    this.body = said === undefined ? input.services.ledger.body(message) : Buffer.from(said);
  }

  /** The gate has let the message through. `carryOn` is typed in place of its text. */
  async begin(snapshot: Snapshot, carryOn?: string): Promise<Pause> {
    const { message, input } = this;
    const target = input.targetFor(message, snapshot);
    const clears = !carryOn && message.fresh && (message.clearedAt ?? -1) < input.tab.record.launchedAt;
    const said = clears ? target?.profile.fresh : carryOn;
    if (clears && !said) return this.note({ type: 'failed', reason: 'no-fresh' });
    const text = input.services.ledger.body(message);
    if (!text) return this.note({ type: 'failed', reason: 'text-unreadable' });
    const body = said === undefined ? text : Buffer.from(said);
    this.body = body;
    if (message.kind === 'shell' && target) return this.note({ type: 'failed', reason: 'agent-running' });
    if (!target && (await wouldTruncate(snapshot.pane.tty, body)))
      return this.note({ type: 'failed', reason: 'line-too-long' });

    // The message was edited or moved meanwhile, or the program was replaced.
    if (input.services.ledger.get(message.id) !== message || snapshot.tick < input.typedAt) return PANE_CHANGED;
    const memory = input.memory();
    const content = target?.reading.composer && contentOf(target.reading.composer, target, memory);
    if (content === 'leftover' && memory.leftover?.body !== body.toString()) return { wait: 500, hold: 'stuck' };
    const attempt = {
      said,
      clears: clears || undefined,
      // Kept across a crash, as the dead daemon's tmux process may yet paste under that id.
      id: message.attempt?.id ?? randomId(),
      precededBy: content === 'own' ? input.own.text : '',
      pretyped: content === 'leftover' || (isForAgent(message) && body.length === 0),
      intoTurn: target?.reading.activity === 'busy' || memory.unsettled,
      logOffset: snapshot.logEnd,
      pid: snapshot.agent?.process.pid,
    };
    this.message = input.services.ledger.commit(message, { type: 'began', attempt });
    if (this.message.phase.is !== 'typing' || attempt.pretyped) return AT_ONCE;

    if (await input.type(snapshot, this.pieces(body, snapshot, target), { option: '@cs-pasted', value: attempt.id }))
      return isForAgent(message) ? AWAITING_ECHO : this.written(snapshot);
    // Unless the stamp says otherwise, nothing was typed.
    const after = await input.tab.observer.look();
    if (!(after && isPasted(this.message, after))) this.note({ type: 'backed-out' });
    return PANE_CHANGED;
  }

  /** The body has been pasted, perhaps by a daemon that has since died. */
  async proceed(snapshot: Snapshot): Promise<Pause> {
    const { message, input } = this;
    const { attempt } = message;
    if (!attempt || !isForAgent(message)) return this.written(snapshot);
    const target = input.targetFor(message, snapshot);
    const [stamped, count] = snapshot.pane.submitted.split('.');
    const chords = stamped === attempt.id ? Number(count) : 0;
    const turnStarted =
      chords > 0 && !attempt.intoTurn && !!target && input.turnStartedSince(message, snapshot, target);
    const text = this.body?.toString() ?? '';
    const reacted = snapshot.logEnd > attempt.logOffset;
    const pasted = {
      expected: attempt.precededBy + text,
      isCommand: isCommand(message, text),
      chords,
      turnStarted,
      reacted,
      occupied: chords > 0 && (await isAnyOccupied(snapshot.foreground)),
      submitKey: input.submitKey,
      keyPressed: input.human.isTyping(message, snapshot),
    };

    const move = this.submission.next(pasted, snapshot, target);
    if ('wait' in move) return move;
    if ('taken' in move) return this.taken(turnStarted);
    if ('giveUp' in move || chords > 0) {
      // An agent may take a prompt between two looks, and put it back in the composer when its turn is cut short.
      const finding = await this.lookUp(message, snapshot);
      if (finding?.work) return this.taken(true);
      if (finding?.turnCutShort && 'chord' in move)
        return this.note({ type: 'failed', reason: 'interrupted', seenByModel: false });
    }
    if ('chord' in move) return target ? this.submit(move, attempt, snapshot, target) : AT_ONCE;
    if (move.giveUp === 'failed') return this.note({ type: 'failed', reason: move.reason, seenByModel: false });
    input.submitKey = undefined;
    return this.note({ type: 'lost-track', reason: move.reason });
  }

  private async submit(move: Extract<Move, { chord: number }>, { id }: Attempt, snapshot: Snapshot, target: Target) {
    const { input } = this;
    const { chord, key = input.submitKey ?? target.profile.submit, erase } = move;
    if (chord === 1) {
      if (input.services.promptFinder.mustWait(this.message, snapshot))
        return { ...AWAITING_ECHO, hold: 'busy' } as const;
      this.note({ type: 'submitted', logOffset: snapshot.logEnd, echo: target.reading.composer?.text });
    }
    if (this.message.phase.is !== 'typing') return AT_ONCE;
    this.otherKey = move.key;
    await input.type(snapshot, [{ text: erase ? BACKSPACE.repeat(erase) : key }], {
      option: '@cs-submitted',
      value: `${id}.${chord}`,
    });
    return AWAITING_ECHO;
  }

  private pieces(bytes: Buffer, snapshot: Snapshot, target: Target | undefined): Piece[] {
    const { kind, attempt } = this.message;
    // These shells know no bracketed paste, but a program that was killed may have left it on.
    const bracketed = kind !== 'raw' && !['sh', 'dash'].includes(snapshot.shell?.name ?? '');
    const suffix = (kind === 'verbatim' || attempt?.clears) && target?.profile.commandSuffix;
    if (suffix && SHORT_SLASH_COMMAND.test(bytes.toString())) return [{ text: `${bytes}${suffix}`, bracketed }];
    const parts = inParts(bytes, (bracketed && target?.profile.longestPaste) || bytes.length);
    const pieces = parts.flatMap((part, at): Piece[] => [
      ...(at > 0 ? [{ text: RIGHT }] : []),
      { bytes: part, bracketed },
    ]);
    return kind === 'shell' ? [...pieces, { text: ENTER }] : pieces;
  }

  private taken(turnStarted: boolean): Pause {
    this.input.submitKey = this.otherKey ?? this.input.submitKey;
    this.note({ type: 'taken' });
    if (this.message.phase.is === 'working') this.input.watchTurn(this.message, turnStarted);
    return AT_ONCE;
  }

  private written(snapshot: Snapshot): Pause {
    const { message, input, body = Buffer.alloc(0) } = this;
    // A restart during the paste has ended the message, and the program that it was typed into.
    if (input.services.ledger.get(message.id)?.phase.is !== 'typing') return AT_ONCE;
    input.typed(message.kind === 'shell' ? Buffer.concat([body, Buffer.from(ENTER)]) : body, snapshot);
    return this.note({ type: 'written', leaves: input.own });
  }

  private note(event: MessageEvent): Pause {
    this.message = this.input.services.ledger.record(this.message, event);
    return AT_ONCE;
  }
}

const isSpace = (byte = 0) => byte <= 0x20;
const isInsideCharacter = (byte = 0) => byte >> 6 === 0b10;
/** How far back to look for a better place to split. */
const REACH = 200;

/** Parts of about one size, and none over `most` bytes. None ends or starts with a space if that can be helped, as an agent may trim each. */
export function inParts(bytes: Buffer, most: number): Buffer[] {
  if (bytes.length <= most) return bytes.length > 0 ? [bytes] : [];
  const ideal = Math.ceil(bytes.length / Math.ceil(bytes.length / (most - REACH)));
  const ends = Array.from({ length: REACH }, (_, back) => ideal - back).filter((at) => !isInsideCharacter(bytes[at]));
  const end = ends.find((at) => !isSpace(bytes[at]) && !isSpace(bytes[at - 1])) ?? ends[0] ?? ideal;
  return [bytes.subarray(0, end), ...inParts(bytes.subarray(end), most)];
}
