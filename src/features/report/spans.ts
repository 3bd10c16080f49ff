import { limitEnd } from '../../core/tabs/limit.js';
import type { Tab } from '../../core/tabs/tab.js';
import { HOLDS } from '../../protocol/holds.js';
import type { Activity } from '../../protocol/report.js';

export type Span = [from: number, to: number, activity: Activity];

export const MOST_SPANS = 1000;
/** Well under the limit, so that thinning is seldom needed. */
const SPANS_AFTER_THINNING = 750;
const LONGEST_ABSORBED_MS = 60 * 60 * 1000;

export function activityOf({ record, status, stateSince }: Tab, now: number): Activity | undefined {
  const { state, hold, agent } = status;
  if (state === 'exited') return state;
  const limited = now < limitEnd(record, agent);
  // An agent that was busy before the limit, and still is, is only waiting it out.
  if (state === 'busy' && (!limited || stateSince > (record.limit?.since ?? 0))) return 'working';
  if (limited) return record.limit?.signedOut ? 'blocked' : 'limited';
  if (state === 'blocked' || (hold && HOLDS[hold].needsPerson === 'always')) return 'blocked';
  return state === 'unknown' ? undefined : 'idle';
}

/** Gives each span that is shorter than `shortestMs` to the one that it follows. A gap is never filled. */
function absorbing(spans: Span[], shortestMs: number): Span[] {
  const kept: Span[] = [];
  for (const [from, to, activity] of spans) {
    const last = kept.at(-1);
    if (last?.[1] === from && (last[2] === activity || to - from < shortestMs)) last[1] = to;
    else kept.push([from, to, activity]);
  }
  return kept;
}

/** Merges the shortest spans, so that the whole period fits the limit. */
export function thinned(spans: Span[]): Span[] {
  if (spans.length < MOST_SPANS) return spans;
  let fewer = spans;
  for (let ms = 500; fewer.length > SPANS_AFTER_THINNING && ms <= LONGEST_ABSORBED_MS; ms *= 1.5)
    fewer = absorbing(fewer, ms);
  return fewer.slice(-SPANS_AFTER_THINNING);
}

/** When the last activity began, across the gaps in which it was not watched. */
export const lastBegan = (spans: Span[]): number | undefined =>
  spans[spans.findLastIndex(([, , activity]) => activity !== spans.at(-1)?.[2]) + 1]?.[0];

export const within = (spans: Span[], since: number, until: number): Span[] =>
  spans
    .map(([from, to, activity]): Span => [Math.max(from, since), Math.min(to, until), activity])
    .filter(([from, to]) => from < to);
