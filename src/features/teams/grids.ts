import type { Tab } from '../../core/tabs/tab.js';
import { toWireError } from '../../protocol/errors.js';
import { arrangeGrid } from '../../terminal/tmux/grid.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';

/** Keeps the members that have a position in one window, without undoing what a person has moved or resized since. */
export class Grids {
  /** The folders of teams with a member that has yet to be put in its place. */
  private readonly due = new Set<string>();

  constructor(private readonly tmux: Tmux) {}

  noteNewPane({ record: { team } }: Tab): void {
    if (team?.position) this.due.add(team.dir);
  }

  /** Neighbours take up the empty cells. Returns any warning. */
  async arrangeIfDue(dir: string, members: Tab[]): Promise<string[]> {
    if (!this.due.delete(dir)) return [];
    const cells = members
      .flatMap(({ record: { team, group }, ref, name }) =>
        team?.position ? { ...team.position, ...ref, label: name, group } : [],
      )
      .sort((a, b) => a.row - b.row || a.col - b.col);
    const rows = [...new Set(cells.map(({ row }) => row))].map((row) => cells.filter((cell) => cell.row === row));
    try {
      await arrangeGrid(this.tmux, cells[0]?.group ?? '', rows);
      return [];
    } catch (error) {
      this.due.add(dir);
      const cause = toWireError(error).message;
      return [
        `the grid was not made (${cause}), so members have windows of their own; make room and load the team again`,
      ];
    }
  }
}
