import type { ReactElement } from 'react';
import type { Viewport } from '../kit/editor/state.js';
import { type Notice, noticeLines } from '../kit/notice.js';
import { type Hint, hintLine, Page, textColumns } from '../kit/page.js';
import { type Line, span, truncate } from '../kit/styled.js';

export interface Content {
  title: Line;
  lines: Line[];
  /** The lines that must be in view. */
  focus: { start: number; end: number };
  hints: Hint[];
}

/** What the form's pages have in common: a title, lines that scroll to the focus, a notice and the keys. */
export class Frame {
  private top = 0;

  draw({ title, lines, focus, hints }: Content, notice: Notice | undefined, size: Viewport): ReactElement {
    const width = textColumns(size);
    const header = [truncate(title, width), [span('─'.repeat(width), 'muted')]];
    const footer = [...(notice ? noticeLines(notice, size) : [[]]), hintLine(hints, width)];
    const rows = Math.max(1, size.rows - header.length - footer.length);
    this.top = Math.max(0, Math.min(Math.max(this.top, focus.end - rows), focus.start, lines.length - rows));
    const scroll = { start: this.top, end: this.top + rows, total: lines.length };
    const body = lines.slice(scroll.start, scroll.end).map((line) => truncate(line, width));
    return <Page {...{ size, header, body, scroll, footer }} />;
  }
}

export const marker = (focused: boolean) => span(focused ? '› ' : '  ', 'accent');
