// The items of a run's file, each with a key that a person can type.
import stripAnsi from 'strip-ansi';
import { mapWithBreaks } from '../../base/system/async.js';
import { CsError } from '../../protocol/errors.js';
import { MAX_POOL_DEPTH } from '../../protocol/limits.js';
import { atLine, claimKey, entriesIn, fieldsOf, refuseCircles, withContext } from '../queue/task-file.js';

const MOST_OPEN = 1000;
const KEY_WORDS = 5;
const LONGEST_KEY = 40;
/** A key is made from no more of the first line than this. */
const LONGEST_TITLE = 1000;

export interface RunItem {
  line: number;
  key: string;
  hasOwnKey: boolean;
  /** The item with what is indented under it, less its `key`, `after` and `check` lines. */
  own: string;
  /** The headings and parent items above it. */
  section: string;
  /** The prose that opens the file. */
  opening: string;
  /** What the agent gets: `own`, `section` and `opening`. */
  text: string;
  /** Keys as written, which may name nothing in this file. */
  after: string[];
  check?: string;
  /** A ticked item is no task, but it keeps its key, and `after` may name it. */
  ticked: boolean;
}

export const LINK_TARGET = /(?<=\])\((?:[^()\n]|\([^()\n]*\))*\)/g;
/** Only tags that format text: in "Style the <button>", the tag is a word. */
const FORMATTING =
  /<\/?(?:b|i|u|s|em|strong|code|kbd|del|br|sub|sup)\s?\/?>|<\/(?:a|span)>|<(?:a|span) [^<>]*>|<!--[^<>]*-->/g;
const EMOJI = /\p{Extended_Pictographic}|\ufe0f|\u20e3|(?<!\S):[a-z_]+:(?!\S)/gu;
const STEP_MARK = /\n[ \t]*(?:[-*+]|\d+[.)])(?:[ \t]*\[[ xX]?\]|(?=[ \t]))/g;

/** In lower case, without markup, link targets and emoji. */
export function plainText(markdown: string): string {
  const bare = stripAnsi(markdown)
    .replace(STEP_MARK, '\n')
    .replace(LINK_TARGET, '')
    .replace(FORMATTING, ' ')
    .replace(EMOJI, ' ');
  return bare
    .normalize('NFKC')
    .toLowerCase()
    .replace(/['’*`]/g, '');
}

/** The full stop of "1.", "e.g." or "vs." ends no sentence. */
export function firstSentence(plainLine: string): string {
  const end = plainLine.search(/(?<=[\p{L}\p{M})\]_]{2})(?<!\b(?:vs|etc|incl|no|cf))[.!?]\s|。/u);
  return end < 0 ? plainLine : plainLine.slice(0, end);
}

const wordsOf = (plain: string) => plain.match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [];
const cut = (key: string, length: number) => [...key].slice(0, length).join('').replace(/-$/, '');

/** The keys that an item could have, shortest first. */
function keysFor(own: string): string[] {
  const [title = ''] = own.trim().slice(0, LONGEST_TITLE).split('\n');
  // Spec Kit's labels, and the address in a bare link, say little about the task.
  const plain = plainText(title).replace(/\[(?:p|us\d+)\]|\]\[[^[\]]*\]|https?:\/\/\S*\/(?=\w)/g, ' ');
  const words = wordsOf(plain).slice(0, LONGEST_KEY);
  const keys = [cut(words[0] ?? 'task', LONGEST_KEY)];
  for (const word of words.slice(1)) {
    const longer = `${keys.at(-1)}-${word}`;
    if (longer.length > LONGEST_KEY) break;
    keys.push(longer);
  }
  return keys.slice(Math.min(wordsOf(firstSentence(plain)).length || KEY_WORDS, KEY_WORDS, keys.length) - 1);
}

/** Gives each item the shortest key that no other could have, or failing that, a number. */
function makeKeys(items: RunItem[], taken: Set<string>): void {
  const choices = items.map((item) => ({ item, keys: keysFor(item.own) }));
  const wanted = new Map<string, number>();
  for (const { keys } of choices) for (const key of keys) wanted.set(key, (wanted.get(key) ?? 0) + 1);
  for (const { item, keys } of choices) {
    item.key = keys.find((key) => wanted.get(key) === 1 && !taken.has(key)) ?? '';
    taken.add(item.key);
  }
  const lastNumber = new Map<string, number>();
  for (const { item, keys } of choices) {
    const [short = ''] = keys;
    const stem = cut(short, LONGEST_KEY - 6);
    item.key ||= taken.has(short) ? '' : short;
    while (!item.key) {
      const number = (lastNumber.get(stem) ?? 1) + 1;
      lastNumber.set(stem, number);
      if (!taken.has(`${stem}-${number}`)) item.key = `${stem}-${number}`;
    }
    taken.add(item.key);
  }
}

export async function runItemsIn(
  text: string,
  source: string,
  { jsonl = false }: { jsonl?: boolean } = {},
): Promise<RunItem[]> {
  const { format, entries } = entriesIn(text, source, jsonl);
  const lineOfKey = new Map<string, number>();
  const keylessByDepth: RunItem[][] = [];
  let open = 0;
  const items = await mapWithBreaks(
    entries,
    ({ line, own, context, section = '', opening = '', ticked = false, depth = 0, ...given }, index) =>
      atLine(source, line, (): RunItem => {
        if (!ticked && ++open > MOST_OPEN)
          throw new CsError('usage', `a run takes at most ${MOST_OPEN} open tasks; split the file`);
        if (index >= MAX_POOL_DEPTH)
          throw new CsError(
            'usage',
            `a run's file holds at most ${MAX_POOL_DEPTH} items; take out those that are ticked`,
          );
        const { text: words, key, after = [], check, branch } = { ...fieldsOf(own, format === 'jsonl'), ...given };
        if (words.includes('\0')) throw new CsError('usage', 'the text holds a NUL character; take it out');
        if (branch) throw new CsError('usage', 'a run puts all its tasks on one branch; take out "branch"');
        if (key) claimKey(lineOfKey, key, line);
        const text = withContext(words, context);
        const item = {
          line,
          key: key ?? '',
          hasOwnKey: !!key,
          own: words,
          section,
          opening,
          text,
          after,
          check,
          ticked,
        };
        keylessByDepth[depth] ??= [];
        if (!key) keylessByDepth[depth].push(item);
        return item;
      }),
  );
  // Ticking an item makes items of the checkboxes under it. They choose later, so that no other key changes.
  const taken = new Set(lineOfKey.keys());
  for (const keyless of keylessByDepth) makeKeys(keyless ?? [], taken);
  refuseCircles(
    items.filter(({ ticked }) => !ticked),
    source,
  );
  return items;
}
