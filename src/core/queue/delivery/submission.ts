import { holdsOnly } from '../../../agents/composer.js';
import { textOf } from '../../../agents/screen.js';
import type { Hold } from '../../../protocol/holds.js';
import type { UnconfirmedReason } from '../../../protocol/reasons.js';
import { squeeze } from '../../../protocol/text.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import type { Target } from './target.js';

/** What to do next with a message that has been pasted into an agent. */
export type Move =
  | { wait: number; hold?: Hold }
  | { chord: number }
  | { taken: true }
  | { giveUp: 'unconfirmed'; reason: UnconfirmedReason }
  | { giveUp: 'failed'; reason: 'rejected' };

export interface Pasted {
  /** Everything the composer should hold. */
  expected: string;
  isCommand: boolean;
  /** How many chords the pane's stamp shows. */
  chords: number;
  /** A turn has started since the paste. */
  turnStarted: boolean;
  /** The agent has drawn something since the first chord. */
  reacted: boolean;
  /** A person has pressed a key that the screen may not show yet. */
  keyPressed: boolean;
}

/** A composer that keeps something else for this long is not merely half drawn. */
const STEADY_MS = 2000;
const CHORD_PATIENCE_MS = 1000;
/** An agent that has not moved for this long is said to be busy, so that the receipt gives a reason for waiting. */
const SLOW_MS = 300;
const MOST_CHORDS = 3;
const POLL_MS = 100;

/**
 * The checked sequence after the paste: see the text, send the chord, see it taken. It only decides, so it starts
 * afresh from the pane's stamps when a daemon dies halfway.
 */
export class Submission {
  private view = { key: '', since: 0 };
  /** A dialog that opened with the paste may have swallowed it, and the agent is not merely stalled. */
  private sawDialog = false;

  next(pasted: Pasted, snapshot: Snapshot, target: Target | undefined): Move {
    if (!target) {
      return pasted.chords > 0 && pasted.isCommand ? { taken: true } : { giveUp: 'unconfirmed', reason: 'exited' };
    }
    const { profile, reading } = target;
    const shown = this.shows(pasted, snapshot, target);
    const blocked =
      reading.activity === 'dialog'
        ? 'dialog'
        : snapshot.pane.inMode || snapshot.pane.inputOff
          ? 'copy-mode'
          : undefined;
    const yielding = pasted.keyPressed && shown === 'ours' ? 'typing' : undefined;
    this.sawDialog ||= blocked === 'dialog';
    const key = [pasted.chords, shown, blocked, yielding, reading.composer?.text].join();
    if (key !== this.view.key) this.view = { key, since: snapshot.tick };
    const steadyMs = Math.max(0, snapshot.tick - this.view.since);
    const after = (ms: number, move: Move): Move =>
      steadyMs >= ms
        ? move
        : { wait: Math.min(POLL_MS, ms - steadyMs), hold: steadyMs >= SLOW_MS ? 'busy' : undefined };

    if (pasted.chords === 0) {
      if (blocked || yielding) return { wait: POLL_MS, hold: blocked ?? yielding };
      if (shown === 'ours') return after(profile.submitDelayMs, { chord: 1 });
      if (shown === 'other') return after(STEADY_MS, { giveUp: 'unconfirmed', reason: 'composer-changed' });
      return after(this.sawDialog ? STEADY_MS : profile.stallMs, { giveUp: 'unconfirmed', reason: 'no-echo' });
    }

    if (!profile.screen || shown === 'empty' || (pasted.turnStarted && !(blocked && shown === 'ours')))
      return { taken: true };
    if (shown === 'nothing') return after(STEADY_MS / 4, { taken: true });
    if (shown === 'other') return after(STEADY_MS, { giveUp: 'unconfirmed', reason: 'composer-changed' });
    if (!reading.composer || !squeeze(pasted.expected)) return after(CHORD_PATIENCE_MS, { taken: true });
    if (blocked || yielding) return { wait: POLL_MS, hold: blocked ?? yielding };
    // A stalled agent would read a second chord in the picker that the command opens.
    const patience = pasted.isCommand && !pasted.reacted ? profile.stallMs : CHORD_PATIENCE_MS;
    if (pasted.isCommand && pasted.chords > 1) return after(patience, { giveUp: 'failed', reason: 'rejected' });
    if (pasted.chords < MOST_CHORDS) return after(patience, { chord: pasted.chords + 1 });
    return after(profile.stallMs, { giveUp: 'unconfirmed', reason: 'not-submitted' });
  }

  private shows(
    { expected, chords }: Pasted,
    snapshot: Snapshot,
    { profile, reading }: Target,
  ): 'ours' | 'empty' | 'other' | 'nothing' {
    const { composer } = reading;
    if (!profile.screen || (!squeeze(expected) && chords === 0)) return composer?.text ? 'other' : 'ours';
    if (composer) return composer.empty ? 'empty' : holdsOnly(composer, expected, profile.screen) ? 'ours' : 'other';
    // Only --now pastes onto a screen that is not recognised. While starting, an echo is the terminal's and not the agent's.
    const tail = squeeze(expected).slice(-20);
    const { rows, cursor } = snapshot.observation.screen;
    return !snapshot.starting && squeeze(textOf(rows.slice(Math.max(0, cursor.y - 1), cursor.y + 1))).endsWith(tail)
      ? 'ours'
      : 'nothing';
  }
}
