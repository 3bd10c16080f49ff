import { squeeze } from '../protocol/text.js';
import type { ScreenRules } from './profile.js';
import { type Row, type Screen, textOf } from './screen.js';

export interface Composer {
  /** What has been typed, as far as it is on the screen. Placeholders and suggestions are left out. */
  text: string;
  empty: boolean;
  /** The conversation and the status lines over it. A reply can quote anything here. */
  above: Row[];
  /** The footer, which only the agent writes. */
  below: string;
}

interface Frame {
  first: number;
  last: number;
  /** The closing rule, where there is one. Whatever is drawn to the right of it is not the composer. */
  rule?: string;
}

/** The composer is found from the caret, so a picture of one in a reply is not taken for it. */
function findFrame({ rows, cursor }: Screen, rules: ScreenRules): Frame | undefined {
  const is = (rule: RegExp | undefined, y: number) => rows[y] !== undefined && (rule?.test(rows[y].text) ?? false);
  const padded = rules.padding[0] > 0;

  let first = cursor.y;
  if (padded) while (is(rules.continuation, first) && is(rules.continuation, first - 1)) first--;
  else while (!is(rules.prompt, first) && is(rules.continuation, first)) first--;
  if (!is(rules.prompt, first) || (rules.top && !is(rules.top, first - 1))) return undefined;

  let last = cursor.y;
  while (is(rules.continuation, last + 1) && !is(rules.bottom, last + 1)) last++;
  const rule = rules.bottom && rows[last + 1]?.text.match(rules.bottom)?.[0];
  if (rule) return { first, last, rule };
  if (rules.bottom && !rules.openEnded) return undefined;

  for (last = cursor.y; rows[last + 1]?.text && is(rules.continuation, last + 1); ) last++;
  return { first, last };
}

export function findComposer(screen: Screen, rules: ScreenRules): Composer | undefined {
  const { rows, cursor } = screen;
  const frame = (cursor.visible || !rules.cursorVisible) && findFrame(screen, rules);
  if (!frame) return undefined;
  const [top, bottom] = [frame.first + rules.padding[0], frame.last - rules.padding[1]];
  const head = rows[top];
  if (!head || cursor.y < top || cursor.y > bottom) return undefined;

  // Trailing spaces are not captured, so an empty composer's prompt is measured with them put back.
  const indent = `${head.text}  `.match(rules.prompt)?.[0].length ?? 0;
  if (cursor.x < indent) return undefined;
  const width = rules.padding[0] > 0 ? frame.rule?.length : undefined;
  const inside = (line: string) => line.slice(indent, width).replace(rules.margin ?? /$^/, '');
  const body = rows.slice(top, bottom + 1);
  const typed = body
    .map((row) => inside(row.solid))
    .join('\n')
    .trimEnd();

  const caretAtStart = cursor.y === top && cursor.x === indent;
  const below = textOf(rows.slice(frame.last + (frame.rule ? 2 : 1)));
  const dimmed = !typed && inside(head.text) !== '';
  const placeholder =
    caretAtStart && (dimmed || rules.placeholder?.test(inside(head.text)) || !!rules.empty_below?.test(below));
  // Without a closing rule more text could follow a blank line, so only a placeholder proves there is none.
  const blank = caretAtStart && !typed && body.length === 1 && (frame.rule !== undefined || !rules.bottom);
  const mode = head.text.match(rules.mode ?? /$^/)?.[0].trim() ?? '';
  return {
    text: mode + (placeholder ? '' : typed),
    empty: !mode && (placeholder || blank),
    above: rows.slice(0, frame.first - (rules.top ? 1 : 0)),
    below,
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
