import { wouldTruncate } from '../../base/system/terminal.js';
import { randomId } from '../../protocol/text.js';
import type { Hold } from '../../protocol/views.js';
import type { Piece } from '../../terminal/tmux/input.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Desk } from './desk.js';
import { contentOf } from './gate.js';
import { isCommand, isForAgent, type Message } from './message.js';
import { Submission } from './submission.js';
import type { Target } from './target.js';

/** When to look again: at the next output, or after `wait` milliseconds. */
export interface Pause {
  wait: number;
  hold?: Hold;
}

export const AT_ONCE: Pause = { wait: 0 };

const ENTER = '\r';
const SHORT_SLASH_COMMAND = /^\s*\/[^\n]{0,1000}$/;

/** Takes one message from the gate to its receipt, a step for each look. */
export class Delivery {
  private readonly submission = new Submission();
  private readonly body: Buffer;

  constructor(
    readonly message: Message,
    private readonly desk: Desk,
  ) {
    this.body = desk.services.ledger.body(message);
  }

  /** The body is in the pane, by the pane's own stamp, and must never be sent again. */
  isTyped({ pane }: Snapshot): boolean {
    const { attempt } = this.message;
    return attempt !== undefined && (attempt.typed || pane.pasted === attempt.id);
  }

  /** The gate has let the message through. */
  async begin(snapshot: Snapshot): Promise<Pause> {
    const { message, desk, body } = this;
    const { ledger } = desk.services;
    const target = desk.targetFor(message, snapshot);
    if (message.kind === 'shell' && target) return this.fail('agent-running');
    if (!target && (await wouldTruncate(snapshot.pane.tty, body))) return this.fail('line-too-long');
    if (message.state !== 'queued') return AT_ONCE;

    const content = target?.reading.composer && contentOf(target.reading.composer, target, desk.memory());
    const attempt = {
      // Kept across a crash, as the dead daemon's tmux process may yet paste under that id.
      id: message.attempt?.id ?? randomId(),
      precededBy: content === 'own' ? desk.own.text : '',
      typed: content === 'leftover' || (isForAgent(message) && body.length === 0),
      intoTurn: target?.reading.activity === 'busy' || desk.memory().unsettled,
    };
    const before = { typedAt: message.typedAt, logOffset: message.logOffset };
    ledger.commit(message, { attempt, typedAt: Date.now(), logOffset: snapshot.logEnd });
    if (attempt.typed) return AT_ONCE;

    if (await desk.type(snapshot, this.pieces(snapshot, target), { option: '@cs-pasted', value: attempt.id })) {
      return isForAgent(message) ? { wait: 50 } : this.written(snapshot);
    }
    // The pane changed under the gate's eyes. Unless the stamp says otherwise, nothing was typed.
    const after = await desk.tab.observer.look();
    if (!(after && this.isTyped(after))) ledger.record(message, { attempt: undefined, ...before });
    return { wait: 20 };
  }

  /** The body has been typed, perhaps by a daemon that has since died. */
  async proceed(snapshot: Snapshot): Promise<Pause> {
    const { message, desk } = this;
    const { attempt } = message;
    if (!attempt || !isForAgent(message)) return this.written(snapshot);
    const { ledger, replies } = desk.services;
    const target = desk.targetFor(message, snapshot);
    const [stamped, count] = snapshot.pane.submitted.split('.');
    const chords = stamped === attempt.id ? Number(count) : 0;
    const turnStarted = chords > 0 && !attempt.intoTurn && !!target && desk.turnStartedSince(message, snapshot, target);
    const text = this.body.toString();
    const reacted = snapshot.logEnd > (message.logOffset ?? 0);
    const expected = attempt.precededBy + text;
    const pasted = { expected, isCommand: isCommand(message, text), chords, turnStarted, reacted };

    const move = this.submission.next(pasted, snapshot, target);
    if ('wait' in move) return move;
    if ('giveUp' in move) {
      ledger.end(message, move.giveUp, move.reason);
    } else if ('taken' in move) {
      ledger.record(message, { state: 'delivered', deliveredAt: Date.now(), attempt: undefined, turn: true });
      desk.watchTurn(message, turnStarted, attempt.intoTurn);
    } else if (target) {
      message.echo = target.reading.composer?.text;
      const stamp = { option: '@cs-submitted', value: `${attempt.id}.${move.chord}` } as const;
      await replies.submitting(message, snapshot, () => {
        if (chords === 0) Object.assign(message, { typedAt: Date.now(), logOffset: snapshot.logEnd });
        return desk.type(snapshot, [{ text: target.profile.submit }], stamp);
      });
      return { wait: 50 };
    }
    return AT_ONCE;
  }

  private pieces(snapshot: Snapshot, target: Target | undefined): Piece[] {
    const { message, body } = this;
    // These shells know no bracketed paste, but a program that was killed may have left it on.
    const bracketed = message.kind !== 'raw' && !['sh', 'dash'].includes(snapshot.shell?.name ?? '');
    const suffix = message.kind === 'verbatim' && target?.profile.commandSuffix;
    if (suffix && SHORT_SLASH_COMMAND.test(body.toString())) return [{ text: `${body}${suffix}`, bracketed }];
    const pieces = body.length > 0 ? [{ file: this.desk.services.ledger.bodyFile(message), bracketed }] : [];
    return message.kind === 'shell' ? [...pieces, { text: ENTER }] : pieces;
  }

  private written(snapshot: Snapshot): Pause {
    const { message, desk, body } = this;
    desk.typed(message.kind === 'shell' ? Buffer.concat([body, Buffer.from(ENTER)]) : body, snapshot);
    desk.services.ledger.record(message, {
      state: 'delivered',
      deliveredAt: Date.now(),
      attempt: undefined,
      leaves: desk.own,
    });
    return AT_ONCE;
  }

  private fail(reason: string): Pause {
    if (this.message.state === 'queued') this.desk.services.ledger.end(this.message, 'failed', reason);
    return AT_ONCE;
  }
}
