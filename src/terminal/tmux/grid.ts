import { CsError } from '../../protocol/errors.js';
import { isOurs, type PaneRef, runIfOurs } from './panes.js';
import { type Command, literal, not, when } from './script.js';
import type { Tmux } from './tmux.js';

/** Of one pane, with its border. Below this no agent can draw its composer. */
const SMALLEST = { width: 20, height: 6 };

interface Cell extends PaneRef {
  label: string;
}

/** Splits each pane of a line off the one before it, leaving all the same size. */
function joinLine(line: Cell[], direction: '-h' | '-v'): Command[] {
  return line.slice(1).map(({ pane }, index) => {
    const share = Math.round((100 * (line.length - index - 1)) / (line.length - index));
    return ['join-pane', '-d', direction, '-l', `${share}%`, '-s', pane, '-t', line[index]?.pane ?? ''];
  });
}

async function checkRoom(tmux: Tmux, { pane }: Cell, rows: Cell[][]): Promise<void> {
  const size = await tmux.run(['display-message', '-p', '-t', pane, '#{window_width}x#{window_height}']);
  const [width = 0, height = 0] = size.split('x').map(Number);
  const needed = {
    width: SMALLEST.width * Math.max(...rows.map((row) => row.length)),
    height: SMALLEST.height * rows.length,
  };
  if (width >= needed.width && height >= needed.height) return;
  throw new CsError('failed', `it needs ${needed.width}x${needed.height}, and the window is ${width}x${height}`);
}

/** Moves panes into the first one's window, as rows. Throws when there is no room. */
export async function arrangeGrid(tmux: Tmux, title: string, rows: Cell[][]): Promise<void> {
  const cells = rows.flat();
  const [corner, ...others] = cells;
  if (!corner || others.length === 0) return;
  await checkRoom(tmux, corner, rows);
  const commands: Command[] = [
    ...others.map(({ pane, label }) =>
      when(pane, not('#{==:#{window_panes},1}'), [
        ['break-pane', '-d', '-s', pane],
        ['rename-window', '-t', pane, '--', literal(label)],
      ]),
    ),
    ['rename-window', '-t', corner.pane, '--', literal(title)],
    // A window's name no longer says who is who.
    ...cells.map(({ pane, label }) => ['set-option', '-p', '-t', pane, '--', '@cs-label', label]),
    ['set-option', '-w', '-t', corner.pane, 'pane-border-status', 'top'],
    ['set-option', '-w', '-t', corner.pane, 'pane-border-format', ' #{q/h:@cs-label} '],
    ...joinLine(
      rows.flatMap((row) => row.slice(0, 1)),
      '-v',
    ),
    ...rows.flatMap((row) => joinLine(row, '-h')),
  ];
  if (
    !(await runIfOurs(
      tmux,
      corner,
      others.reduce((guarded, cell) => [when(cell.pane, isOurs(cell), guarded)], commands),
    ))
  )
    throw new CsError('failed', 'a pane has gone');
}
