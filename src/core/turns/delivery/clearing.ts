import { squeeze } from '../../../protocol/text.js';
import type { Message } from '../../messages/message.js';
import type { Snapshot } from '../../tabs/snapshot.js';
import { contentOf } from './gate.js';
import type { InputTracker } from './input-tracker.js';

/** Ctrl-E, Ctrl-U, Backspace and Delete take out the caret's line. Ctrl-C would be quicker, but two of them quit an agent. */
const CLEAR_LINE = '\x05\x15\x7f\x1b[3~';
/** Keys that changed nothing are pressed again only after this long. */
const REPEAT_MS = 2000;
/** What the composer holds after this long without a look may be a person's. */
const LONGEST_UNWATCHED_MS = 1500;
/** Less than this from the middle of a text could be anyone's words. */
const SHORTEST_MIDDLE = 24;

function isRemnant(shown: string, wholes: string[]): boolean {
  const text = squeeze(shown);
  const fits = (whole: string) =>
    whole.startsWith(text) || whole.endsWith(text) || (text.length >= SHORTEST_MIDDLE && whole.includes(text));
  return wholes.some(fits);
}

/** Erases `cs`'s own last message from a composer, one line per look. Never erases other text. */
export class Clearing {
  /** Clear the composer even though no message is waiting. */
  owed = false;
  private underWay: { wholes: string[]; shown: string; pressedAt: number; seenAt: number } | undefined;

  constructor(private readonly input: InputTracker) {}

  get hasWork(): boolean {
    return this.owed || this.underWay !== undefined;
  }

  giveUp(): void {
    this.underWay = undefined;
    this.owed = false;
  }

  /** Returns whether it is still clearing. An unconfirmed message is left until its sender retries or cancels it. */
  async step(snapshot: Snapshot, head: Message | undefined): Promise<boolean> {
    const { input } = this;
    const { tick } = snapshot;
    const underWay = tick - (this.underWay?.seenAt ?? 0) < LONGEST_UNWATCHED_MS ? this.underWay : undefined;
    const last = input.lastMessage;
    const wanted = this.owed || underWay || (head && head.id !== last?.id && last?.phase.is !== 'unconfirmed');
    const target = wanted ? input.targetIn(snapshot) : undefined;
    const composer = target?.reading.activity === 'idle' ? target.reading.composer : undefined;
    const remnant = composer && !composer.empty && underWay && isRemnant(composer.text, underWay.wholes);
    if (!last || !target || !composer || !(remnant || contentOf(composer, target, input.memory()) === 'leftover')) {
      this.giveUp();
      return false;
    }
    if (input.human.holds(head ?? {}, snapshot, target)) return false;
    const { x, y } = snapshot.observation.screen.cursor;
    const shown = [x, y, composer.text].join();
    if (shown === underWay?.shown && tick - underWay.pressedAt < REPEAT_MS) {
      underWay.seenAt = tick;
      return true;
    }
    const wholes = underWay?.wholes ?? [input.textOf(last), composer.text].map(squeeze);
    await input.type(snapshot, [{ text: CLEAR_LINE }]);
    this.underWay = { wholes, shown, pressedAt: tick, seenAt: input.typedAt };
    return true;
  }
}
