import { fstatSync, statSync } from 'node:fs';
import { execa } from 'execa';
import { unaliased } from './script.js';

/** Whether this process has a popup for its terminal. A binding may have named the pane beneath in TMUX_PANE. */
export async function inPopup({ TMUX, TMUX_PANE } = process.env): Promise<boolean> {
  if (!TMUX || !TMUX_PANE) return Boolean(TMUX);
  const ask = [unaliased('display-message'), '-p', '-t', TMUX_PANE, '#{pane_tty}'];
  const { stdout } = await execa('tmux', ask, { reject: false });
  const paneTerminal = stdout ? statSync(stdout, { throwIfNoEntry: false }) : undefined;
  return paneTerminal !== undefined && paneTerminal.rdev !== fstatSync(0).rdev;
}
