import type { Clock } from '../../base/system/clock.js';
import type { Typing } from '../../terminal/tmux/input.js';
import type { PaneRef } from '../../terminal/tmux/panes.js';
import type { ConfigFile } from '../config/config.js';
import type { Tab } from '../tabs/tab.js';
import type { Ledger } from './ledger.js';
import type { Placements } from './settling/placements.js';
import type { Branching } from './tasks/branching.js';
import type { Pools } from './tasks/pools.js';

/** What the work in each tab shares. */
export interface QueueServices {
  clock: Clock;
  config: Pick<ConfigFile, 'readOrLastGood'>;
  ledger: Ledger;
  placements: Placements;
  pools: Pools;
  branching: Pick<Branching, 'isClean' | 'checkOut'>;
  /** Brings the tab's record up to date with its conversation. */
  catchUp(tab: Tab): Promise<void>;
  /** Chooses the first option that `wanted` matches, if the dialog is still the one that shows `text`. */
  choose(tab: Tab, text: string, wanted: RegExp): Promise<void>;
  /** Returns false, having typed nothing, when the pane is not as it was seen. */
  type(pane: PaneRef, typing: Typing): Promise<boolean>;
}
