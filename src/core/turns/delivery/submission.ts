import { endsAtCaret, isFullScreen } from '../../../agents/caret.js';
import { holdsOnly } from '../../../agents/composer.js';
import type { Hold } from '../../../protocol/holds.js';
import type { UnconfirmedReason } from '../../../protocol/reasons.js';
import { squeeze } from '../../../protocol/text.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import { AFTER_DIALOG_MS } from './gate.js';
import { OtherKeys } from './other-keys.js';
import type { Target } from './target.js';

/** What to do next with a message that has been pasted into an agent. */
export type Move =
  | { wait: number; hold?: Hold }
  /** Without `key`, press the usual submit key. With `erase`, only delete that many new lines. */
  | { chord: number; key?: string; erase?: number }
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
  /** The agent is not waiting for input, so it may not have read the last chord. */
  occupied?: boolean;
  /** A person has pressed a key that the screen may not show yet. */
  keyPressed: boolean;
  /** The key that submitted last time, if that was not the profile's. */
  submitKey?: string;
}

/** A composer that keeps something else for this long is not merely half drawn. */
const STEADY_MS = 2000;
const CHORD_PATIENCE_MS = 1000;
/** After this long with no change, the receipt gives `busy` as the reason for waiting. */
const SLOW_MS = 300;
/** How long to wait for an agent that has drawn nothing since the chord. */
const SILENT_PATIENCE_MS = 2500;
/** Time for an agent that has just read its input to draw the result. */
const CALM_MS = 250;
const LONGEST_OCCUPIED_MS = 120_000;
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
  /** The new lines that the text itself ends in. */
  private ownNewlines: number | undefined;
  private occupiedAt = Number.NEGATIVE_INFINITY;
  private otherKeys: OtherKeys | undefined;

  next(pasted: Pasted, snapshot: Snapshot, target: Target | undefined): Move {
    if (!target) {
      if (snapshot.suspended) return { wait: POLL_MS, hold: 'elsewhere' };
      return pasted.chords > 0 && pasted.isCommand ? { taken: true } : { giveUp: 'unconfirmed', reason: 'exited' };
    }
    const { profile, reading } = target;
    const shown = shows(pasted, snapshot, target);
    const blocked = obstacleAt(snapshot, target);
    const yielding = pasted.keyPressed && shown === 'ours' ? 'typing' : undefined;
    if (pasted.occupied) this.occupiedAt = snapshot.tick;
    this.sawDialog ||= blocked === 'dialog';
    if (pasted.chords === 0) this.ownNewlines = reading.composer?.newlines;
    const newlines = Math.max(0, (reading.composer?.newlines ?? 0) - (this.ownNewlines ?? Number.POSITIVE_INFINITY));
    const key = [pasted.chords, shown, blocked, yielding, newlines, reading.composer?.text].join();
    if (key !== this.view.key) this.view = { key, since: snapshot.tick };
    const steadyMs = Math.max(0, snapshot.tick - this.view.since);
    const after = (ms: number, move: Move): Move =>
      steadyMs >= ms
        ? move
        : { wait: Math.min(POLL_MS, ms - steadyMs), hold: steadyMs >= SLOW_MS ? 'busy' : undefined };

    if (pasted.chords === 0) {
      if (blocked || yielding) return { wait: POLL_MS, hold: blocked ?? yielding };
      const mayBeEnding = this.sawDialog && reading.activity === 'busy';
      if (shown === 'ours') return after(mayBeEnding ? AFTER_DIALOG_MS : profile.submitDelayMs, { chord: 1 });
      if (shown === 'other') return after(STEADY_MS, { giveUp: 'unconfirmed', reason: 'composer-changed' });
      return after(this.sawDialog ? STEADY_MS : profile.stallMs, { giveUp: 'unconfirmed', reason: 'no-echo' });
    }

    // Where only a changing screen shows that an agent is busy, the paste itself may be that change.
    const mayBeUntaken = shown === 'ours' && (blocked || profile.stillMs > 0 || newlines > 0 || this.otherKeys);
    if (!profile.screen || shown === 'empty') return { taken: true };
    // Codex also says that it is busy while its MCP servers start, so the chord is given time to show what it did.
    if (pasted.turnStarted && !mayBeUntaken) return after(shown === 'ours' ? CHORD_PATIENCE_MS : 0, { taken: true });
    if (blocked === 'elsewhere' && !pasted.isCommand) return { wait: POLL_MS, hold: blocked };
    if (shown === 'nothing') return after(STEADY_MS / 4, { taken: true });
    if (shown === 'other') return after(STEADY_MS, { giveUp: 'unconfirmed', reason: 'composer-changed' });
    if (!reading.composer || !squeeze(pasted.expected)) return after(CHORD_PATIENCE_MS, { taken: true });
    if (blocked || yielding) return { wait: POLL_MS, hold: blocked ?? yielding };
    if (pasted.chords >= 2 && newlines === pasted.chords) this.otherKeys ??= new OtherKeys(profile, pasted.submitKey);
    if (this.otherKeys) {
      const step = this.otherKeys.next(pasted.chords, newlines);
      if ('send' in step) return after(step.afterMs, { chord: pasted.chords + 1, ...step.send });
      return after(step.afterMs, { giveUp: 'unconfirmed', reason: 'enter-is-newline' });
    }
    // A stalled agent reads two chords at once. Gemini then submits the text twice, and a command's picker gets the second.
    if (snapshot.tick - this.occupiedAt < CALM_MS)
      return after(LONGEST_OCCUPIED_MS, { giveUp: 'unconfirmed', reason: 'not-submitted' });
    const patience = pasted.reacted ? CHORD_PATIENCE_MS : pasted.isCommand ? profile.stallMs : SILENT_PATIENCE_MS;
    if (pasted.isCommand && pasted.chords > 1) return after(patience, { giveUp: 'failed', reason: 'rejected' });
    if (pasted.chords < MOST_CHORDS) return after(patience, { chord: pasted.chords + 1 });
    return after(profile.stallMs, { giveUp: 'unconfirmed', reason: 'not-submitted' });
  }
}

function shows(
  { expected, chords }: Pasted,
  { observation: { screen } }: Snapshot,
  { profile, reading: { composer } }: Target,
) {
  if (!profile.screen) return !isFullScreen(screen) || endsAtCaret(screen, expected) ? 'ours' : 'nothing';
  if (!composer) return 'nothing';
  if (!squeeze(expected) && chords === 0) return composer.text ? 'other' : 'ours';
  return composer.empty ? 'empty' : holdsOnly(composer, expected, profile.screen) ? 'ours' : 'other';
}

function obstacleAt({ pane }: Snapshot, { reading }: Target): Hold | undefined {
  if (reading.activity === 'dialog') return 'dialog';
  if (pane.inMode || pane.inputOff) return 'copy-mode';
  return reading.elsewhere ? 'elsewhere' : undefined;
}
