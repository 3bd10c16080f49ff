// Derives a profile's screen rules from snapshots of an agent's composer.
import { beforeCaret } from './caret.js';
import type { Settings } from './profile.js';
import type { Screen } from './screen.js';

export type LearnedRules = NonNullable<Settings['screen']>;

/** A rule may have a corner, and words further along. */
const RULE = /^\s*([╭╰┌└╹]?)([─━═▀▄])\2/u;
export const HAS_WORDS = /[\p{L}\p{N}]/u;
const MOST_ROWS_OF_BOX = 4;
const PLACEHOLDER_START = 12;
/** Labels for long pastes are in brackets, and count something. */
const ANY_LABEL = String.raw`\[.*([Pp]aste|lines|chars).*\]( #\d+)?`;

export const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');

function ruleOf(line = ''): string | undefined {
  const [, corner = '', stroke] = line.match(RULE) ?? [];
  return stroke && `^\\s*${corner}${stroke}{2,}`;
}

/** `empty` shows the empty composer. Returns a string to say why no rules can be derived. */
export function rulesFor(empty: Screen): LearnedRules | string {
  const { rows, cursor } = empty;
  const line = (y: number) => rows[y]?.text ?? '';
  const lead = beforeCaret(empty);
  if (HAS_WORDS.test(lead)) return 'there are words before its caret, which may be a draft';
  const sign = lead.trim();
  const gap = lead.length - lead.trimEnd().length;
  const edge = sign.match(/^[│┃]/)?.[0];
  const isInBox = (y: number) => !!edge && line(y).trimStart().startsWith(edge);
  const count = (step: number) => {
    let rowsInBox = 0;
    while (sign === edge && rowsInBox < MOST_ROWS_OF_BOX && isInBox(cursor.y + step * (rowsInBox + 1))) rowsInBox++;
    return rowsInBox;
  };
  const [above, below] = [count(-1), count(1)];
  if (
    rows
      .slice(cursor.y - above, cursor.y)
      .some(({ text }) => HAS_WORDS.test(text.slice(0, line(cursor.y + below + 1).length)))
  )
    return 'there are words over its caret, which may be a draft';
  const [top, bottom] = [ruleOf(line(cursor.y - above - 1)), ruleOf(line(cursor.y + below + 1))];
  if (!sign && !(top && bottom && cursor.x <= 1)) return 'its caret is in nothing that looks like an empty composer';

  const noRule = `^(?!${top?.slice(1)})`;
  const prompt = sign
    ? `^\\s*${literally(sign)}(${gap > 0 ? `\\s{${gap}}|$` : ''})`
    : `${noRule}${' ?'.repeat(cursor.x)}`;
  const padded = above + below > 0;
  return {
    cursor: cursor.visible ? 'visible' : 'any',
    prompt: [prompt],
    continuation: [padded || !sign ? prompt : edge ? `^\\s*${edge}` : '^(  |$)'],
    ...(top && !padded && { top: [top], scrolled: [top] }),
    // With no rule under it, only its placeholder can show that it is empty.
    ...(bottom ? { bottom: [bottom] } : { bottom: [String.raw`^\s*[─▀▄]{8}`], open_ended: true }),
    ...(padded && { padding: [above, below], caption: HAS_WORDS.test(line(cursor.y + below)) }),
    ...(edge && line(cursor.y).slice(lead.length).endsWith(edge) && { margin: [`\\s*${edge}$`] }),
    paste_label: [ANY_LABEL],
  };
}

/** Matches only the placeholder's start, since the rest may be random. */
export const placeholderFor = (text: string): string =>
  `^\\s*${literally(text.trim().slice(0, PLACEHOLDER_START).trimEnd())}`;
