import { activityOfState, activityOfTitle } from '../../agents/classify.js';
import { type Dialog, readDialog } from '../../agents/dialog.js';
import { driverOf } from '../../agents/drivers.js';
import type { Profile } from '../../agents/profile.js';
import { textOf } from '../../agents/screen.js';
import { KeyedMutex } from '../../base/system/async.js';
import { randomId, squeeze } from '../../protocol/text.js';
import type { Snapshot } from './snapshot.js';
import type { Tab } from './tab.js';

/** One appearance of a dialog. Ids are kept only in memory, so none outlives the daemon. */
export interface OpenDialog extends Dialog {
  id: string;
}

interface Look {
  dialog: Dialog;
  snapshot: Snapshot;
  profile: Profile;
  blockedSince: number;
}

export interface Seen extends Look {
  id: string;
  /** The last look at the dialog's question, while an option's preview hides the question. */
  covered?: Look;
}

/** The screen, the log and an agent's reports each tell of a new dialog at their own time. */
const SETTLE_MS = 150;
const MOST_SETTLING_LOOKS = 6;
const SLOWEST_REDRAW_MS = 10_000;
/** More output than this between two looks is not searched, and counts as a change. */
const LONGEST_SEARCH = 8 << 20;

const CARET_SHOWN = '\x1b[?25h';
const TITLE = /\x1b\][02];([^\x07\x1b]*)/g;
const STATE = /\x1b\]7501;(?:[^\x07\x1b]*:)?state=(\w+)/g;

const contentOf = ({ dialog: { text, options, descriptions } }: Look) =>
  squeeze([text, ...options, ...descriptions].join(''));

const reportsOf = ({ snapshot: { agent } }: Look) =>
  [agent?.process.pid, ...(agent?.reading.reports ?? []).map(({ at }) => at ?? '')].join('');

/** The letters and box borders above a dialog, without timers and spinners. A started command may add only a border. */
export const textAbove = ({ dialog, snapshot }: Look): string =>
  textOf(snapshot.observation.screen.rows.slice(0, dialog.top)).replace(/[^\p{L}\n│┃]/gu, '');

/** Whether the output between two looks shows a composer or a turn: the dialog closed and an identical one opened. */
function outputShowsGap(tab: Tab, before: Look, { snapshot, profile }: Look): boolean {
  const from = before.snapshot.logEnd;
  if (snapshot.logEnd - from > LONGEST_SEARCH) return true;
  const output = tab.log.read(from, snapshot.logEnd - from).bytes.toString();
  const titled = activityOfTitle(snapshot.pane.title, profile);
  return (
    (!!profile.screen?.cursorVisible && !snapshot.pane.cursorVisible && output.includes(CARET_SHOWN)) ||
    [...output.matchAll(TITLE)].some(([, title = '']) => activityOfTitle(title, profile) !== titled) ||
    [...output.matchAll(STATE)].some(([, state = '']) => activityOfState(state) !== 'dialog')
  );
}

/** The agent may not have drawn what the last key did by the time of the earlier look. */
const hadKey = (tab: Tab, { snapshot: before }: Look, { snapshot: now }: Look) =>
  now.pane.keyed !== before.pane.keyed ||
  now.keyAt !== before.keyAt ||
  before.at < Math.max(before.keyAt ?? 0, tab.scriptedKeysAt) + SLOWEST_REDRAW_MS;

/** Identical queued dialogs follow with no gap. Only the text above them shows that one was answered. */
const mayHaveBeenAnswered = (tab: Tab, before: Look, now: Look) =>
  hadKey(tab, before, now) && textAbove(now) !== textAbove(before);

const continues = (tab: Tab, before: Look, now: Look) =>
  now.blockedSince === before.blockedSince &&
  contentOf(now) === contentOf(before) &&
  reportsOf(now) === reportsOf(before) &&
  !mayHaveBeenAnswered(tab, before, now) &&
  !outputShowsGap(tab, before, now);

/** If nobody else pressed a key, a preview can only come from the arrow that `cs` pressed in the same dialog. */
const isPreviewOf = (tab: Tab, before: Look, now: Look) =>
  !!driverOf(now.profile)?.optionPreview?.test(now.dialog.text) &&
  now.blockedSince === before.blockedSince &&
  now.snapshot.pane.keyed === before.snapshot.pane.keyed &&
  now.snapshot.keyAt === before.snapshot.keyAt &&
  Math.max(before.snapshot.keyAt ?? 0, tab.scriptedKeysAt) < before.snapshot.at &&
  !outputShowsGap(tab, before, now);

async function lookAtDialog(tab: Tab): Promise<Look | undefined> {
  const snapshot = await tab.observer.look();
  if (snapshot?.agent?.reading.activity !== 'dialog') return undefined;
  const { profile } = snapshot.agent;
  const dialog = readDialog(snapshot.observation.screen, profile);
  return dialog && { dialog, snapshot, profile, blockedSince: tab.stateSince };
}

/** Gives each appearance of a dialog an id. In doubt the id is new, so that a stale answer fails. */
export class DialogTracker {
  private readonly seen = new WeakMap<Tab, Seen>();
  private readonly looking = new KeyedMutex();

  /** As of the last look. */
  idIn(tab: Tab): string | undefined {
    return this.seen.get(tab)?.id;
  }

  look(tab: Tab): Promise<Seen | undefined> {
    return this.looking.run(tab.id, async () => {
      const seen = await this.settled(tab, this.seen.get(tab));
      if (seen) this.seen.set(tab, seen);
      else this.seen.delete(tab);
      return seen;
    });
  }

  /** Whatever the tab shows next gets a new id. */
  retire(tab: Tab): Promise<unknown> {
    return this.looking.run(tab.id, async () => this.seen.delete(tab));
  }

  private async settled(tab: Tab, known: Seen | undefined): Promise<Seen | undefined> {
    for (let looks = 1, earlier: Look | undefined; ; looks++) {
      const now = await lookAtDialog(tab);
      if (!now) return undefined;
      const asking = known?.covered ?? known;
      if (known && asking && continues(tab, asking, now)) return { ...now, id: known.id };
      if (known && isPreviewOf(tab, known, now)) return { ...now, id: known.id, covered: asking };
      if (looks === MOST_SETTLING_LOOKS || (earlier && continues(tab, earlier, now)))
        return { ...now, id: `d${randomId(7)}` };
      earlier = now;
      await tab.clock.pause(SETTLE_MS);
    }
  }
}
