import type { Scroll } from './editor/view.js';
import type { Line } from './styled.js';

/** The part of a text that is in view, moved as in a pager. */
export class Scroller {
  private top = 0;
  private rows = 1;
  private total = 0;

  draw(lines: Line[], rows: number): { body: Line[]; scroll: Scroll } {
    [this.rows, this.total] = [Math.max(1, rows), lines.length];
    this.top = Math.max(0, Math.min(this.top, this.total - this.rows));
    const scroll = { start: this.top, end: this.top + this.rows, total: this.total };
    return { body: lines.slice(scroll.start, scroll.end), scroll };
  }

  /** Returns whether the key scrolls, which none does in a text that fits. */
  handle(key: string): boolean {
    const [page, all] = [Math.max(1, this.rows - 1), this.total];
    const steps = { PageUp: -page, PageDown: page, 'C-u': -page, 'C-d': page, k: -1, j: 1, Home: -all, End: all };
    if (!Object.hasOwn(steps, key) || all <= this.rows) return false;
    this.top += steps[key as keyof typeof steps];
    return true;
  }
}
