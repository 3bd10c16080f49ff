import type { Clock } from '../../base/system/clock.js';
import type { Hold } from '../../protocol/holds.js';
import type { Typing } from '../../terminal/tmux/input.js';
import type { PaneRef } from '../../terminal/tmux/panes.js';
import type { ConfigFile } from '../config/config.js';
import type { Ledger } from '../messages/ledger.js';
import type { Message } from '../messages/message.js';
import type { Tab } from '../tabs/tab.js';
import type { PromptFinder } from './prompts/prompt-finder.js';

/** How a tab's queue asks about tasks, which core calls jobs. A job sends messages that are `partOf` it. */
export interface Supervisor {
  /** There is a job that the tab could take, if it were free. */
  hasOffer(tab: Tab): boolean;
  /** Called when nothing is queued. Gives the tab a job, or says why not. `gate` gives the pane's hold for a prompt. */
  offer(tab: Tab, gate: () => Hold | undefined): Hold | undefined;
  /** Why other messages must wait, while a job has the tab to itself. */
  reservation(tab: Tab): Hold | undefined;
  /** Whether a message may go on to the gate during a reservation. A stream's chunk is no message. */
  lets(tab: Tab, message: Message | undefined): boolean;
  /** The gate has let a job's message through. Returns what it must still wait for. */
  admit(tab: Tab, message: Message): Hold | undefined;
}

export interface QueueServices {
  clock: Clock;
  config: Pick<ConfigFile, 'readOrLastGood'>;
  ledger: Ledger;
  promptFinder: PromptFinder;
  supervisor: Supervisor;
  /** Brings the tab's record up to date with its conversation. */
  catchUp(tab: Tab): Promise<void>;
  /** Restarts the agent in its conversation, keeping the queue. Throws, changing nothing, if it cannot resume. */
  resume(tab: Tab): Promise<void>;
  /** Chooses the first option that `wanted` matches, if the dialog is still the one that shows `text`. */
  choose(tab: Tab, text: string, wanted: RegExp): Promise<void>;
  /** Returns false, having typed nothing, when the pane is not as it was seen. */
  type(pane: PaneRef, typing: Typing): Promise<boolean>;
}
