import { type Dialog, whyNotChosen } from '../../agents/dialog.js';
import { KeyedMutex } from '../../base/system/async.js';
import { CsError } from '../../protocol/errors.js';
import { HOLDS } from '../../protocol/holds.js';
import { type } from '../../terminal/tmux/input.js';
import { equals, onScreen } from '../../terminal/tmux/script.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { DialogTracker, type OpenDialog, type Seen, textAbove } from './dialog-tracker.js';
import { KEY_ROUNDING_MS } from './snapshot.js';
import type { Tab } from './tab.js';

export type { OpenDialog };

/** Takes a tab's input lease and returns its release function, or undefined while the lease is held. */
type TakeInput = (tab: Tab) => (() => void) | undefined;

const POLL_MS = 25;
/** For an agent to react to a key, for a person to stop typing, or for a delivery to end. */
const PATIENCE_MS = 10_000;
/** Someone else's key may have answered the dialog, and the agent has this long to show it. */
const AFTER_KEY_MS = 1000;

function keyTowards({ selected = 0, across }: Dialog, index: number): string {
  if (selected === index) return '\r';
  const [back, forth] = across ? 'DC' : 'AB';
  return `\x1b[${selected < index ? forth : back}`;
}

const othersAreTyping = (tab: Tab, { snapshot: { at, keyAt = 0 } }: Seen) =>
  at < Math.max(keyAt + KEY_ROUNDING_MS, tab.scriptedKeysAt) + AFTER_KEY_MS;

/** Polls `check` for a truthy value. Undefined on timeout. */
async function until<T>({ clock }: Tab, check: () => T | Promise<T>): Promise<T | undefined> {
  for (const end = clock.now() + PATIENCE_MS; clock.now() < end; await clock.pause(POLL_MS)) {
    const value = await check();
    if (value) return value;
  }
  return undefined;
}

const notChosen = (tab: Tab, why: string, remedy: string) =>
  new CsError('failed', `nothing was chosen in "${tab.name}", as ${why}; ${remedy}`);

/** The only place where `cs` answers a dialog. */
export class Dialogs {
  private readonly tracker = new DialogTracker();
  private readonly answering = new KeyedMutex();

  constructor(
    private readonly tmux: Tmux,
    private readonly takeInput: TakeInput,
  ) {}

  async read(tab: Tab): Promise<OpenDialog | undefined> {
    const seen = await this.tracker.look(tab);
    return seen && { ...seen.dialog, id: seen.id };
  }

  /** Whether `id` is the dialog that was last read in the tab. */
  isIn(tab: Tab, id: string): boolean {
    return this.tracker.idIn(tab) === id;
  }

  /** Chooses option `index` of dialog `id`, and returns its label once the dialog has closed. */
  choose(tab: Tab, id: string, index: number, signal?: AbortSignal): Promise<string> {
    return this.answering.run(tab.id, async () => {
      const giveBack = await until(tab, () => this.takeInput(tab));
      if (!giveBack) throw notChosen(tab, 'a message is being typed there', 'answer again');
      try {
        const chosenAt = await this.selectAndEnter(tab, id, index, signal);
        await this.seeItClose(tab, chosenAt).finally(() => this.isIn(tab, id) && this.tracker.retire(tab));
        return chosenAt.dialog.options[index] ?? '';
      } finally {
        giveBack();
      }
    });
  }

  /** One key for each look, so that Enter is pressed only on the option that is seen to be selected. */
  private async selectAndEnter(tab: Tab, id: string, index: number, signal?: AbortSignal): Promise<Seen> {
    const deaf = notChosen(tab, 'its dialog does not follow the arrow keys', 'answer it in the tab');
    for (let keys = 0; ; keys++) {
      const seen = await this.pressTowards(tab, id, index, signal);
      const { selected, options } = seen.dialog;
      if (selected === index) return seen;
      const moved = await until(tab, async () => (await this.stillUp(tab, id)).dialog.selected !== selected);
      if (!moved || keys > 2 * options.length) throw deaf;
    }
  }

  /** Returns the look on which the key press was based. */
  private async pressTowards(tab: Tab, id: string, index: number, signal?: AbortSignal): Promise<Seen> {
    const pressedAt = await until(tab, async () => {
      const seen = await this.stillUp(tab, id);
      signal?.throwIfAborted();
      const obstacle = whyNotChosen(seen.dialog, index);
      if (obstacle) throw notChosen(tab, obstacle, 'answer it in the tab');
      const { inMode, inputOff } = seen.snapshot.pane;
      if (inMode || inputOff) throw notChosen(tab, HOLDS['copy-mode'].cause, HOLDS['copy-mode'].release);
      return !othersAreTyping(tab, seen) && (await this.press(tab, seen, keyTowards(seen.dialog, index))) && seen;
    });
    if (!pressedAt) throw notChosen(tab, 'someone is typing there', 'leave the dialog to them, or answer again');
    return pressedAt;
  }

  private async stillUp(tab: Tab, id: string): Promise<Seen> {
    const seen = await this.tracker.look(tab);
    if (seen?.id === id) return seen;
    throw notChosen(tab, 'that dialog has closed', '`cs dialog list` shows those that are open');
  }

  /** In the instant that it types, tmux checks that the dialog is on the screen and that no other key has come. */
  private press(tab: Tab, { dialog, snapshot: { pane, keyAt, observation } }: Seen, key: string): Promise<boolean> {
    const rows = observation.screen.rows.slice(dialog.top, dialog.bottom + 1).map(({ text }) => text);
    return type(this.tmux, tab.ref, {
      pieces: [{ text: key }],
      command: pane.command,
      sessionActivity: keyAt ? pane.sessionActivity : undefined,
      conditions: [onScreen(rows), equals('@cs-keys', pane.keyed)],
    });
  }

  private async seeItClose(tab: Tab, chosenAt: Seen): Promise<void> {
    const enteredAt = tab.clock.wall();
    const closed = await until(tab, async () => {
      const now = await this.tracker.look(tab);
      if (now?.id !== chosenAt.id) return true;
      // An identical dialog may have been queued behind this one.
      return now.snapshot.at > enteredAt + AFTER_KEY_MS && textAbove(now) !== textAbove(chosenAt);
    });
    if (!closed)
      throw new CsError('failed', `Enter was pressed in "${tab.name}", but its dialog is still up; look at the tab`);
  }
}
