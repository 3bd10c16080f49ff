import stringWidth from 'string-width';
import { squeeze } from '../protocol/text.js';
import type { ScreenRules } from './profile.js';
import { colourAt, type Row, type Screen, textOf } from './screen.js';

export interface Composer {
  /** What has been typed, as far as it is on the screen. Placeholders and suggestions are left out. */
  text: string;
  empty: boolean;
  /** The first row of an empty composer, with its placeholder. */
  hint: string;
  /** How many rows the caret is under the end of the text. */
  newlines: number;
  /** The conversation and the status lines over it. A reply can quote anything here. */
  above: Row[];
  /** The row over the composer, in which some agents say that they are working. */
  topRule?: string;
  /** The footer, which only the agent writes. */
  below: string;
}

interface Frame {
  first: number;
  last: number;
  /** The closing rule, where there is one. Whatever is drawn to the right of it is not the composer. */
  rule?: string;
}

/** In a mode for screen readers, the footer comes first, and takes up to this many rows. */
const PLAIN_FOOTER_ROWS = 5;

function frameAround(rows: Row[], caretRow: number, rules: ScreenRules): Frame | undefined {
  const is = (rule: RegExp | undefined, y: number) => rows[y] !== undefined && (rule?.test(rows[y].text) ?? false);
  const padded = rules.padding[0] > 0;

  const begins = (y: number) => is(rules.prompt, y) && (!rules.top || is(rules.top, y - 1));

  let first = caretRow;
  if (padded) while (is(rules.continuation, first) && is(rules.continuation, first - 1)) first--;
  else while (!begins(first) && is(rules.continuation, first)) first--;
  if (first < caretRow && is(rules.scrolled, first)) first++;
  else if (!begins(first)) return undefined;

  let last = caretRow;
  while (is(rules.continuation, last + 1) && !is(rules.bottom, last + 1)) last++;
  const rule = rules.bottom && rows[last + 1]?.text.match(rules.bottom)?.[0];
  if (rule) return { first, last, rule };
  if (rules.bottom && !rules.openEnded) return undefined;

  for (last = caretRow; rows[last + 1]?.text && is(rules.continuation, last + 1); ) last++;
  return { first, last };
}

/** Whether the caret is outside a closed frame, as when a search or a menu has the keyboard. */
export function isLeftBehind({ rows, cursor }: Screen, rules: ScreenRules): boolean {
  const closing = rows.findLastIndex(({ text }) => rules.bottom?.test(text));
  const frame = closing > 0 ? frameAround(rows, closing - 1, rules) : undefined;
  return !!frame?.rule && (cursor.y < frame.first || cursor.y > frame.last);
}

function clipped(line: string, columns: number | undefined): string {
  if (columns === undefined) return line;
  let kept = line.slice(0, columns);
  for (let over = stringWidth(kept) - columns; over > 0; over = stringWidth(kept) - columns)
    kept = kept.slice(0, -Math.ceil(over / 2));
  return kept.trimEnd();
}

const lastWithText = (lines: string[]) => lines.findLastIndex((line) => line.trim());

/** In a narrow pane the caption wraps, and a blank row still stands between it and the text. */
const rowsOverCaption = (lines: string[]) =>
  lines.slice(0, Math.max(0, lastWithText(lines))).findLastIndex((line) => !line.trim());

const isPlaceholder = (lines: string[], { placeholder }: ScreenRules) =>
  !!placeholder && (placeholder.test(lines[0] ?? '') || placeholder.test(lines.map((line) => line.trim()).join(' ')));

/** Some agents draw a suggestion not dim, but in the colour of their hints. */
function isAsFaint(head: Row, footer: Row[], { faint_below, faintColour }: ScreenRules): boolean {
  const hint = faint_below && footer.find(({ text }) => faint_below.test(text));
  const faint = hint ? colourAt(hint, hint.text.search(faint_below)) : faintColour;
  return !!faint && colourAt(head, head.text.length - 1) === faint;
}

/** The composer is found from the caret, so a picture of one in a reply is not taken for it. */
export function findComposer({ rows, cursor }: Screen, rules: ScreenRules): Composer | undefined {
  const frame = (cursor.visible || !rules.cursorVisible) && frameAround(rows, cursor.y, rules);
  if (!frame) return undefined;
  const top = frame.first + rules.padding[0];
  const head = rows[top];
  if (!head || cursor.y < top || cursor.y > frame.last - rules.padding[1]) return undefined;

  // Trailing spaces are not captured, so an empty composer's prompt is measured with them put back.
  const indent = `${head.text}  `.match(rules.prompt)?.[0].length ?? 0;
  const sharesRows = rules.padding[0] > 0 || /[│┃]/.test(rows[frame.last + 1]?.text ?? '');
  const width = sharesRows ? frame.rule?.length : undefined;
  if (cursor.x < indent || cursor.x > (width ?? cursor.x)) return undefined;
  const inside = (line: string) =>
    clipped(line, width)
      .slice(indent)
      .replace(rules.margin ?? /$^/, '');
  const box = rows.slice(top, frame.last + 1).map((row) => inside(row.text));
  const padded = box.length - rules.padding[1];
  const height = rules.caption ? Math.min(padded, Math.max(cursor.y - top + 1, rowsOverCaption(box))) : padded;
  const lines = rows.slice(top, top + height).map((row) => inside(row.solid));
  const typed = lines.join('\n').trimEnd();

  const caretAtStart = cursor.y === top && cursor.x <= indent + rules.inset;
  const footer = rows.slice(frame.last + (frame.rule ? 2 : 1));
  const below = footer.map((row) => clipped(row.text, width)).join('\n');
  const dimmed = (!typed && box[0] !== '') || (height === 1 && isAsFaint(head, footer, rules));
  const placeholder =
    caretAtStart && (dimmed || isPlaceholder(box.slice(0, height), rules) || !!rules.empty_below?.test(below));
  // Without a closing rule more text could follow a blank line, so only a placeholder proves there is none.
  const blank = caretAtStart && !typed && height === 1 && (frame.rule !== undefined || !rules.bottom);
  const inMode = rules.mode_below?.test([...box.slice(height), below].join('\n')) ? '!' : '';
  const mode = head.text.match(rules.mode ?? /$^/)?.[0].trim() ?? inMode;
  const empty = !mode && (placeholder || blank);
  return {
    text: mode + (placeholder ? '' : typed),
    empty,
    hint: empty ? clipped(head.text, width) : '',
    newlines: Math.max(0, cursor.y - top - lastWithText(lines)),
    above: rows.slice(0, frame.first - (rules.top ? 1 : 0)),
    topRule: rules.top && rows[frame.first - 1]?.text,
    below,
  };
}

