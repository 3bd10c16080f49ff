import type { WatchedTab } from '../../../protocol/events.js';
import type { Scroll } from '../kit/editor/view.js';
import { type Line, truncate } from '../kit/styled.js';
import type { Board } from './board.js';
import { columnTitles, nameWidth, scrolledTo, tabRow, text } from './layout.js';
import { keyOf, placeNamer, type Section, sectionsOf } from './sections.js';

/** The tabs in their sections, with one of them chosen. The choice stays on its tab when the order changes. */
export class TabList {
  filter = '';
  private sections: Section[] = [];
  private ordered: WatchedTab[] = [];
  private chosen = { key: '', index: 0 };
  private top = 0;

  constructor(private readonly board: Board) {}

  /** As of the last `refresh`, which is what the person sees. */
  get tabs(): WatchedTab[] {
    return this.ordered;
  }

  get current(): WatchedTab | undefined {
    return this.ordered[this.chosen.index];
  }

  get length(): number {
    return this.sections.length + this.ordered.length;
  }

  refresh(): void {
    this.sections = sectionsOf(this.board.tabs(), this.filter);
    this.ordered = this.sections.flatMap(({ tabs }) => tabs);
    const index = this.ordered.findIndex((tab) => keyOf(tab) === this.chosen.key);
    this.move(index < 0 ? 0 : index - this.chosen.index);
  }

  move(by: number): void {
    const index = Math.max(0, Math.min(this.ordered.length - 1, this.chosen.index + by));
    const tab = this.ordered[index];
    this.chosen = { key: tab ? keyOf(tab) : '', index };
  }

  /** Only the rows in view are laid out. */
  draw(columns: number, rows: number): { titles: Line; lines: Line[]; scroll: Scroll } {
    const { board, current } = this;
    const entries = this.sections.flatMap((section) => [section, ...section.tabs]);
    const at = current ? entries.indexOf(current) : 0;
    this.top = scrolledTo(this.top, [at - 1, at], rows, entries.length);
    const names = nameWidth(this.ordered, columns);
    const placeOf = placeNamer(board.tabs());
    const lineOf = (entry: Section | WatchedTab) => {
      if ('tabs' in entry) return entry.urgent ? text(entry.title, 'bold', 'warning') : text(entry.title, 'bold');
      const place = entry.needs || entry.created_by ? placeOf(entry) : undefined;
      return tabRow(entry, names, { selected: entry === current, survey: board.surveyOf(entry), place });
    };
    return {
      titles: truncate(columnTitles(names), columns),
      lines: entries.slice(this.top, this.top + rows).map((entry) => truncate(lineOf(entry), columns)),
      scroll: { start: this.top, end: this.top + rows, total: entries.length },
    };
  }
}
