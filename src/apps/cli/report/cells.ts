import { columnsOf } from '../support/output.js';

const PLAIN = /^[!-~]+( [!-~]+)*$/;

/** Another party's text on one line, with nothing that could drive or reorder a terminal. */
export const flattened = (text: string): string =>
  PLAIN.test(text) ? text : text.replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, ' ').trim();

/** At most `width` columns of one line, ending in an ellipsis if it was cut. */
export function cut(line: string, width: number): string {
  const start = line.slice(0, width + 1);
  if (/^[ -~]*$/.test(start)) return line.length > width ? `${start.slice(0, Math.max(0, width - 1))}…` : line;
  if (columnsOf(line) <= width) return line;
  let [kept, used] = ['', 1];
  for (const letter of line) {
    used += columnsOf(letter);
    if (used > width) break;
    kept += letter;
  }
  return `${kept}…`;
}

export const padded = (cell: string, width: number): string => cell + ' '.repeat(Math.max(0, width - columnsOf(cell)));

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
