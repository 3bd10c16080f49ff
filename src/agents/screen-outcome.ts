import { squeeze } from '../protocol/text.js';
import type { ScreenRules } from './profile.js';
import { refusalOf } from './refusals.js';
import { type Row, textOf } from './screen.js';
import { type Failure, failedBy } from './work.js';

/** How a turn ended. A reply is `partial` when its start or its end is not on the screen. */
export type Outcome = { reply: string; partial?: true } | { failure: Failure; detail?: string };

/** Enough of a prompt's end to tell it from the text around it. */
const ECHO_LENGTH = 24;

function rowsAfterEcho(rows: Row[], prompt: string): Row[] {
  const whole = squeeze(prompt);
  const tail = whole.slice(-ECHO_LENGTH);
  const upTo = (y: number) => squeeze(textOf(rows.slice(Math.max(0, y - 3), y + 1)).replaceAll('┃', ''));
  // Words before the prompt on its row make it a reply's quotation.
  const quotes = ({ text }: Row) =>
    squeeze(text).endsWith(whole) && /\p{L}/u.test(squeeze(text).slice(0, -whole.length));
  const echo = rows.findLastIndex((row, y) => /[^\s┃]/.test(row.text) && upTo(y).endsWith(tail) && !quotes(row));
  return rows.slice(echo + 1);
}

/** The paragraph at that place, without its mark, a scroll bar, or a hint at the far right. */
function wordsFrom(text: string, at: number): string {
  const [paragraph = ''] = text
    .slice(at)
    .replace(/^[^\p{L}\p{N}]+/u, '')
    .split(/\n[\s┃]*\n|\n {12,}/);
  return paragraph.replace(/ +[█┃]$/gm, '').replace(/ {2,}/g, ' ');
}

/** The last resort for an agent with no transcript: it has the screen's line breaks, and only what is still on it. */
export function outcomeOnScreen(
  conversation: Row[],
  prompt: string,
  rules: Partial<ScreenRules> = {},
): Outcome | undefined {
  const rows = rowsAfterEcho(conversation, prompt);
  const text = textOf(rows);
  if (rules.interrupted?.test(text)) return { failure: 'interrupted' };
  const cutOff = rules.cut_off && text.search(rules.cut_off);
  if (cutOff !== undefined && cutOff >= 0)
    return { failure: 'incomplete', detail: wordsFrom(text, cutOff).split('\n')[0] };
  const error = rules.error && text.search(rules.error);
  if (error !== undefined && error >= 0) return failedBy(refusalOf({ words: wordsFrom(text, error) }));

  const lines = rows.map((row) => row.text).filter((line) => !rules.chrome?.test(line));
  const first = lines.findIndex((line) => rules.reply?.test(line));
  const indent = lines[first]?.match(rules.reply ?? '')?.[0].length ?? 0;
  const body = first < 0 ? lines : lines.slice(first).map((line) => line.slice(indent));
  const reply = body.join('\n').trim();
  const lacksStart = rows.length === conversation.length || (rules.reply && first < 0);
  return reply ? { reply, ...(lacksStart && { partial: true }) } : undefined;
}
