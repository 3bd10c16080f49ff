import { query } from './panes.js';
import { timeLiteral } from './script.js';
import type { Tmux } from './tmux.js';

const MESSAGE_MS = '3000';

/** For text that tmux draws in the status line, where `#[...]` would be a style. */
export const drawnLiteral = (text: string): string => text.replaceAll('#', '##');

/** Sets what `#{@cs-status}` shows. With no server there is nowhere to show it. */
export async function setSegment(tmux: Tmux, segment: string): Promise<void> {
  await query(tmux, ['set-option', '-g', ...(segment ? ['--', '@cs-status', segment] : ['-u', '@cs-status'])]);
}

export async function showMessage(tmux: Tmux, client: string, text: string): Promise<void> {
  await tmux.run(['display-message', '-d', MESSAGE_MS, '-c', client, '--', timeLiteral(drawnLiteral(text))]);
}
