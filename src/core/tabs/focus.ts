import { type } from '../../terminal/tmux/input.js';
import type { PaneRef } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Snapshot } from './snapshot.js';

/** What a terminal sends when its window comes to the front. It is no key. */
const FOCUS_IN = '\x1b[I';
/** A search or a menu also has no caret, and lasts, so the focus is not sent more often than this. */
const REPEAT_MS = 2000;

/** Some agents hide the caret in an unfocused pane. A focus-in event makes them show whether the composer is active. */
export class Focus {
  private givenAt = Number.NEGATIVE_INFINITY;

  isDue({ agent, tick }: Snapshot): boolean {
    if (agent?.reading.composer) this.givenAt = Number.NEGATIVE_INFINITY;
    return !!agent?.reading.mayLackFocus && tick - this.givenAt >= REPEAT_MS;
  }

  give(tmux: Tmux, ref: PaneRef, { pane, tick }: Snapshot): Promise<boolean> {
    this.givenAt = tick;
    return type(tmux, ref, { pieces: [{ text: FOCUS_IN }], command: pane.command });
  }
}
