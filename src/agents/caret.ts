// What can be told of any program's screen, from its caret alone.
import stringWidth from 'string-width';
import { squeeze } from '../protocol/text.js';
import { type Screen, textOf } from './screen.js';

/** How many characters of a text's end identify it. */
const TAIL = 24;

/** A program that reads lines has its caret in sight, with nothing under it. */
export const isFullScreen = ({ rows, cursor }: Screen): boolean =>
  !cursor.visible || rows.slice(cursor.y + 1).some(({ text }) => text);

export function beforeCaret({ rows, cursor }: Screen): string {
  let before = '';
  for (const char of (rows[cursor.y]?.text ?? '').padEnd(cursor.x)) {
    if (stringWidth(before + char) > cursor.x) break;
    before += char;
  }
  return before;
}

const lettersOf = (text: string) => squeeze(text).replace(/[^\p{L}\p{N}]/gu, '');

export function endsAtCaret(screen: Screen, text: string): boolean {
  const above = textOf(screen.rows.slice(Math.max(0, screen.cursor.y - TAIL), screen.cursor.y));
  const tail = lettersOf(text).slice(-TAIL);
  // A space at the text's end may have put the caret on the next row, but no further.
  const isNear = lettersOf(`${screen.rows[screen.cursor.y - 1]?.text ?? ''}${beforeCaret(screen)}`) !== '';
  return tail !== '' && isNear && lettersOf(above + beforeCaret(screen)).endsWith(tail);
}
