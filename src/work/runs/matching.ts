// Says which items of a run's file are tasks that the run already has. To take a new item for one that is done is the
// worst mistake, so a doubt gives `unsure`.
import { distance } from 'fastest-levenshtein';
import { firstSentence, LINK_TARGET, plainText, type RunItem } from './items.js';

export interface KnownTask {
  id: string;
  key: string;
  hasOwnKey: boolean;
  own: string;
  section: string;
}

export type Match = { item: RunItem } & (
  | {
      is: 'new';
      /** The task that had this item as a step. Ticking an item makes items of its open steps. */
      partOf?: KnownTask;
    }
  | { is: 'same' | 'edited' | 'unsure'; task: KnownTask }
);

type Likeness = 'edited' | 'unsure' | undefined;

const ARTICLES = new Set(['a', 'an', 'the']);
const REVERSALS = new Set(['not', 'no', 'never', 'dont', 'without', 'except', 'undo', 'revert', 'remove', 'stop']);
/** Signs count where they tell tasks apart: C++ and C#, < and >, 1 and -1. Chinese and Japanese have no spaces. */
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}]|(?:(?<!\S)-(?=\d))?(?:(?![\p{sc=Han}\p{sc=Hiragana}])[\p{L}\p{N}\p{M}])+[+#]*|(?<!\S)[<>=!+]+(?!\S)/gu;

const wordsOf = (plain: string): string[] => plain.match(WORD) ?? [];
/** Without spaces, but for those between numbers: 1.12 is not 11.2. */
const joined = (words: string[]) => words.join(' ').replace(/(?<!\d) | (?!\d)/g, '');

function wordingOf<T extends RunItem | KnownTask>(of: T) {
  const plain = plainText(of.own).trim();
  const [firstLine = ''] = plain.split('\n');
  const [words, title, sentence] = [wordsOf(plain), wordsOf(firstLine), wordsOf(firstSentence(firstLine))];
  return {
    of,
    words,
    title,
    text: joined(words) || of.own,
    start: joined(sentence.length > 1 ? sentence : title),
    links: of.own.match(LINK_TARGET)?.join(),
  };
}
type Wording<T extends RunItem | KnownTask = RunItem | KnownTask> = ReturnType<typeof wordingOf<T>>;

/** How many words the two share at their start, and how many more at their end. */
function sharedEnds(a: string[], b: string[]): [number, number] {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a[a.length - 1 - tail] === b[b.length - 1 - tail]) tail++;
  return [head, tail];
}

function typoIn(a: string, b: string): Likeness {
  if (a[0] !== b[0] || Math.min(a.length, b.length) < 4 || Math.max(a.length, b.length) < 5) return undefined;
  if (/\d/.test(a) || /\d/.test(b) || Math.abs(a.length - b.length) > 1) return undefined;
  const edits = distance(a, b);
  if (edits === 2) return [...a].sort().join() === [...b].sort().join() ? 'edited' : undefined;
  // One other letter often makes another word of a short one: "login" and "logic".
  if (edits === 1) return a.length === b.length && a.length < 7 ? 'unsure' : 'edited';
  return undefined;
}

/** The words that `longer` has besides, if it has all of `shorter` in order. */
function wordsAdded(shorter: string[], longer: string[]): string[] | undefined {
  let at = 0;
  const added = longer.filter((word) => word !== shorter[at] || !++at);
  return at === shorter.length ? added : undefined;
}

function likenessOfWords(a: string[], b: string[]): Likeness {
  const [shorter, longer] = a.length < b.length ? [a, b] : [b, a];
  if (shorter.length === 0) return undefined;
  const [x = [], y = []] = [a, b].map((words) =>
    words.filter((word, at) => !ARTICLES.has(word) || at === words.length - 1),
  );
  const [head, tail] = sharedEnds(x, y);
  const replaced = x.length === y.length ? x.length - head - tail : undefined;
  if (replaced === 0) return 'edited';
  if (replaced === 1) return typoIn(x[head] ?? '', y[head] ?? '') ?? (shorter.length >= 6 ? 'unsure' : undefined);
  const added = wordsAdded(shorter, longer);
  if (!added) return sharedEnds(a, b)[0] >= 5 ? 'unsure' : undefined;
  const isSmall = shorter.length >= 3 && added.length <= shorter.length;
  return isSmall && !added.some((word) => REVERSALS.has(word)) ? 'edited' : 'unsure';
}

function likeness(a: Wording, b: Wording): Likeness {
  if (a.start && a.start === b.start) return 'edited';
  return likenessOfWords(a.title, b.title) ?? likenessOfWords(a.words, b.words);
}

export function matchItems(items: RunItem[], known: KnownTask[]): Match[] {
  const matches = new Map<RunItem, Match>();
  const free = new Set(known.map(wordingOf));
  const wordings = items.map(wordingOf);
  for (const pass of [0, 1, 2, 3, 4])
    for (const a of wordings)
      for (const b of free) {
        if (matches.has(a.of)) break;
        if (pass === 0 ? !(a.of.hasOwnKey && a.of.key === b.of.key) : a.of.hasOwnKey && b.of.hasOwnKey) continue;
        const same = a.text === b.text;
        const is =
          [same ? 'same' : 'edited', same && a.of.section === b.of.section && 'same', same && 'same'][pass] ??
          likeness(a, b);
        if (!is || (pass === 3 && is !== 'edited')) continue;
        matches.set(a.of, { item: a.of, is: is as 'same', task: b.of });
        free.delete(b);
      }
  return items.map((item) => matches.get(item) ?? { item, is: 'new' });
}