/** How many rows with text a footer may have. */
const FOOTER_ROWS = 4;

/** The screen ends in a composer, wherever the caret is. An open one could be a past prompt, unless only a footer follows. */
export function endsInFrame({ rows }: Screen, rules: ScreenRules): boolean {
  const promptRow = rows.findLastIndex(({ text }) => rules.prompt.test(text));
  const frame = frameAround(rows, promptRow, rules);
  if (!frame || !rules.openEnded) return !!frame;
  return rows.slice(frame.last + (frame.rule ? 2 : 1)).filter(({ text }) => text).length <= FOOTER_ROWS;
}

/**
 * An agent that hides the terminal's cursor and draws a caret of its own may leave the real one anywhere after a
 * resize. This is the screen with the cursor on the drawn caret, if that is at the start of an empty composer.
 */
export function withDrawnCaret({ rows, cursor }: Screen, rules: ScreenRules): Screen | undefined {
  const isCaret = ({ background }: Row['runs'][number]) => background === 'inverse';
  const y = rows.findLastIndex(({ runs }) => runs.some(isCaret));
  const x = rows[y]?.runs.find(isCaret)?.at;
  if (cursor.visible || x === undefined || rows.slice(y + 1).filter(({ text }) => text).length > FOOTER_ROWS)
    return undefined;
  const screen = { rows, cursor: { x, y, visible: false } };
  return findComposer(screen, rules)?.empty ? screen : undefined;
}

/**
 * Finds the frameless composer of a screen-reader mode: the end of the screen, from the prompt on. A shell's prompt looks much the same, so use this
 * only for an agent that is known by its process.
 */
export function findPlainComposer({ rows, cursor }: Screen, rules: ScreenRules): Composer | undefined {
  const prompt = rules.plain_prompt;
  const first = prompt ? rows.slice(0, cursor.y + 1).findLastIndex(({ text }) => prompt.test(text)) : -1;
  const head = rows[first];
  if (!prompt || !head) return undefined;
  const body = rows.slice(first, Math.max(cursor.y, lastWithText(rows.map(({ text }) => text))) + 1);
  const lines = body.map(({ solid }, index) => (index === 0 ? solid.replace(prompt, '') : solid));
  const mode = head.text.match(rules.mode ?? /$^/)?.[0].trim() ?? '';
  const typed = isPlaceholder(lines, rules) ? '' : lines.join('\n').trimEnd();
  const empty = !mode && !typed && (cursor.y === first || lastWithText(lines) >= 0);
  const above = rows.slice(0, first);
  return {
    text: mode + typed,
    empty,
    hint: empty ? head.text : '',
    newlines: Math.max(0, cursor.y - first - lastWithText(lines)),
    above,
    below: textOf(above.slice(-PLAIN_FOOTER_ROWS)),
  };
}

/** A scrolled composer shows at least this much of a text's end. */
const SHORTEST_TAIL = 24;

/** Terminals and agents disagree about emoji and marks, and gemini puts `@` before a path. */
const comparable = (text: string) => squeeze(text).replace(/[^\p{L}\p{N}!-?A-~]/gu, '');

/** Whether the composer shows `text` and nothing else, in full or scrolled to its end. */
function showsOnly(composer: Composer, text: string): boolean {
  const [shown, wanted] = [comparable(composer.text), comparable(text)];
  return !composer.empty && (shown === wanted || (shown.length >= SHORTEST_TAIL && wanted.endsWith(shown)));
}

/** As `showsOnly`, also when the agent has folded the text, or part of it, into a label. */
export function holdsOnly(composer: Composer, text: string, { paste_label }: ScreenRules): boolean {
  if (showsOnly(composer, text)) return true;
  const unwrapped = composer.text.replace(/\s+/g, ' ');
  const label = paste_label && unwrapped.match(paste_label);
  if (label?.index === undefined) return false;
  const [before, after] = [unwrapped.slice(0, label.index), unwrapped.slice(label.index + label[0].length)];
  return comparable(text).startsWith(comparable(before)) && comparable(text).endsWith(comparable(after));
}

/**
 * Whether the composer holds again a message that it once showed as `echo`. Any label would fit a person's paste too,
 * so it must be the same one, apart from the running number that claude gives it.
 */
export function holdsAgain(composer: Composer, text: string, echo: string | undefined): boolean {
  const unnumbered = (shown: string) => shown.replace(/ #\d+/g, '');
  return showsOnly(composer, text) || (!!echo && unnumbered(composer.text) === unnumbered(echo));
}
