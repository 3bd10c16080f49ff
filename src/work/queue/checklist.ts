// Reads the items of a Markdown checklist, line by line. A Markdown parser would take many items that people write
// for code, HTML or prose, and gives no line numbers.
import stripAnsi from 'strip-ansi';
import { CsError } from '../../protocol/errors.js';

/** The file is read in one piece, during which nothing else is served. */
const LARGEST_BYTES = 256 * 1024;
const DEEPEST_LIST = 12;
const LONGEST_OPENING = 4000;
const LONGEST_HEADING = 500;

const SETTING = /^\s*(?:[-*+]\s+)?(key|after|check):\s*(\S.*)$/s;
const BULLET = /^(?:[-*+•–—]|\d{1,9}[.)])(?:\s+|$|(?=\[))/;
const BOX = /^(?:\[(\s*|\s?[xX✓✔✅]\ufe0f?\s?|[-~/>?!])\](?:\s+|$)|\[([\sxX])\](?![([:])|([☐☑☒])\ufe0f?\s*)/u;
const FENCE = /^(?:`{3,}(?=[^`]*$)|~{3,})/;
const HEADING = /^(#{1,6})(?:\s+|$)/;
const RULE = /^([-*_])(?:\s*\1){2,}\s*$/;
const TAG = /^<(?:!--|\/?[a-z][a-z\d]*[\s/>])/i;
const QUOTE = /^ *> ?/;
const FRONT_MATTER = /^(---|\+\+\+) *\n[\w-]+ *[:=].*\n(?:.*\n)*?\1 *\n/;

export interface Item {
  line: number;
  /** The item with all that is indented under it. */
  own: string;
  /** The start of `own` that Markdown's strict rules count as the item, if that is not all of it. */
  strictPart?: string;
  /** The headings and parent items above it. */
  section?: string;
  /** The prose that opens the file. */
  opening?: string;
  /** The section and the file's opening prose, worded for an agent. */
  context?: string;
  ticked?: boolean;
  /** How many ticked items it is indented under. */
  depth?: number;
  key?: string;
  after?: string[];
  check?: string;
}

/** A list item whose end has not been reached. */
interface Bullet {
  indent: number;
  textIndent: number;
  title: string;
  /** Set if the bullet has a checkbox. */
  item?: Item;
  lines: string[];
}

/** Fenced code or a comment, in which nothing is an item. */
interface Hidden {
  line: number;
  fence?: string;
  quotesMarkdown: boolean;
  indent: number;
  firstItem?: number;
}

const indentOf = (line: string) => line.search(/\S|$/);
const withoutTabs = (line: string) => line.replace(/^\s+/, (indent) => indent.replaceAll('\t', '    '));

/** The bullet and the checkbox that a line starts with, either of which may be missing. */
function startOf(text: string) {
  const [bullet = ''] = (!RULE.test(text) && text.match(BULLET)) || [];
  const [box = '', ...marks] = text.slice(bullet.length).match(BOX) ?? [];
  const mark = marks.join('').trim().replace('☐', '');
  return { bullet, box, mark, isOpen: box !== '' && mark === '', title: text.slice(bullet.length + box.length) };
}

/** An empty checkbox in a heading, in a table or in HTML, or at another place than a list item's start. */
function hasStrayBox(text: string): boolean {
  if (/<input type=.?checkbox/i.test(text)) return !/\bchecked\b|`/i.test(text);
  const plain = text.replace(/`[^`]*`|<[^<>]*>|\\/g, '').replace(/\[\s\]|⬜/g, '☐');
  const at = plain.indexOf('☐');
  if (at < 0) return false;
  const before = plain.slice(0, at);
  if (!/\p{L}/u.test(before) || HEADING.test(plain) || /\|[\s*-]*☐/.test(plain)) return true;
  return BULLET.test(plain) && (before.trim().split(/\s+/).length <= 2 || plain.trimEnd().endsWith('☐'));
}

class ChecklistReader {
  private readonly items: Item[] = [];
  private readonly bullets: Bullet[] = [];
  private readonly headings: string[] = [];
  private readonly opening: string[] = [];
  private isPastOpening = false;
  private hidden?: Hidden;
  private quotes = 0;
  private line = 0;
  /** The line before, if it was text that the next line may continue. */
  private prose?: string;

  constructor(private readonly source: string) {}

  read(lines: string[]): Item[] {
    for (const line of lines) {
      this.line++;
      this.readLine(this.unquoted(line));
    }
    this.refuseUnclosed();
    this.closeBullets(() => true);
    const opening = this.opening.join('\n').trim().slice(0, LONGEST_OPENING);
    const begins = opening && `The list begins:\n${opening}`;
    // A checkbox with no text is a template's placeholder.
    return this.items
      .filter(({ own, key, after, check }) => own || key || after || check)
      .map((item) => {
        const under = item.section && `It is listed under: ${item.section}`;
        return { ...item, opening, context: under && begins ? `${under}\n\n${begins}` : under || begins };
      });
  }

  private refuse(problem: string, line = this.line): never {
    throw new CsError('usage', `${this.source}, line ${line}: ${problem}`);
  }

  private refuseUnclosed(): void {
    if (!this.hidden?.firstItem) return;
    const { fence, firstItem, line } = this.hidden;
    const what = fence ? 'code block' : 'comment';
    this.refuse(
      `this ${what} is not closed, and hides the item on line ${firstItem}; end it with ${fence ?? '-->'}`,
      line,
    );
  }

  private get isInOpenItem(): boolean {
    const item = this.bullets.at(-1)?.item;
    return !!item && !item.ticked;
  }

  /** Takes off the `>` of a quoted list. A quotation inside an item is that item's text. */
  private unquoted(line: string): string {
    let [rest, quotes] = [line, 0];
    const strip = () => {
      rest = rest.replace(QUOTE, '');
      if (++quotes > DEEPEST_LIST) this.refuse(`quotations are nested over ${DEEPEST_LIST} deep; flatten them`);
    };
    while (quotes < this.quotes && QUOTE.test(rest)) strip();
    const isInBullet = indentOf(rest) >= (this.bullets.at(-1)?.textIndent ?? Infinity);
    const isText = this.hidden || (isInBullet && (this.isInOpenItem || !rest.includes('[ ]')));
    while (!isText && QUOTE.test(rest)) strip();
    if (quotes === this.quotes) return rest;
    if (quotes < this.quotes && this.prose && rest.trim() && this.isProse(rest.trim())) return rest;
    this.closeBullets(() => true);
    this.quotes = quotes;
    this.hidden = this.prose = undefined;
    this.isPastOpening = true;
    return rest;
  }

  private isProse(text: string): boolean {
    const { bullet, box } = startOf(text);
    return !bullet && !box && ![FENCE, HEADING, RULE, TAG].some((start) => start.test(text));
  }

  private readLine(line: string): void {
    const text = line.trimStart();
    const indent = indentOf(withoutTabs(line));
    const before = this.prose;
    this.prose = undefined;
    if (this.hidden?.fence && text && indent < this.hidden.indent) this.hidden = undefined;
    if (this.hidden || !text) {
      this.addText(line);
      if (this.hidden) this.readHidden(this.hidden, text);
      else if (!this.isPastOpening) this.opening.push('');
      return;
    }
    const isProse = this.isProse(text);
    if (!(isProse && before)) this.leaveBullets(indent, text);
    if (this.isInOpenItem && indent < (this.bullets.at(-1)?.textIndent ?? 0)) this.refuseStrayBox(text);
    if (!this.takeSetting(line)) this.addText(line);

    const [fence] = text.match(FENCE) ?? [];
    if (fence || (text.startsWith('<!--') && !text.includes('-->'))) {
      const within = Math.min(indent, this.bullets.at(-1)?.textIndent ?? 0);
      this.hidden = { line: this.line, fence, indent: within, quotesMarkdown: /markdown|md/i.test(text) };
      this.isPastOpening ||= !!fence;
    } else if (text.startsWith('<!--')) {
      if (!this.isInOpenItem) this.refuseStrayBox(text.slice(text.lastIndexOf('-->')));
    } else if (this.isInOpenItem) {
      if (!HEADING.test(text) && !RULE.test(text)) this.prose = text;
    } else if (!this.readHeading(text, before)) {
      this.readBullet(text, indent);
      if (isProse) this.prose = text;
      this.isPastOpening ||= !isProse || text.startsWith('|');
      if (!this.isPastOpening) this.opening.push(line);
    }
  }

  private readHidden(hidden: Hidden, text: string): void {
    const { fence, quotesMarkdown } = hidden;
    if (fence ? text.startsWith(fence) && /^(`+|~+)\s*$/.test(text) : text.includes('-->')) this.hidden = undefined;
    else if (fence && !quotesMarkdown && text.match(FENCE)?.[0] === fence) this.refuseUnclosed();
    else if (startOf(text).isOpen) hidden.firstItem ??= this.line;
  }

  private readHeading(text: string, before: string | undefined): boolean {
    const [start, hashes = ''] = text.match(HEADING) ?? [];
    const isUnderline = !!before && this.bullets.length === 0 && /^(=+|-+)\s*$/.test(text);
    if (!start && !isUnderline) return false;
    this.refuseStrayBox(text);
    if (isUnderline && !this.isPastOpening) this.opening.pop();
    this.isPastOpening ||= this.opening.some(Boolean);
    if (!this.isPastOpening) this.opening.length = 0;
    const title = (start ? text.slice(start.length) : (before ?? '')).slice(0, LONGEST_HEADING).trim();
    this.headings.length = (hashes.length || (text.startsWith('=') ? 1 : 2)) - 1;
    this.headings.push(title.replace(/\s#+$/, '').trim());
    return true;
  }

  private readBullet(text: string, indent: number): void {
    const { bullet, box, mark, title } = startOf(text);
    if (!box) this.refuseStrayBox(text);
    if (!bullet && !box) return;
    if (/[-~/>?!]/.test(mark))
      this.refuse(`[${mark}] may mean begun or given up; write [ ] to have it done, or [x] to leave it out`);
    if (this.bullets.length >= DEEPEST_LIST) this.refuse(`the list is nested over ${DEEPEST_LIST} deep; flatten it`);
    const section = [...this.headings, ...this.bullets.map(({ title }) => title)].filter(Boolean).join(' > ');
    const depth = this.bullets.filter(({ item }) => item).length;
    const item = box ? { line: this.line, own: '', section, ticked: mark !== '', depth } : undefined;
    if (item) this.items.push(item);
    const width = bullet.includes('\t') ? 4 : Math.max(bullet.length, 2);
    const textIndent = indent + (width > bullet.trim().length + 4 ? bullet.trim().length + 1 : width);
    this.bullets.push({ indent, textIndent, title: title.slice(0, LONGEST_HEADING), item, lines: [title] });
    this.prose = text;
  }

  private refuseStrayBox(text: string): void {
    if (hasStrayBox(text))
      this.refuse(
        'this checkbox does not start a list item; write "- [ ] TEXT", or put it in `backticks` if it is no task',
      );
  }

  /** Ends the items that this line is not indented under. */
  private leaveBullets(indent: number, text: string): void {
    this.closeBullets((bullet) => {
      if (indent >= bullet.textIndent) return false;
      // Two spaces under "1. [ ]" are one too few for Markdown, but the writer means the item's details.
      if (!bullet.item || indent < bullet.indent + 2 || startOf(text).box) return true;
      bullet.item.strictPart ??= bullet.lines.join('\n').trim();
      return false;
    });
  }

  private closeBullets(hasEnded: (bullet: Bullet) => boolean): void {
    for (let last = this.bullets.at(-1); last && hasEnded(last); last = this.bullets.at(-1)) {
      if (last.item) last.item.own = last.lines.join('\n').trim();
      this.bullets.pop();
    }
  }

  private addText(line: string): void {
    const spaced = withoutTabs(line);
    const indent = line.trim() ? indentOf(spaced) : Infinity;
    let cut = 0;
    for (const { item, lines, textIndent } of this.bullets) {
      if (indent >= textIndent) cut = textIndent;
      if (item) lines.push(cut > 0 ? spaced.slice(cut) : line);
    }
  }

  private takeSetting(line: string): boolean {
    const [, name, written = ''] = line.match(SETTING) ?? [];
    const item = name && this.bullets.findLast((bullet) => bullet.item)?.item;
    if (!item) return false;
    const value = written.trim().replace(/^`([^`]*)`$/, '$1');
    if (name === 'key') item.key = value;
    else if (name === 'check') item.check = item.check && value ? `(${item.check}) && (${value})` : value;
    else {
      item.after ??= [];
      for (const key of value.split(',')) if (key.trim()) item.after.push(key.trim().replace(/^`([^`]*)`$/, '$1'));
    }
    return true;
  }
}

/** Open and ticked items, in order. What is indented under an open item is part of it, checkboxes too. */
export function itemsIn(written: string, source: string): Item[] {
  if (Buffer.byteLength(written) > LARGEST_BYTES)
    throw new CsError(
      'usage',
      `${source} is over the limit of ${LARGEST_BYTES / 1024} KiB for Markdown; split it, or use JSONL`,
    );
  // Files that were joined have a byte order mark in the middle too.
  const text = stripAnsi(written)
    .replace(/\r\n?/g, '\n')
    .replace(/^[\ufeff\u200b]+/gm, '');
  const blank = (matter: string) => (/^[ \t]*[-*+] \[ \]/m.test(matter) ? matter : matter.replace(/.+/g, ''));
  return new ChecklistReader(source).read(text.replace(FRONT_MATTER, blank).split('\n'));
}
