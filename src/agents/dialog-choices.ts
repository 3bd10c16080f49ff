// Finds a dialog's list of options. The rows have had their frame blanked out.
import { backgroundAt, type Row } from './screen.js';

interface Choices {
  options: string[];
  descriptions: string[];
  selected?: number;
  across: boolean;
  /** The rows that the list takes. */
  first: number;
  last: number;
}

interface Item {
  y: number;
  /** Where its label begins. */
  x: number;
  marked: boolean;
}

const MARKED = /^ *[❯›>●◉▶→] +(?=\S)/u;
const NUMBERED = /^( *(?:[❯›>●◉▶→↑↓] +)?)(\d+)[.)] +(?=\S)/u;
/** A list is followed only by its hints and its frame. One further up is part of the conversation. */
const MOST_ROWS_BELOW = 6;
/** What frames and padding take from a row. */
const MARGIN = 5;

const indentOf = (line = '') => line.search(/\S/);
const lineAt = (rows: Row[], y: number) => rows[y]?.text ?? '';

/** Whether `line` continues `before`, on which its first word did not fit. */
function isWrapped(before: string, line: string, width: number): boolean {
  const [word = ''] = line.trim().split(' ');
  return before.length + 1 + word.length > width - MARGIN;
}

/** The lowest list, followed upwards through falling numbers in one column. */
function numberedItems(rows: Row[]): Item[] {
  const items: Item[] = [];
  let below: { number: number; column: number } | undefined;
  for (let y = rows.length - 1; y >= 0 && below?.number !== 1; y--) {
    const line = lineAt(rows, y);
    const [prefix, lead = '', digits = ''] = line.match(NUMBERED) ?? [];
    const here = { number: Number(digits), column: lead.length };
    if (prefix && (!below || (here.number === below.number - 1 && Math.abs(here.column - below.column) <= 1))) {
      items.unshift({ y, x: prefix.length, marked: MARKED.test(line) });
      below = here;
    } else if (below && /\p{L}/u.test(line) && indentOf(line) <= below.column) break;
  }
  return items;
}

/** Options with a blank row between them, each with its description under it in the same column, as kimi has them. */
function describedItems(rows: Row[], mark: number, x: number): Item[] {
  const isInList = (y: number) => y === mark || indentOf(lineAt(rows, y)) === x;
  const listContinues = (y: number, step: number) =>
    isInList(y + step) || (!lineAt(rows, y + step) && isInList(y + 2 * step));
  let [first, last] = [mark, mark];
  while (listContinues(first, -1)) first--;
  while (listContinues(last, 1)) last++;
  const ys = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  const starts = ys.filter((y) => isInList(y) && (y === first || !isInList(y - 1)));
  const fits = starts.includes(mark) && starts.every((y) => isInList(y + 1));
  return fits ? starts.map((y) => ({ y, x, marked: y === mark })) : [];
}

/** The rows around the lowest mark whose labels begin in its column. */
function plainItems(rows: Row[], width: number): Item[] {
  const mark = rows.findLastIndex(({ text }) => MARKED.test(text));
  const x = lineAt(rows, mark).match(MARKED)?.[0].length;
  if (x === undefined) return [];
  const blocks = describedItems(rows, mark, x);
  if (blocks.length > 1) return blocks;
  let [first, last] = [mark, mark];
  while (indentOf(lineAt(rows, first - 1)) >= x) first--;
  while (indentOf(lineAt(rows, last + 1)) >= x) last++;
  const begins = (y: number, line = lineAt(rows, y)) =>
    indentOf(line) === x && (y === first || /^ *\p{Lu}/u.test(line) || !isWrapped(lineAt(rows, y - 1), line, width));
  const ys = Array.from({ length: last - first + 1 }, (_, at) => first + at);
  return ys.filter((y) => y === mark || begins(y)).map((y) => ({ y, x, marked: y === mark }));
}

/** An option's description is in a second column, or on the rows under its label. */
function readItem(rows: Row[], { y, x }: Item, width: number) {
  const [head = '', ...beside] = lineAt(rows, y).slice(x).split(/ {2,}/);
  const [label, description] = [[head], beside];
  let last = y;
  for (; indentOf(lineAt(rows, last + 1)) >= x; last++) {
    const line = lineAt(rows, last + 1);
    const wrapped = description.length === 0 && isWrapped(lineAt(rows, last), line, width);
    (wrapped ? label : description).push(line.trim());
  }
  return { label: label.join(' '), description: description.join(' '), last };
}

/** Opencode marks an option only with a background that the margin before it lacks. */
function highlighted(places: { row: Row; x: number }[], margin: number): number | undefined {
  const unlike = (column: number) =>
    places.flatMap(({ row, x }, at) => (backgroundAt(row, x) === backgroundAt(row, column) ? [] : at));
  // In kilo the unselected options have the frame's background instead.
  return [unlike(margin), unlike(margin - 1)].find((lit) => lit.length === 1)?.[0];
}

const marginOf = (framed: Row | undefined) => indentOf(framed?.text) + 1;

function listOf(rows: Row[], framed: Row[], items: Item[], width: number): Choices | undefined {
  const [head] = items;
  // Each option is read only as far as the next.
  const read = items.map((item, at) => readItem(rows.slice(0, items[at + 1]?.y), item, width));
  if (!head) return undefined;
  const marked = items.findIndex((item) => item.marked);
  const places = items.flatMap(({ y, x }) => (rows[y] ? { row: rows[y], x } : []));
  return {
    options: read.map(({ label }) => label),
    descriptions: read.map(({ description }) => description),
    selected: marked >= 0 ? marked : highlighted(places, marginOf(framed[head.y])),
    across: false,
    first: head.y,
    last: read.at(-1)?.last ?? head.y,
  };
}

/** Buttons side by side in a frame, of which one is highlighted. Hints may follow them after a wider gap. */
function buttonsOf(rows: Row[], framed: Row[]): Choices | undefined {
  for (const [y, row] of [...rows.entries()].reverse()) {
    if (row.text === framed[y]?.text) continue;
    const buttons = row.text.match(/^ *\S+(?: {1,3}\S+)*/)?.[0] ?? '';
    const labels = [...buttons.matchAll(/\S+(?: \S+)*/g)];
    const places = labels.map(({ index }) => ({ row, x: index }));
    const selected = labels.length > 1 ? highlighted(places, marginOf(framed[y])) : undefined;
    if (selected === undefined) continue;
    const options = labels.map(([label]) => label);
    return { options, descriptions: options.map(() => ''), selected, across: true, first: y, last: y };
  }
  return undefined;
}

/** `framed` is the same rows as they were drawn. */
export function findChoices(rows: Row[], framed: Row[]): Choices | undefined {
  const width = Math.max(...framed.map(({ text }) => text.length));
  const numbered = listOf(rows, framed, numberedItems(rows), width);
  const plain = listOf(rows, framed, plainItems(rows, width), width);
  const isAtFoot = ({ last }: Choices) => rows.slice(last + 1).filter(({ text }) => text).length <= MOST_ROWS_BELOW;
  const lists = [numbered, plain && plain.first > (numbered?.last ?? -1) ? plain : undefined, buttonsOf(rows, framed)];
  const candidates = lists.filter((list) => list !== undefined).filter((list) => list.options.length > 1);
  return candidates.filter(isAtFoot).sort((a, b) => b.last - a.last)[0];
}
