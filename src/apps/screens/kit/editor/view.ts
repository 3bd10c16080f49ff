import { type Line, sliceLine, span, styled, truncate } from '../styled.js';
import { colourLine } from './colouring.js';
import { Layout, lineAt, nextBoundary, type Range } from './layout.js';
import type { EditorState, Viewport } from './state.js';

const LONGEST_COLOURED = 4000;

/** The part of something longer that is in view, in any one unit. */
export interface Scroll extends Range {
  total: number;
}

function colourRow(text: string, row: Range): Line {
  const { start, end } = lineAt(text, row.start);
  if (end - start > LONGEST_COLOURED) return [span(text.slice(row.start, row.end))];
  return sliceLine(colourLine(text.slice(start, end), text.slice(0, start)), row.start - start, row.end - start);
}

/** The caret is drawn, as terminals differ on the width of emoji and so on where theirs would stand. */
function withCaret(line: Line, start: number, end: number): Line {
  const under = sliceLine(line, start, end);
  return [
    ...sliceLine(line, 0, start),
    ...styled(under.length ? under : [span(' ')], 'inverse'),
    ...sliceLine(line, end),
  ];
}

/** Draws an editor, scrolling no more than it must. A row may be one column wider than the viewport, for the caret. */
export class EditorView {
  private top = 0;

  draw({ text, cursor }: EditorState, viewport: Viewport, placeholder: string): { lines: Line[]; scroll: Scroll } {
    const layout = new Layout(text, viewport.columns);
    const rows = layout.window(cursor, this.top, viewport.rows);
    const cursorRow = layout.rowAt(cursor).start;
    this.top = rows[0]?.start ?? 0;
    const lines = rows.map((row) => {
      const line = text ? colourRow(text, row) : truncate([span(placeholder, 'muted')], viewport.columns);
      if (row.start !== cursorRow) return line;
      return withCaret(line, cursor - row.start, Math.max(cursor + 1, nextBoundary(text, cursor)) - row.start);
    });
    return { lines, scroll: { start: this.top, end: rows.at(-1)?.end ?? 0, total: text.length } };
  }
}
