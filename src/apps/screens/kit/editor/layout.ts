// Positions in a text, found from the nearest line, so that the cost of a key does not grow with the draft.
import { graphemes, lengthFitting, rowStarts, widthOf } from '../text.js';

export interface Range {
  start: number;
  end: number;
}

/** A longer line is wrapped in stretches of about this length. */
const STRETCH = 4096;
const LONGEST_GRAPHEME = 64;

export function lineAt(text: string, offset: number): Range {
  const end = text.indexOf('\n', offset);
  return { start: offset > 0 ? text.lastIndexOf('\n', offset - 1) + 1 : 0, end: end < 0 ? text.length : end };
}

function stretchAt(text: string, offset: number): Range {
  const line = lineAt(text, offset);
  const edge = (index: number) => {
    const near = line.start + index * STRETCH;
    if (index === 0 || near >= line.end) return Math.min(near, line.end);
    const before = graphemes(text.slice(near - LONGEST_GRAPHEME, near)).slice(0, -2);
    return near - LONGEST_GRAPHEME + before.join('').length;
  };
  let index = Math.floor(Math.max(0, Math.min(offset, line.end - 1) - line.start) / STRETCH);
  if (edge(index + 1) <= offset && edge(index + 1) < line.end) index++;
  return { start: edge(index), end: edge(index + 1) };
}

/** The grapheme that holds the character at `offset`. */
export function graphemeAt(text: string, offset: number): Range {
  const stretch = stretchAt(text, offset);
  let { start } = stretch;
  for (const { length } of graphemes(text.slice(start, Math.min(stretch.end, offset + LONGEST_GRAPHEME)))) {
    if (start + length > offset) return { start, end: start + length };
    start += length;
  }
  return { start: offset, end: Math.min(text.length, offset + 1) };
}

export const nextBoundary = (text: string, offset: number): number => graphemeAt(text, offset).end;

export const previousBoundary = (text: string, offset: number): number =>
  offset > 0 ? graphemeAt(text, offset - 1).start : 0;

/** A text as the rows that it wraps into. A row's range leaves out the newline. */
export class Layout {
  private wrapped: (Range & { starts: number[] }) | undefined;

  constructor(
    private readonly text: string,
    private readonly width: number,
  ) {}

  rowAt(offset: number): Range {
    if (!this.wrapped || offset < this.wrapped.start || offset >= this.wrapped.end) {
      const { start, end } = stretchAt(this.text, offset);
      const starts = rowStarts(this.text.slice(start, end), this.width).map((at) => start + at);
      this.wrapped = { start, end, starts };
    }
    const { starts, end } = this.wrapped;
    const index = starts.findLastIndex((start) => start <= offset);
    return { start: starts[index] ?? 0, end: starts[index + 1] ?? end };
  }

  /** False for a row that is continued on the next. */
  endsLine({ end }: Range): boolean {
    return end === this.text.length || this.text[end] === '\n';
  }

  above({ start }: Range): Range | undefined {
    return start > 0 ? this.rowAt(start - 1) : undefined;
  }

  below(row: Range): Range | undefined {
    return row.end < this.text.length ? this.rowAt(row.end + (this.endsLine(row) ? 1 : 0)) : undefined;
  }

  columnOf(offset: number): number {
    return widthOf(this.text.slice(this.rowAt(offset).start, offset));
  }

  offsetAt(row: Range, column: number): number {
    const offset = row.start + lengthFitting(this.text.slice(row.start, row.end), column);
    return offset === row.end && !this.endsLine(row) ? previousBoundary(this.text, offset) : offset;
  }

  /** At most `height` rows, with the cursor's among them, starting as near to `top` as that allows. */
  window(cursor: number, top: number, height: number): Range[] {
    const rows = [this.rowAt(cursor)];
    const extendUp = (limit: number) => {
      for (let row = rows[0]; row && row.start > limit && rows.length < height; ) {
        row = this.above(row);
        if (row) rows.unshift(row);
      }
    };
    extendUp(top);
    for (let row = rows.at(-1); row && rows.length < height; ) {
      row = this.below(row);
      if (row) rows.push(row);
    }
    extendUp(0);
    return rows;
  }
}
