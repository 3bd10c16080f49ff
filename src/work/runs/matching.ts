// Says which items of a run's file are tasks that the run already has. To take a new item for one that is done is the
// worst mistake, so a doubt gives `unsure`.
import { firstSentence, LINK_TARGET, plainText, type RunItem } from './items.js';
import type { Landing } from './run.js';

export interface KnownTask {
  id: string;
  key: string;
  hasOwnKey: boolean;
  own: string;
  section: string;
  opening: string;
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
const REVERSALS = ['not', 'no', 'never', 'dont', 'without', 'except', 'undo', 'revert', 'remove', 'stop'];
/** Texts of more words are compared by their first words only, to bound the time for a million pairs. */
const MOST_COMPARED = 60;
const MOST_NEW_WORDS = 6;
/** Chinese and Japanese have no spaces between words. */
const IDEOGRAPH = /[\p{sc=Han}\p{sc=Hiragana}]/gu;
/** Signs count where they tell tasks apart: C++ and C#, < and >, 1 and -1. */
const WORD = /(?:(?<!\S)-(?=\d))?[\p{L}\p{N}\p{M}]+[+#]*|(?<!\S)[<>=!+]+(?!\S)/gu;

const wordsOf = (plain: string): string[] => plain.replace(IDEOGRAPH, ' $& ').match(WORD) ?? [];
/** Without spaces, but for those between numbers: 1.12 is not 11.2. */
const joined = (words: string[]) => words.join(' ').replace(/(?<!\d) | (?!\d)/g, '');
const comparable = (markdown: string) => joined(wordsOf(plainText(markdown)));

/** Words are compared as numbers, which is several times faster. */
function phraseOf(allWords: string[], vocabulary: Map<string, number>) {
  const numberOf = (word: string) => vocabulary.get(word) ?? vocabulary.set(word, vocabulary.size).size - 1;
  const words = allWords.slice(0, MOST_COMPARED + 1);
  // A last "A" is a name, as in "plan A".
  const bareWords = words.filter((word, at) => !ARTICLES.has(word) || at === words.length - 1);
  const reversals = REVERSALS.filter((word) => words.includes(word)).length;
  return { all: words.map(numberOf), bare: bareWords.map(numberOf), bareWords, reversals };
}
type Phrase = ReturnType<typeof phraseOf>;

function wordingOf<T extends RunItem | KnownTask>(of: T, vocabulary: Map<string, number>) {
  const plain = plainText(of.own).trim();
  const [firstLine = ''] = plain.split('\n', 1);
  const [words, title, sentence] = [wordsOf(plain), wordsOf(firstLine), wordsOf(firstSentence(firstLine))];
  const titlePhrase = phraseOf(title, vocabulary);
  const text = joined(words) || of.own;
  const numberOf = (some: string[]) => phraseOf([joined(some) || text], vocabulary).all[0];
  return {
    of,
    text,
    start: numberOf(sentence.length > 1 ? sentence : title),
    unnumbered: numberOf(
      title.slice(
        Math.max(
          0,
          title.findIndex((word) => !/\d/.test(word)),
        ),
      ),
    ),
    title: titlePhrase,
    whole: words.length > title.length ? phraseOf(words, vocabulary) : titlePhrase,
    links: of.own.match(LINK_TARGET)?.join(),
  };
}
type Wording<T extends RunItem | KnownTask = RunItem | KnownTask> = ReturnType<typeof wordingOf<T>>;

function sharedStart(a: number[], b: number[]): number {
  const most = Math.min(a.length, b.length);
  let length = 0;
  while (length < most && a[length] === b[length]) length++;
  return length;
}

/** How much of the longer is left when the start and the end that they share are taken off. */
function changedLength(a: number[], b: number[], start = sharedStart(a, b)): number {
  const most = Math.min(a.length, b.length) - start;
  let end = 0;
  while (end < most && a[a.length - 1 - end] === b[b.length - 1 - end]) end++;
  return Math.max(a.length, b.length) - start - end;
}

/** One letter more, less or other, or two swapped, after the first. */
function typoIn(a = '', b = ''): Likeness {
  if (a.length > b.length) return typoIn(b, a);
  if (a[0] !== b[0] || b.length < 5 || b.length > a.length + 1 || /\d/.test(a) || /\d/.test(b)) return undefined;
  let at = 1;
  while (at < a.length && a[at] === b[at]) at++;
  // One letter often makes another word of a short one: "cart" and "chart", "login" and "logic".
  if (a.length < b.length && !b.endsWith(a.slice(at))) return undefined;
  if (a.length < b.length) return a.length < 5 ? 'unsure' : 'edited';
  if (b.endsWith(a.slice(at + 1))) return a.length < 7 ? 'unsure' : 'edited';
  return a[at] === b[at + 1] && a[at + 1] === b[at] && b.endsWith(a.slice(at + 2)) ? 'edited' : undefined;
}

function hasInOrder(longer: number[], shorter: number[], start: number): boolean {
  let found = start;
  for (let at = start; found < shorter.length && shorter.length - found <= longer.length - at; at++)
    if (longer[at] === shorter[found]) found++;
  return found === shorter.length;
}

function likenessOfPhrases(a: Phrase, b: Phrase): Likeness {
  if (a.all.length > b.all.length) return likenessOfPhrases(b, a);
  if (a.all.length === 0) return undefined;
  const isCut = b.all.length > MOST_COMPARED;
  if (!isCut && a.bare.length === b.bare.length) {
    const at = sharedStart(a.bare, b.bare);
    const changed = changedLength(a.bare, b.bare, at);
    if (changed === 0) return 'edited';
    if (changed === 1) return typoIn(a.bareWords[at], b.bareWords[at]) ?? (a.all.length >= 6 ? 'unsure' : undefined);
  }
  const start = sharedStart(a.all, b.all);
  if (!hasInOrder(b.all, a.all, start)) return start >= 5 ? 'unsure' : undefined;
  // Several words in the middle can make it other work: "Add the store" and "Add tests for the store".
  const mostAdded = start === a.all.length ? a.all.length : 1;
  const isSmall = !isCut && a.all.length >= 3 && b.all.length - a.all.length <= mostAdded;
  return isSmall && a.reversals === b.reversals ? 'edited' : 'unsure';
}

/** "Fix [this](issues/1)" is not "Fix [this](issues/2)". */
const linkElsewhere = (a: Wording, b: Wording) => !!a.links && !!b.links && a.links !== b.links;

function likeness(a: Wording, b: Wording): Likeness {
  let is = a.start === b.start ? 'edited' : likenessOfPhrases(a.title, b.title);
  if (a.whole !== a.title || b.whole !== b.title) is ??= likenessOfPhrases(a.whole, b.whole);
  if (is) return linkElsewhere(a, b) ? 'unsure' : is;
  return a.unnumbered === b.unnumbered ? 'unsure' : undefined;
}

const mayMatch = (a: Wording, b: Wording) => !(a.of.hasOwnKey && b.of.hasOwnKey);

class Pairing {
  readonly matches = new Map<RunItem, Match>();
  private readonly items: Wording<RunItem>[];
  private readonly freeTasks: Set<Wording<KnownTask>>;

  constructor(items: RunItem[], known: KnownTask[]) {
    const vocabulary = new Map<string, number>();
    const worded = <T extends RunItem | KnownTask>(of: T) => wordingOf(of, vocabulary);
    // Ticked items claim first, so that a new twin of a finished item is left over.
    this.items = items.map(worded).sort((a, b) => Number(b.of.ticked) - Number(a.of.ticked));
    this.freeTasks = new Set(known.map(worded));
  }

  private get freeItems(): Wording<RunItem>[] {
    return this.items.filter(({ of }) => !this.matches.has(of));
  }

  private pair(item: Wording<RunItem>, task: Wording<KnownTask>, is: 'same' | 'edited' | 'unsure'): void {
    this.matches.set(item.of, { item: item.of, is, task: task.of });
    this.freeTasks.delete(task);
  }

  byOwnKey(): void {
    const byKey = new Map([...this.freeTasks].map((task) => [task.of.key, task]));
    for (const item of this.freeItems) {
      const task = item.of.hasOwnKey && byKey.get(item.of.key);
      if (task) this.pair(item, task, item.text === task.text && !linkElsewhere(item, task) ? 'same' : 'edited');
    }
  }

  /** Pairs those with the same text that also agree in `traits`. */
  byText(...traits: ('section' | 'opening' | 'key')[]): void {
    const twins = new Map<string, Wording<KnownTask>[]>([...this.freeTasks].map(({ text }) => [text, []]));
    for (const task of this.freeTasks) twins.get(task.text)?.push(task);
    for (const item of this.freeItems) {
      const tasks = twins.get(item.text) ?? [];
      const agrees = (task: Wording) => traits.every((trait) => item.of[trait] === task.of[trait]);
      const task = tasks.find((task) => agrees(task) && mayMatch(item, task) && !linkElsewhere(item, task));
      if (!task) continue;
      tasks.splice(tasks.indexOf(task), 1);
      this.pair(item, task, 'same');
    }
  }

  /** An open item above a ticked twin may be new, or may always have stood there. One with a number came after it. */
  doubtTwins(): void {
    const nameOf = ({ text, of }: Wording) => `${text}\n${of.section}`;
    const ticked = new Set(this.freeItems.filter(({ of }) => of.ticked).map(nameOf));
    for (const item of this.items) {
      const match = this.matches.get(item.of);
      if (match?.is !== 'same' || item.of.ticked || item.of.hasOwnKey || /-\d+$/.test(match.task.key)) continue;
      if (ticked.has(nameOf(item))) match.is = 'unsure';
    }
  }

  /** Pairs the closest first. An edit with a rival on either side is unsure. */
  byLikeness(): void {
    const [items, tasks] = [this.freeItems, [...this.freeTasks]];
    // There may be a million pairs, so each is one number, in the list for its distance.
    const pairs = { edited: [] as number[][], unsure: [] as number[][] };
    const edits = new Map<Wording, number>();
    items.forEach((item, row) => {
      tasks.forEach((task, column) => {
        const is = mayMatch(item, task) && likeness(item, task);
        if (!is) return;
        const distance =
          2 * changedLength(item.whole.all, task.whole.all) + Number(item.of.section !== task.of.section);
        pairs[is][distance] ??= [];
        pairs[is][distance].push(row * tasks.length + column);
        if (is === 'edited') edits.set(item, (edits.get(item) ?? 0) + 1).set(task, (edits.get(task) ?? 0) + 1);
      });
    });
    for (const is of ['edited', 'unsure'] as const)
      for (const equallyClose of pairs[is])
        for (const pair of equallyClose ?? []) {
          const [item, task] = [items[Math.floor(pair / tasks.length)], tasks[pair % tasks.length]];
          if (item && task && this.freeTasks.has(task) && !this.matches.has(item.of))
            this.pair(item, task, edits.get(item) === 1 && edits.get(task) === 1 ? is : 'unsure');
        }
  }
}

/** One match for each item, in order. No task is used twice. */
export function matchItems(items: RunItem[], known: KnownTask[]): Match[] {
  const pairing = new Pairing(items, known);
  pairing.byOwnKey();
  pairing.byText('key', 'section', 'opening');
  pairing.byText('section', 'opening');
  pairing.byText('key', 'section');
  pairing.byText('section');
  pairing.byText();
  pairing.doubtTwins();
  pairing.byLikeness();

  const steps = new Map<string, { parent: string; task: KnownTask }>();
  return items.map((item) => {
    const match = pairing.matches.get(item);
    const [title = ''] = item.own.split('\n', 1);
    if (item.ticked && match && match.is !== 'new')
      for (const step of match.task.own.match(/\n.*\[.*/g) ?? [])
        steps.set(comparable(step), { parent: title, task: match.task });
    if (match) return match;
    const step = steps.get(comparable(title));
    return step && item.section.includes(step.parent) ? { item, is: 'new', partOf: step.task } : { item, is: 'new' };
  });
}

/** The share of the words of `before` that `now` lacks. */
function shareLost(before: string, now: string): number {
  if (before === now) return 0;
  const [words, kept] = [wordsOf(plainText(before)), new Set(wordsOf(plainText(now)))];
  return words.filter((word) => !kept.has(word)).length / (words.length || 1);
}

/** The same words may be other work under another heading, or in a list whose opening has been replaced. */
export function isInOtherPlace(item: RunItem, task: KnownTask): boolean {
  const nearest = item.section.split(' > ').at(-1) ?? '';
  const isUnderOther = shareLost(task.section, item.section) > 0 || shareLost(nearest, task.section) > 0;
  return !item.hasOwnKey && (isUnderOther || shareLost(task.opening, item.opening) > 0.5);
}

/** An edit with new steps, or a sentence's worth of new words, may be new work. An item's own key says that it is not. */
export function asksForMore(item: RunItem, task: KnownTask): boolean {
  const steps = ({ own }: RunItem | KnownTask) => own.match(/\[ \]/g)?.length ?? 0;
  const known = new Set(wordsOf(plainText(task.own)));
  const added = new Set(wordsOf(plainText(item.own)).filter((word) => !known.has(word)));
  return !item.hasOwnKey && (steps(item) > steps(task) || added.size > MOST_NEW_WORDS);
}

/** A stricter look at an open item whose task has landed, in which its place and its check count too. */
export function likenessToLanded(match: Match, allLandings: Landing[]): Match['is'] {
  if (match.is === 'new' || match.is === 'unsure') return match.is;
  const { item, task, is } = match;
  const landings = allLandings.filter((one) => one.task === task.id);
  // Once a night's work is merged, the file may hold the next night's list.
  const isMerged = landings.some((one) => one.isMerged);
  const hasMoved = isInOtherPlace(item, task);
  if ((is === 'edited' && asksForMore(item, task)) || (isMerged && hasMoved)) return 'unsure';
  const hasNewCheck = !!item.check && landings.length > 0 && item.check !== landings.at(-1)?.ownCheck;
  const hasNewOpening = isMerged && shareLost(task.opening, item.opening) > 0;
  return hasMoved || hasNewCheck || hasNewOpening ? 'edited' : is;
}
