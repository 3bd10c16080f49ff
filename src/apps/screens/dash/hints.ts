import type { WatchedTab } from '../../../protocol/events.js';
import { type Hint, hintLine } from '../kit/page.js';
import type { Line } from '../kit/styled.js';
import { canResume } from './steering.js';

const HINTS: Hint[] = [
  ['enter', 'go'],
  ['a', 'answer'],
  ['d', 'dialog'],
  ['t', 'tasks'],
  ['l', 'last reply'],
  ['p', 'prompt'],
  ['m', 'messages'],
  ['b', 'branches'],
  ['P', 'pause'],
  ['R', 'resume'],
  ['r', 'restart'],
  ['x', 'close'],
  ['/', 'filter'],
  ['?', 'keys'],
  ['q', 'quit'],
];
const IMPORTANCE = ['enter', 'q', 'p', 'm', 'r', 'x', '/', 'd', 'l', 'b', 'P'];

/** The keys for what the chosen tab is waiting for are the last to be dropped for lack of room. */
export function tabHints(
  tabs: WatchedTab[],
  chosen: WatchedTab | undefined,
  hasOpenTasks: boolean,
  columns: number,
): Line {
  const urgent = Object.entries({
    a: tabs.some(({ needs }) => needs === 'survey'),
    t: hasOpenTasks,
    d: chosen?.state === 'blocked',
    R: chosen && canResume(chosen),
    l: chosen?.mark === 'unread',
  }).flatMap(([key, applies]) => (applies ? key : []));
  const useful = (key: string) => key !== 'd' || tabs.some(({ state }) => state === 'blocked');
  // With no tab, as when a run is at rest, the keys that act on one do nothing.
  const others = chosen ? IMPORTANCE.filter(useful) : ['q', 'b'];
  return hintLine(HINTS, columns, ['?', ...urgent, ...others]);
}
