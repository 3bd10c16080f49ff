import { type Colour, painted } from '../../../client/colours.js';
import type { Ending, Overview } from '../../../protocol/report.js';
import { columnsOf } from '../support/output.js';
import { cut, flattened, padded, wrapped } from './cells.js';
import { dayOf, hourAndMinute, lengthOf, tokensOf } from './figures.js';
import {
  causeOfEnding,
  type Entry,
  endedIn,
  exampleOf,
  labelsOf,
  type Section,
  sectionsOf,
  titleOf,
  verdictOf,
} from './sections.js';
import { timelineOf } from './timeline.js';

const INDENT = '  ';
/** With less room than this beside its figures, a message's texts get a row of their own. */
const NARROWEST_TEXTS = 70;
/** Past this many, the top is out of sight by the time that the end is printed. */
const LONG_LIST = 10;
const AFTER_BRANCHES = '`cs branch list` shows the [branches]; `cs branch merge NAME` takes one in';

/** The report as plain rows of at most `width` columns. Colour only repeats what the words say. */
export class TextReport {
  private readonly labels: Map<string, string>;
  private readonly labelWidth: number;
  private readonly usage = { input: 0, output: 0 };
  private hasBranches = false;
  private minute = { number: -1, day: '', clock: '' };

  constructor(
    private readonly overview: Overview,
    private readonly width: number,
    private readonly coloured: boolean,
  ) {
    const labels = [...labelsOf(overview)];
    this.labelWidth = Math.min(Math.floor(width / 4), Math.max(3, ...labels.map(([, label]) => columnsOf(label))));
    this.labels = new Map(labels.map(([id, label]) => [id, this.labelCell(label)]));
  }

  top(): string[] {
    const { overview } = this;
    const timeline = timelineOf(overview, this.labelWidth, this.width - INDENT.length).map((row) => INDENT + row);
    const figures = this.figures('TIME', padded('TAB', this.labelWidth), 'ID', 'TOOK', 'IN/OUT');
    return [
      cut(titleOf(overview), this.width),
      ...this.verdict(),
      ...sectionsOf(overview).flatMap((section) => this.section(section)),
      ...(timeline.length > 0 ? [...this.heading('Timeline'), ...timeline] : []),
      ...(endedIn(overview) > 0 ? [...this.heading('Finished'), figures] : []),
    ];
  }

  /** Only what a person must see to. */
  needs(): string[] {
    const needs = sectionsOf(this.overview).find(({ title }) => title === 'Needs you');
    return needs ? this.section(needs) : [];
  }

  endings(endings: Ending[]): string[] {
    const rows: string[] = [];
    const room = this.width - this.figures('', '', '', '', '').length - this.labelWidth - 2;
    const textWidth = Math.floor(room * 0.4);
    for (const [id, tabId, state, reason, at, tookMs, usage, words, reply, branch, flags = []] of endings) {
      const text = branch ? `[${branch}] ${words}` : words;
      this.hasBranches ||= !!branch;
      if (this.isNewDay(at)) rows.push(INDENT + this.minute.day);
      this.usage.input += usage?.input ?? 0;
      this.usage.output += usage?.output ?? 0;
      const took = tookMs === null ? '-' : lengthOf(tookMs);
      const figures = this.figures(this.minute.clock, this.labels.get(tabId) ?? '', id, took, tokensOf(usage));
      const sign = state === 'answered' || state === 'delivered' ? '→' : '✗';
      const result = reply === null ? causeOfEnding({ state, reason }) : flattened(reply);
      if (room >= NARROWEST_TEXTS) {
        const asked = padded(cut(flattened(text), textWidth), textWidth);
        rows.push(`${figures}  ${asked} ${sign} ${cut(result, room - textWidth - 3)}`);
      } else {
        rows.push(`${figures}  ${cut(flattened(text), room)}`);
        rows.push(`         ${sign} ${cut(result, this.width - 11)}`);
      }
      for (const { kind, detail } of flags)
        rows.push(`         ! ${cut(flattened(`${kind}: ${detail}`), this.width - 11)}`);
    }
    return rows;
  }

  bottom(): string[] {
    const tokens = tokensOf(this.usage);
    return [
      ...(tokens === '-' ? [] : [this.figures('', this.labelCell(''), 'in all', '', tokens)]),
      ...(this.hasBranches ? ['', ...this.remedy(AFTER_BRANCHES, this.width)] : []),
      ...(endedIn(this.overview) > LONG_LIST ? ['', ...this.verdict()] : []),
    ];
  }

  private section({ title, colour, entries, remedy }: Section): string[] {
    return [
      ...this.heading(title, colour),
      ...entries.flatMap((entry) => this.entry(entry)),
      ...this.remedy(remedy, this.width - INDENT.length).map((row) => INDENT + row),
    ];
  }

  private verdict(): string[] {
    return wrapped(verdictOf(this.overview), this.width).map((row) => this.styled(row));
  }

  private isNewDay(at: number): boolean {
    const number = Math.floor(at / 60_000);
    const before = this.minute;
    if (number !== before.number) this.minute = { number, day: dayOf(at), clock: hourAndMinute(at) };
    return this.minute.day !== before.day;
  }

  private figures(time: string, label: string, id: string, took: string, tokens: string): string {
    return `${INDENT}${time.padEnd(5)}  ${label}  ${id.padEnd(10)} ${took.padStart(6)} ${tokens.padStart(9)}`;
  }

  private heading(title: string, colour?: Colour): string[] {
    return ['', this.styled(title.toUpperCase(), colour)];
  }

  private entry({ tab, text, remedy, examples = [], more = 0 }: Entry): string[] {
    const room = this.width - INDENT.length - this.labelWidth - 2;
    const rows = [
      ...wrapped(flattened(text), room),
      ...this.remedy(remedy, room),
      ...examples.map((message) => cut(`${message.id}  ${flattened(exampleOf(message))}`, room)),
      ...(more > 0 ? [`and ${more} more`] : []),
    ];
    return rows.map((row, index) => `${INDENT}${this.labelCell(index ? '' : tab)}  ${row}`);
  }

  private remedy(text: string | undefined, room: number): string[] {
    return wrapped(flattened(text ?? ''), room - 2).map((row, index) => `${index ? ' ' : '→'} ${row}`);
  }

  private labelCell(label: string): string {
    return padded(cut(label, this.labelWidth), this.labelWidth);
  }

  private styled(text: string, colour?: Colour): string {
    if (!this.coloured) return text;
    return colour ? painted(text, colour, true) : `\x1b[1m${text}\x1b[m`;
  }
}
