import { squeeze } from '../../protocol/text.js';
import type { Snapshot } from '../tabs/snapshot.js';
import type { Desk } from './desk.js';
import { contentOf } from './gate.js';
import type { Message } from './message.js';

/** Ctrl-E, Ctrl-U, Backspace and Delete take out the caret's line. Ctrl-C would be quicker, but two of them quit an agent. */
const CLEAR_LINE = '\x05\x15\x7f\x1b[3~';
/** Keys that changed nothing are pressed again only after this long. */
const REPEAT_MS = 2000;

/** Takes `cs`'s own last message back out of a composer, a line at each look, and never anything else. */
export class Clearing {
  /** It is to be cleared even though no message is waiting behind it. */
  owed = false;
  private underWay: { whole: string; shown: string; at: number } | undefined;

  constructor(private readonly desk: Desk) {}

  /** Returns whether it is at work. A message whose fate is unknown stays until its sender decides. */
  async step(snapshot: Snapshot, head: Message | undefined): Promise<boolean> {
    const { desk, underWay } = this;
    const last = desk.lastMessage;
    const wanted = this.owed || underWay || (head && head !== last && last?.state !== 'unconfirmed');
    const target = wanted ? desk.targetIn(snapshot) : undefined;
    const composer = target?.reading.activity === 'idle' ? target.reading.composer : undefined;
    const remnant = composer && !composer.empty && underWay?.whole.includes(squeeze(composer.text));
    if (!last || !target || !composer || !(remnant || contentOf(composer, target, desk.memory()) === 'leftover')) {
      this.underWay = undefined;
      this.owed = false;
      return false;
    }
    const { x, y } = snapshot.observation.screen.cursor;
    const shown = [x, y, composer.text].join();
    if (shown === underWay?.shown && Date.now() - underWay.at < REPEAT_MS) return true;
    const whole = underWay?.whole ?? squeeze(`${desk.services.ledger.body(last)}${composer.text}`);
    this.underWay = { whole, shown, at: Date.now() };
    await desk.type(snapshot, [{ text: CLEAR_LINE }]);
    return true;
  }
}
