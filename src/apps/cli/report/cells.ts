import { columnsOf } from '../support/output.js';

/** Latin letters, dashes and quotes. Measuring anything else takes far longer. */
const ONE_COLUMN_EACH = /^[ -~\u00a1-\u024f\u2010-\u2026→]*$/;

const widthOf = (text: string) => (ONE_COLUMN_EACH.test(text) ? text.length : columnsOf(text));

/** Another party's text on one line, with nothing that could drive or reorder a terminal. */
export const flattened = (text: string): string =>
  /[^ -~]| {2}/.test(text) ? text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim() : text.trim();

/** At most `width` columns of one line, ending in an ellipsis if it was cut. */
export function cut(line: string, width: number): string {
  const start = line.slice(0, width + 1);
  if (ONE_COLUMN_EACH.test(start)) return line.length > width ? `${start.slice(0, Math.max(0, width - 1))}…` : line;
  if (columnsOf(line) <= width) return line;
  let [kept, used] = ['', 1];
  for (const letter of line) {
    used += widthOf(letter);
    if (used > width) break;
    kept += letter;
  }
  return `${kept}…`;
}

export const padded = (cell: string, width: number): string => cell + ' '.repeat(Math.max(0, width - widthOf(cell)));

/** Breaks a line at spaces. A word that is longer than `width` stays whole, as it may be there to be copied. */
export function wrapped(line: string, width: number): string[] {
  const rows: string[] = [];
  for (const word of line.match(/(`[^`]*`|\S)+/g) ?? []) {
    const last = rows.at(-1);
    if (last !== undefined && columnsOf(`${last} ${word}`) <= width) rows[rows.length - 1] = `${last} ${word}`;
    else rows.push(...(columnsOf(word) > width && !word.startsWith('`cs ') ? word.split(' ') : [word]));
  }
  return rows;
}
