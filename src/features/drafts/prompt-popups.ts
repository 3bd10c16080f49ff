import { pause, Topic } from '../../base/system/async.js';
import { bundlePath, nodePath } from '../../base/system/installation.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';
import type { AttachedClient, PanePlace } from '../../terminal/tmux/clients.js';
import { showPopup } from '../../terminal/tmux/popups.js';
import { promptKeys } from '../../terminal/tmux/prompt-keys.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';

const NARROWEST = 50;
const [FEWEST_ROWS, MOST_ROWS, SHARE_OF_ROWS] = [10, 24, 0.45];

interface PromptPopup {
  client: string;
  tab: Tab;
}

/** What the popup's program is started with. */
export interface PromptLaunch {
  tmuxSocket: string;
  client: string;
  tabId: string;
  /** The key sequences that opened it, and so hide it. */
  hideKeys: string[][];
  editor?: string;
}

/** The Rich Prompt popups that are open: at most one on each client. */
export class PromptPopups {
  readonly changed = new Topic();
  private readonly popups = new Set<PromptPopup>();

  constructor(private readonly tmux: Tmux) {}

  on(client: string): PromptPopup | undefined {
    return [...this.popups].findLast((popup) => popup.client === client);
  }

  register(popup: PromptPopup): () => void {
    this.popups.add(popup);
    this.changed.emit();
    return () => void this.popups.delete(popup);
  }

  /** Points the client's open popup at `tab`. Returns false if it has none. */
  retarget(client: string, tab: Tab): boolean {
    const popup = this.on(client);
    if (!popup) return false;
    popup.tab = tab;
    this.changed.emit();
    return true;
  }

  /** Returns once the popup's program has been heard from. */
  async open(client: AttachedClient, place: PanePlace, tab: Tab, editor?: string): Promise<void> {
    const hideKeys = await promptKeys(this.tmux);
    const launch: PromptLaunch = { tmuxSocket: this.tmux.socket, client: client.name, tabId: tab.id, hideKeys, editor };
    const size = {
      columns: Math.max(NARROWEST, place.columns),
      rows: Math.min(MOST_ROWS, Math.max(FEWEST_ROWS, Math.round(client.rows * SHARE_OF_ROWS))),
    };
    const argv = [nodePath(), bundlePath('prompt-screen'), JSON.stringify(launch)];
    const ended = new AbortController();
    const started = new Topic();
    let heard = false;
    const stop = this.changed.on(() => {
      heard ||= this.on(client.name) !== undefined;
      if (heard) started.emit();
    });
    const failure = showPopup(this.tmux, { client, size, above: place.pane, argv }).finally(() => ended.abort());
    await pause(Number.POSITIVE_INFINITY, ended.signal, started.on);
    stop();
    if (heard) return;
    const cause = await failure;
    throw new CsError(
      'failed',
      cause
        ? `Rich Prompt did not start (${cause}); \`cs doctor\` may say why`
        : 'another popup or a menu is open on that client; close it first',
    );
  }
}
