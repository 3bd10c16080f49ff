import type { Overview } from '../../../protocol/report.js';
import { type MessageView, poolLabel } from '../../../protocol/views.js';
import { columnsOf, harmless } from '../support/output.js';
import { cut, flattened } from './cells.js';
import { dayOf, hourAndMinute, lengthOf, tokensOf } from './figures.js';
import { causeOfEnding, type Entry, endedIn, exampleOf, labelsOf, sectionsOf, titleOf, verdictOf } from './sections.js';
import { timelineOf } from './timeline.js';

const WIDTH = 100;
const WIDEST_LABEL = 30;

export const literal = (text: string) => flattened(text).replace(/[\\`*_[\]<>#|~&]/g, '\\$&');

/** A code block whose fence is longer than any run of backticks in `text`. */
export function fenced(text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}text\n${text}\n${fence}`;
}

const printable = (text: string) => harmless(text.replaceAll('\r\n', '\n'));

function entryOf({ tab, text, remedy, examples = [], more = 0 }: Entry): string[] {
  return [
    `- **${literal(tab)}** ${literal(text)}`,
    ...(remedy ? [`  - ${flattened(remedy)}`] : []),
    ...examples.map((message) => `  - \`${message.id}\` ${literal(cut(flattened(exampleOf(message)), WIDTH))}`),
    ...(more > 0 ? [`  - and ${more} more`] : []),
  ];
}

export function markdownTop(overview: Overview): string[] {
  const labelWidth = Math.min(WIDEST_LABEL, Math.max(0, ...[...labelsOf(overview).values()].map(columnsOf)));
  const timeline = timelineOf(overview, labelWidth, WIDTH);
  return [
    `# ${literal(titleOf(overview))}`,
    '',
    `${verdictOf(overview)}.`,
    ...sectionsOf(overview).flatMap(({ title, entries, remedy }) => [
      '',
      `## ${title}`,
      '',
      ...entries.flatMap(entryOf),
      ...(remedy ? ['', `${remedy}.`] : []),
    ]),
    ...(timeline.length > 0 ? ['', '## Timeline', '', fenced(timeline.join('\n'))] : []),
    ...(endedIn(overview) > 0 ? ['', '## Finished'] : []),
  ];
}

/** A reply is Markdown itself. Inside a quotation, its headings and open fences cannot take over the page. */
export function markdownOf(message: MessageView): string[] {
  const { id, tab, from, text, reply, usage, queued_at, delivered_at, finished_at } = message;
  const at = Date.parse(finished_at ?? delivered_at ?? queued_at);
  const facts = [
    `From ${literal(from)}`,
    causeOfEnding(message),
    message.detail && literal(message.detail),
    message.branch && `branch ${literal(message.branch)}`,
    delivered_at && finished_at && `took ${lengthOf(at - Date.parse(delivered_at))}`,
    usage && `${tokensOf(usage)} tokens`,
  ];
  return [
    '',
    `### ${literal(tab ?? poolLabel(message.group))}, ${dayOf(at)} ${hourAndMinute(at)}, \`${id}\``,
    '',
    `${facts.filter(Boolean).join(', ')}.`,
    '',
    fenced(printable(text)),
    ...(reply ? ['', printable(reply).replace(/^/gm, '> ')] : []),
  ];
}
