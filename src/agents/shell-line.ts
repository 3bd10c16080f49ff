import stringWidth from 'string-width';
import { squeeze } from '../protocol/text.js';
import type { PromptHints, PromptMark } from '../terminal/log/signals.js';
import type { Screen } from './screen.js';

export interface ShellLine {
  empty: boolean;
  /** With no mark, it is a prompt that has been seen or is well known. */
  known?: true;
  /** The caret's line up to the caret, prompt included, with the rows that wrap into it. */
  beforeCaret: string;
}

interface Evidence extends PromptHints {
  mark?: PromptMark;
  logEnd?: number;
}

/** The default of oh-my-zsh, whose arrow stands before the directory, and so before what looks like typing. */
const ARROW_FIRST = /^➜ {2}\S+ (git:\(\S+\) (✗ )?)?$/u;
const PROMPT_END = /[$#%>❯➜λ»] ?$/u;
const PROMPT_THEN_TEXT = /[$#%>❯➜λ»] .*\S/u;

function splitAtColumn(text: string, column: number): [string, string] {
  let left = '';
  for (const char of text) {
    if (stringWidth(left + char) > column) break;
    left += char;
  }
  return [left + ' '.repeat(column - stringWidth(left)), text.slice(left.length)];
}

function isKnownPrompt(line: string, { lastMarked, barePrompt, editorLine }: PromptHints): boolean {
  const shown = squeeze(line);
  if (!shown) return false;
  if (ARROW_FIRST.test(line) || [lastMarked, barePrompt].some((prompt = '') => squeeze(prompt) === shown)) return true;
  // That line goes on with a right-hand prompt, and may hold a recalled command, which seldom ends in a space.
  return line.endsWith(' ') && squeeze(editorLine ?? '').startsWith(shown);
}

/** Whether anything is typed at a shell's prompt: exact with the prompt hooks' `mark`, a guess without. */
export function readShellLine(
  { rows, cursor }: Screen,
  width: number,
  { mark, logEnd, ...hints }: Evidence,
): ShellLine {
  const [left, right] = splitAtColumn(rows[cursor.y]?.text ?? '', cursor.x);
  let beforeCaret = left;
  for (let y = cursor.y - 1; y >= 0 && stringWidth(rows[y]?.text ?? '') >= width - 1; y--)
    beforeCaret = rows[y]?.text + beforeCaret;

  // A right-hand prompt stands well clear of the caret. With nothing printed since the prompt, it is old output.
  const untouched = mark !== undefined && mark.offset === logEnd;
  if (!untouched && /^ {0,3}\S/.test(right)) return { empty: false, beforeCaret };
  // A row above that ends in a right-hand prompt only seems to wrap.
  const known = mark ? undefined : [left, beforeCaret].find((line) => isKnownPrompt(line, hints));
  if (known) return { empty: true, known: true, beforeCaret: known };
  if (!mark && hints.barePrompt?.trim() && beforeCaret.startsWith(hints.barePrompt))
    return { empty: false, beforeCaret };
  if (!mark) return { empty: PROMPT_END.test(left) || !PROMPT_THEN_TEXT.test(beforeCaret), beforeCaret };
  // A background job's output leaves the caret on a blank row; so does a paste that ends in a newline.
  if (!left.trim()) return { empty: !mark.pasted, beforeCaret };
  // Fish shortens a prompt that is too wide.
  const [prompt, shown] = [squeeze(mark.prompt), squeeze(left).replace(/^…/, '')];
  return { empty: prompt.endsWith(shown) || (prompt !== '' && endsOnce(shown, prompt)), beforeCaret };
}

/** Output with no final newline, or a mode indicator, can stand before the prompt. */
const endsOnce = (shown: string, prompt: string) =>
  shown.indexOf(prompt) === shown.length - prompt.length && shown.endsWith(prompt);
