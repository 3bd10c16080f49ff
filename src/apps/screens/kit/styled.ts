import { COLOURS } from '../../../client/colours.js';
import { drawable, lengthFitting, rowStarts, widthOf } from './text.js';

const ATTRIBUTES = { bold: '1', italic: '3', underline: '4', inverse: '7', struck: '9' };

export type Style = keyof typeof ATTRIBUTES | keyof typeof COLOURS;

export interface Span {
  text: string;
  styles: Style[];
}

export type Line = Span[];

export const span = (text: string, ...styles: Style[]): Span => ({ text, styles });

export const textOf = (line: Line): string => line.map(({ text }) => text).join('');

export const widthOfLine = (line: Line): number => widthOf(textOf(line));

/** A line's own colours win over `styles`. */
export const styled = (line: Line, ...styles: Style[]): Line =>
  line.map((part) => span(part.text, ...styles, ...part.styles));

export function sliceLine(line: Line, start: number, end = Number.POSITIVE_INFINITY): Line {
  const parts: Line = [];
  let offset = 0;
  for (const { text, styles } of line) {
    if (offset >= end) break;
    const part = text.slice(Math.max(0, start - offset), end - offset);
    if (part) parts.push({ text: part, styles });
    offset += text.length;
  }
  return parts;
}

export function wrap(line: Line, width: number): Line[] {
  let offset = 0;
  return textOf(line)
    .split('\n')
    .flatMap((text) => {
      const base = offset;
      offset += text.length + 1;
      return rowStarts(text, width).map((start, row, starts) =>
        sliceLine(line, base + start, base + start + text.slice(start, starts[row + 1]).trimEnd().length),
      );
    });
}

export function truncate(line: Line, width: number): Line {
  const text = textOf(line);
  return widthOf(text) <= width ? line : [...sliceLine(line, 0, lengthFitting(text, width - 1)), span('…', 'muted')];
}

/** As `wrap`, ending in an ellipsis where `rows` are too few. */
export function wrapWithin(line: Line, width: number, rows: number): Line[] {
  const all = wrap(line, width);
  const last = all.slice(rows - 1, rows + 1).flatMap((row, at) => (at > 0 ? [span(' '), ...row] : row));
  return all.length <= rows ? all : [...all.slice(0, rows - 1), truncate([...last, span(' …', 'muted')], width)];
}

export const blanks = (count: number): Span => span(' '.repeat(Math.max(0, count)));

/** `left` gives way to `right`. */
export function spread(left: Line, right: Line, width: number): Line {
  const kept = truncate(left, width - widthOfLine(right) - (right.length > 0 ? 1 : 0));
  return [...kept, blanks(width - widthOfLine(kept) - widthOfLine(right)), ...right];
}

export const joined = (parts: Line[], separator: Span): Line =>
  parts.flatMap((part, at) => (at > 0 ? [separator, ...part] : part));

/** Puts `first` before the first row, and `rest` before the others. */
export const hanging = (rows: Line[], first: Line, rest: Line = [blanks(widthOfLine(first))]): Line[] =>
  rows.map((row, at) => [...(at === 0 ? first : rest), ...row]);

function codeOf(style: Style): string {
  if (style in ATTRIBUTES) return `\x1b[${ATTRIBUTES[style as keyof typeof ATTRIBUTES]}m`;
  return process.env.NO_COLOR ? '' : `\x1b[38;5;${COLOURS[style as keyof typeof COLOURS]}m`;
}

/** Not through Ink's colour props, which go blank under CI=true. */
export const toAnsi = (line: Line): string =>
  line
    .map(({ text, styles }) =>
      styles.length ? `${styles.map(codeOf).join('')}${drawable(text)}\x1b[0m` : drawable(text),
    )
    .join('');
