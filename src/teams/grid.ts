import { toWireError } from '../protocol/errors.js';
import type { Tab } from '../tabs/tab.js';
import { arrangeGrid } from '../tmux/grid.js';
import type { Tmux } from '../tmux/tmux.js';

/** Puts the members that have a position in one window. Their neighbours take up empty cells. Returns any warning. */
export async function arrangeMembers(tmux: Tmux, members: Tab[]): Promise<string[]> {
  const cells = members
    .flatMap(({ record: { team, group }, ref, name }) =>
      team?.position ? { ...team.position, ...ref, label: name, group } : [],
    )
    .sort((a, b) => a.row - b.row || a.col - b.col);
  const rows = [...new Set(cells.map(({ row }) => row))].map((row) => cells.filter((cell) => cell.row === row));
  try {
    await arrangeGrid(tmux, cells[0]?.group ?? '', rows);
    return [];
  } catch (error) {
    return [`the grid does not fit (${toWireError(error).message}), so some members have a window of their own`];
  }
}
