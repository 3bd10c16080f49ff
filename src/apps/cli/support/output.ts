import { fstatSync, writeSync } from 'node:fs';
import { errorCode } from '../../../protocol/errors.js';
import { oneLine, REORDERING } from '../../../protocol/text.js';

let exitCodeWhenUnread: number | undefined;

/**
 * For output that may never end: exits with `code` once its reader has gone, as in `cs events | head`.
 * Any other command goes on without a reader, so that its exit code still says how it went.
 */
export function exitWhenUnread(code: number | undefined): void {
  exitCodeWhenUnread = code;
}

/** Straight to the descriptor: setting up `process.stdout` takes longer than the rest of a poke. */
function writeAll(descriptor: number, data: string | Uint8Array): void {
  let rest = typeof data === 'string' ? Buffer.from(data) : data;
  while (rest.length > 0) {
    try {
      rest = rest.subarray(writeSync(descriptor, rest));
    } catch (error) {
      if (errorCode(error) === 'EPIPE') {
        const code = descriptor === 1 ? exitCodeWhenUnread : 1;
        if (code === undefined) return;
        process.exit(code);
      }
      if (errorCode(error) !== 'EAGAIN') throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
    }
  }
}

/** Checks for a device first, as setting up a stream is slow. */
export const isTerminal = (descriptor: 1 | 2): boolean =>
  fstatSync(descriptor).isCharacterDevice() && !!(descriptor === 1 ? process.stdout : process.stderr).isTTY;

export const hasColour = (): boolean => isTerminal(1) && !process.env.NO_COLOR && process.env.TERM !== 'dumb';

export const write = (data: string | Uint8Array): void => writeAll(1, data);

export const writeError = (text: string): void => writeAll(2, text);

export const print = (line: string): void => write(`${line}\n`);

export const printJson = (value: unknown): void => print(JSON.stringify(value, null, 2));

/** Writes to standard error, for anything that is not the result. */
export const note = (text: string): void => writeError(`cs: ${oneLine(text)}\n`);

const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** Another party's text must not drive the reader's terminal. */
export const harmless = (text: string): string => text.replace(/[^\P{Cc}\t\n]/gu, escaped).replace(REORDERING, escaped);

// Made when it is needed, as looking up the scripts would slow every start.
const wide = () =>
  /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}\p{Emoji_Presentation}\u3000-\u30ff\uff01-\uff60]/gu;

/** Near enough for a table, without loading a width library on every start. */
export const columnsOf = (text: string): number =>
  /^[ -~]*$/.test(text) ? text.length : [...text.replace(/\p{M}/gu, '').replace(wide(), '  ')].length;

/** Rows in aligned columns. A row of one cell is a heading and takes no part in the alignment. `widths` grow to fit, and may be used again. */
export function table(
  rows: string[][],
  widths: number[] = [],
  paint = (cell: string, _row: number, _column: number) => cell,
): string {
  const cells = rows.map((row) => row.map(oneLine));
  for (const row of cells.filter(({ length }) => length > 1)) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, columnsOf(cell));
  }
  const gap = (cell: string, column: number) => ' '.repeat(Math.max(0, (widths[column] ?? 0) - columnsOf(cell)));
  const line = (row: string[], at: number) => row.map((cell, column) => paint(cell, at, column) + gap(cell, column));
  return cells.map((row, at) => line(row, at).join('  ').trimEnd()).join('\n');
}
