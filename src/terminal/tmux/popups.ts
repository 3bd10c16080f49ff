import { execa } from 'execa';
import type { AttachedClient } from './clients.js';
import { toScript, unaliased } from './script.js';
import type { Tmux } from './tmux.js';

interface PopupPlan {
  client: AttachedClient;
  /** With the border. Cut down to the client's, as tmux refuses a popup that does not fit. */
  size: { columns: number; rows: number };
  /** The pane on whose bottom edge it stands. Default: centred. */
  above?: string;
  argv: string[];
}

/** tmux's code for a popup that it closed, on a detach or on request. */
const HUNG_UP = 129;

/**
 * Resolves when the popup ends, with what went wrong if anything did. While another popup is open tmux
 * reports success at once and runs nothing, so only word from the program proves that it started.
 */
export async function showPopup(tmux: Tmux, { client, size, above, argv }: PopupPlan): Promise<string | undefined> {
  // No title, border or style: tmux 3.6 would apply those to a popup that is already open.
  const command = [
    'display-popup',
    '-E',
    '-c',
    client.name,
    '-d',
    '/',
    '-w',
    String(Math.min(size.columns, client.columns)),
    '-h',
    String(Math.min(size.rows, client.rows)),
    ...(above ? ['-t', above, '-x', 'P', '-y', 'P'] : ['-t', client.pane]),
    '--',
    ...argv,
  ];
  // Not `tmux.run`, which shares its process with other commands and gives up on a slow one.
  const { exitCode, stderr } = await execa(tmux.program.path, [...tmux.flags, unaliased('source-file'), '-'], {
    input: `${toScript([command])}\n`,
    reject: false,
  });
  return exitCode === 0 || exitCode === HUNG_UP ? undefined : stderr || `it exited with code ${exitCode}`;
}
