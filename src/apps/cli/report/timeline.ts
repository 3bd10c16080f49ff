import { ACTIVITIES, type Activity, type Overview, type ReportedTab } from '../../../protocol/report.js';
import { cut, padded } from './cells.js';
import { clockOf, lengthOf } from './figures.js';
import { labelsOf } from './sections.js';

/** The glyphs differ in shape, so that no colour is needed. */
const GLYPHS: Record<Activity, string> = { working: '█', limited: '~', blocked: '!', idle: '·', exited: 'x' };
const KEY = ACTIVITIES.map((activity) => `${GLYPHS[activity]} ${activity}`).join('  ');
const BLANK = 'blank: not watched';
const TOTALLED = ['working', 'limited', 'blocked'] as const;
const TOTAL_WIDTH = 8;
const NARROWEST_BAR = 10;
const TICK_WIDTH = 14;
/** Idle gives way to anything else that fills this much of a cell. */
const NOTABLE_SHARE = 0.25;

type Spans = { state: Activity; from: number; to: number }[];

const spansOf = ({ timeline }: ReportedTab): Spans =>
  timeline.map(({ state, from, to }) => ({ state, from: Date.parse(from), to: Date.parse(to) }));

function barOf(spans: Spans, start: number, cellMs: number, width: number): string {
  const cells = Array.from({ length: width }, () => new Map<Activity, number>());
  for (const { state, from, to } of spans) {
    const [left, right] = [(from - start) / cellMs, (to - start) / cellMs];
    for (let at = Math.floor(left); at < right; at++)
      cells[at]?.set(state, (cells[at]?.get(state) ?? 0) + Math.min(right, at + 1) - Math.max(left, at));
  }
  const glyphOf = (shares: Map<Activity, number>) => {
    const ranked = [...shares].sort((a, b) => b[1] - a[1]);
    const [state] = ranked.find(([one, share]) => one !== 'idle' && share >= NOTABLE_SHARE) ?? ranked[0] ?? [];
    return state ? GLYPHS[state] : ' ';
  };
  return cells.map(glyphOf).join('');
}

/** Each label starts over the cell whose time it gives. */
function axisOf(start: number, cellMs: number, width: number, now: number): string {
  let [axis, last] = ['', ''];
  for (let at = 0; at < width; at += TICK_WIDTH) {
    const label = clockOf(start + at * cellMs, now);
    if (label !== last && at + label.length <= width) axis = axis.padEnd(at) + label;
    last = label;
  }
  return axis.padEnd(width);
}

/** A closed shell that was sent nothing is of no interest, and agents may open hundreds. */
const isWorthARow = ({ state, agent, outcomes, timeline }: ReportedTab) =>
  timeline.length > 0 && (state !== 'closed' || agent !== null || outcomes.length > 0);

/** A row for each tab under a row of times, and then the key. It starts where the first of them does. */
export function timelineOf(overview: Overview, labelWidth: number, width: number): string[] {
  const labels = labelsOf(overview);
  const rows = overview.tabs.filter(isWorthARow).map((tab) => ({ tab, spans: spansOf(tab) }));
  if (rows.length === 0) return [];
  const start = Math.min(...rows.map(({ spans }) => spans[0]?.from ?? overview.until));
  const barWidth = Math.max(NARROWEST_BAR, width - labelWidth - 2 - TOTALLED.length * TOTAL_WIDTH);
  const cellMs = (overview.until - start) / barWidth;
  const row = (label: string, bar: string, totals: readonly string[]) =>
    `${padded(cut(label, labelWidth), labelWidth)}  ${bar}${totals.map((one) => one.padStart(TOTAL_WIDTH)).join('')}`;
  const totalOf = (spans: Spans, activity: Activity) => {
    const ms = spans.reduce((sum, { state, from, to }) => sum + (state === activity ? to - from : 0), 0);
    return ms > 0 ? lengthOf(ms) : '-';
  };
  return [
    row('', axisOf(start, cellMs, barWidth, overview.until), TOTALLED),
    ...rows.map(({ tab, spans }) =>
      row(
        labels.get(tab.session_id) ?? '',
        barOf(spans, start, cellMs, barWidth),
        TOTALLED.map((activity) => totalOf(spans, activity)),
      ),
    ),
    ...(KEY.length + BLANK.length + 2 <= width ? [`${KEY}  ${BLANK}`] : [KEY, BLANK]),
  ];
}
