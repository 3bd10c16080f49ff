import { type Dialog, readDialog } from '../../agents/dialog.js';
import { KeyedMutex, pause } from '../../base/system/async.js';
import { CsError } from '../../protocol/errors.js';
import { randomId, squeeze } from '../../protocol/text.js';
import { type } from '../../terminal/tmux/input.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Snapshot } from './snapshot.js';
import type { Tab } from './tab.js';

/** One showing of a dialog. Its id is kept only in memory, so none outlives the daemon. */
export interface Showing extends Dialog {
  id: string;
}

/** Takes the right to type into a tab, and returns what gives it back. Undefined while something else is typing. */
export type TakeInput = (tab: Tab) => (() => void) | undefined;

interface Seen {
  showing: Showing;
  snapshot: Snapshot;
  blockedSince: number;
}

const KEYS = { down: '\x1b[B', up: '\x1b[A', right: '\x1b[C', left: '\x1b[D', enter: '\r' };
const POLL_MS = 25;
/** For an agent to react to one key. */
const REACTION_MS = 10_000;

const contentOf = ({ text, options }: Dialog) => squeeze([text, ...options].join(''));

/** The only place where `cs` reads a tab's dialog for an answer, and gives one. */
export class Dialogs {
  private readonly seen = new WeakMap<Tab, Seen>();
  private readonly answering = new KeyedMutex();

  constructor(
    private readonly tmux: Tmux,
    private readonly takeInput: TakeInput,
  ) {}

  /** The dialog that the tab shows now. */
  read(tab: Tab): Promise<Showing | undefined> {
    return this.answering.run(tab.id, async () => (await this.look(tab))?.showing);
  }

  /** Chooses the option at `index` in the showing `id`, and returns when that has closed. Otherwise it throws. */
  choose(tab: Tab, id: string, index: number): Promise<void> {
    return this.answering.run(tab.id, async () => {
      const giveBack = await this.until(() => this.takeInput(tab));
      if (!giveBack) throw new CsError('failed', `a message is being typed into "${tab.name}"; answer again`);
      try {
        await this.answer(tab, id, index);
      } finally {
        giveBack();
      }
    });
  }

  private async answer(tab: Tab, id: string, index: number): Promise<void> {
    const lookAgain = async () => {
      const seen = await this.look(tab);
      if (seen?.showing.id === id) return seen;
      throw new CsError('failed', `that dialog of "${tab.name}" has closed, so nothing was chosen`);
    };
    const stuck = new CsError('failed', `the dialog of "${tab.name}" does not take that choice; answer it in the tab`);
    const entered = await this.until(async () => {
      const seen = await lookAgain();
      const { selected, across, options } = seen.showing;
      if (selected === undefined || options[index] === undefined) throw stuck;
      if (selected === index) return this.press(tab, seen, KEYS.enter);
      const [back, forth] = across ? [KEYS.left, KEYS.right] : [KEYS.up, KEYS.down];
      if (!(await this.press(tab, seen, selected < index ? forth : back))) return false;
      if (!(await this.until(async () => (await lookAgain()).showing.selected !== selected))) throw stuck;
      return false;
    });
    if (!entered) throw stuck;
    const closed = await this.until(async () => (await this.look(tab))?.showing.id !== id);
    if (closed) return;
    this.seen.delete(tab);
    throw new CsError(
      'failed',
      `the option was chosen, but the dialog of "${tab.name}" has not closed; look at the tab`,
    );
  }

  private press(tab: Tab, { snapshot }: Seen, key: string): Promise<boolean> {
    return type(this.tmux, tab.ref, { pieces: [{ text: key }], command: snapshot.pane.command });
  }

  private async look(tab: Tab): Promise<Seen | undefined> {
    const snapshot = await tab.observer.look();
    const { agent } = snapshot ?? {};
    const dialog =
      snapshot && agent?.reading.activity === 'dialog' && readDialog(snapshot.observation.screen, agent.profile);
    const before = this.seen.get(tab);
    this.seen.delete(tab);
    if (!dialog) return undefined;
    const same = before && tab.stateSince === before.blockedSince && contentOf(before.showing) === contentOf(dialog);
    const seen = {
      showing: { ...dialog, id: same ? before.showing.id : `d${randomId(7)}` },
      snapshot,
      blockedSince: tab.stateSince,
    };
    this.seen.set(tab, seen);
    return seen;
  }

  private async until<T>(check: () => T | Promise<T>): Promise<T> {
    for (const end = performance.now() + REACTION_MS; ; await pause(POLL_MS)) {
      const value = await check();
      if (value || performance.now() > end) return value;
    }
  }
}
