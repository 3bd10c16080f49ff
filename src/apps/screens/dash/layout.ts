import { STATE_COLOURS } from '../../../client/colours.js';
import type { WatchedTab } from '../../../protocol/events.js';
import type { SurveyView } from '../../../protocol/surveys.js';
import { blanks, joined, type Line, type Style, span, spread, truncate, widthOfLine } from '../kit/styled.js';
import { sanitisedLine, widthOf } from '../kit/text.js';

const [AGENT, STATE, AGE, QUEUE] = [8, 10, 3, 5];
const SHORTEST_NAME = 12;
/** Left for the last column, where there is room. */
const NOTE = 17;
const FIXED = 2 + AGENT + STATE + AGE + QUEUE + 6;

export const text = (words: string, ...styles: Style[]): Line => [span(sanitisedLine(words), ...styles)];

export function cell(line: Line, width: number): Line {
  const kept = truncate(line, width);
  return [...kept, blanks(width - widthOfLine(kept))];
}

export function ageOf(since: string, now: number): string {
  const seconds = Math.max(0, Math.floor((now - Date.parse(since)) / 1000));
  const [size, unit] = (
    [
      [86_400, 'd'],
      [3600, 'h'],
      [60, 'm'],
    ] as const
  ).find(([size]) => seconds >= size) ?? [1, 's'];
  return `${Math.floor(seconds / size)}${unit}`;
}

/** The time left, in its two largest units. */
export function countdownTo(time: string, now: number): string {
  const seconds = Math.max(0, Math.ceil((Date.parse(time) - now) / 1000));
  const [minutes, hours] = [Math.floor(seconds / 60), Math.floor(seconds / 3600)];
  const two = (count: number) => String(count % 60).padStart(2, '0');
  if (hours >= 24) return `${Math.floor(hours / 24)}d${hours % 24}h`;
  if (hours > 0) return `${hours}h${two(minutes)}m`;
  return minutes > 0 ? `${minutes}m${two(seconds)}s` : `${seconds}s`;
}

export const nameWidth = (tabs: WatchedTab[], width: number): number =>
  Math.max(SHORTEST_NAME, Math.min(width - FIXED - NOTE, Math.max(0, ...tabs.map(({ name }) => widthOf(name)))));

function columns(names: number, [name = [], agent = [], state = [], age = [], queue = [], note = []]: Line[]): Line {
  const right = (line: Line, width: number) => [blanks(width - widthOfLine(line)), ...line];
  const cells = [cell(name, names), cell(agent, AGENT), cell(state, STATE), right(age, AGE), right(queue, QUEUE)];
  return joined([...cells, [span(' '), ...note]], span(' '));
}

export const columnTitles = (names: number): Line => [
  blanks(2),
  ...columns(
    names,
    ['TAB', 'AGENT', 'STATE', 'FOR', 'QUEUE', 'WAITING ON'].map((title) => text(title, 'muted')),
  ),
];

export const pointer = (selected: boolean): Line => [span(selected ? '▸ ' : '  ', 'accent', 'bold')];

export interface RowFacts {
  selected: boolean;
  survey?: SurveyView;
  /** For a tab that stands under no group's heading. */
  place?: string;
}

function waitingOn({ hold, needs, state, resumes_at }: WatchedTab, survey?: SurveyView): Line[] {
  if (survey) return [text(`survey: ${(survey.title ?? survey.body).slice(0, 200)}`, 'warning')];
  if (needs === 'exited') return [text('keeps dying', 'warning')];
  const limit = resumes_at
    ? `rate-limit ${countdownTo(resumes_at, Date.now())}`
    : needs === 'rate-limit' && 'rate-limit, until you lift it';
  const dialog = state === 'blocked' && 'dialog';
  const causes = [dialog, needs === 'loop' && needs, limit && hold === 'rate-limit' ? limit : hold, limit];
  return [...new Set(causes)].map((cause) =>
    text(cause || '', needs || cause === limit || cause === 'paused' ? 'warning' : 'muted'),
  );
}

function noteOf(tab: WatchedTab, { survey, place }: RowFacts): Line {
  const { mark, created_by, notify } = tab;
  const asides = [
    created_by && `by ${created_by}`,
    place,
    notify !== (created_by === null) && (notify ? 'notifies' : 'muted'),
  ];
  const parts = [
    ...waitingOn(tab, survey),
    mark ? text(mark, 'bold', STATE_COLOURS[mark]) : [],
    ...asides.map((aside) => text(aside || '', 'muted')),
  ];
  return joined(
    parts.filter((part) => widthOfLine(part) > 0),
    span(' · ', 'muted'),
  );
}

export function tabRow(tab: WatchedTab, names: number, facts: RowFacts): Line {
  const { name, agent, state, exit_code, state_since, queue_depth } = tab;
  const cells = [
    facts.selected ? text(name, 'bold', 'accent') : text(name),
    agent ? text(agent) : text('-', 'muted'),
    text(exit_code === null ? state : `${state} ${exit_code}`, STATE_COLOURS[state] ?? 'muted'),
    text(ageOf(state_since, Date.now()), 'muted'),
    queue_depth > 0 ? text(String(queue_depth)) : text('-', 'muted'),
    noteOf(tab, facts),
  ];
  return [...pointer(facts.selected), ...columns(names, cells)];
}

export function summary(tabs: WatchedTab[], width: number): Line {
  const needy = tabs.filter(({ needs }) => needs).length;
  const counts: [number, string, Style][] = [
    [needy, needy === 1 ? 'needs you' : 'need you', STATE_COLOURS['needs you']],
    [tabs.filter(({ mark }) => mark === 'failed').length, 'failed', STATE_COLOURS.failed],
    [tabs.filter(({ resumes_at }) => resumes_at).length, 'limited', STATE_COLOURS.limited],
    [tabs.filter(({ state }) => state === 'busy').length, 'busy', STATE_COLOURS.busy],
    [tabs.reduce((sum, tab) => sum + tab.queue_depth, 0), 'queued', STATE_COLOURS.queued],
    [tabs.filter(({ mark }) => mark === 'unread').length, 'unread', STATE_COLOURS.unread],
  ];
  const parts = counts.filter(([count]) => count > 0).map(([count, label, style]) => text(`${count} ${label}`, style));
  const title = [span('cs', 'bold', 'accent'), span(` ${tabs.length} ${tabs.length === 1 ? 'tab' : 'tabs'}`)];
  return spread(title, joined(parts, span(' · ', 'muted')), width);
}

export function rule(title: Line, width: number): Line {
  const start = truncate([span('─ ', 'muted'), ...title, span(' ')], width);
  return [...start, span('─'.repeat(Math.max(0, width - widthOfLine(start))), 'muted')];
}

/** The end of a screen in exactly `count` rows. Blank rows and rules give way, or an agent's composer would fill it. */
export function screenTail(rows: string[], count: number, width: number): Line[] {
  const telling = rows.length <= count ? rows : rows.filter((row) => /[^\s\u2500-\u259f]/.test(row));
  const kept = telling.slice(Math.max(0, telling.length - count)).map((row) => truncate(text(row), width));
  return Array.from({ length: count }, (_, row) => kept[row] ?? []);
}

/** The first row to show, moved no further from `top` than it takes to show `first` to `last`. */
export const scrolledTo = (top: number, [first, last]: [number, number], rows: number, total: number): number =>
  Math.max(0, Math.min(total - rows, Math.max(last - rows + 1, Math.min(top, first))));
