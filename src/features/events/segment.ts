import { basename } from 'node:path';
import { pause } from '../../base/system/async.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { WatchedTab } from '../../protocol/events.js';
import { oneLine } from '../../protocol/text.js';
import { drawnLiteral, setSegment } from '../../terminal/tmux/status-line.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { WorkServices } from '../../work/queue/services.js';
import type { Feed } from './feed.js';

/** Setting an option redraws every client. */
const SHORTEST_GAP_MS = 250;
/** No event marks the end of a limit, so it is polled. */
const LIMIT_POLL_MS = 5000;
const LONGEST_NAME = 16;

function shortened(text: string): string {
  const letters = [...oneLine(text)];
  return drawnLiteral(
    letters.length > LONGEST_NAME ? `${letters.slice(0, LONGEST_NAME - 1).join('')}…` : letters.join(''),
  );
}

/** With the project, where there are several. */
function whoNeeds([first, ...others]: WatchedTab[], all: WatchedTab[]): string {
  if (!first) return '';
  const isWith = ({ workspace }: WatchedTab) => workspace === first.workspace;
  const project = others.every(isWith) && !all.every(isWith) ? ` in ${shortened(basename(first.workspace))}` : '';
  return (others.length > 0 ? `${others.length + 1} need you` : `${shortened(first.name)} needs you`) + project;
}

const isLimited = ({ resumes_at }: WatchedTab) => resumes_at !== null;

const counted = (counts: Record<string, number>) =>
  Object.entries(counts).flatMap(([label, count]) => (count > 0 ? `${count} ${label}` : []));

/** What is urgent comes first, as tmux cuts the end off. Marks are counted on top of the states. */
function segmentOf(tabs: WatchedTab[], inPools = 0): string {
  const count = (test: (tab: WatchedTab) => boolean) => tabs.filter(test).length;
  const inState = (...states: string[]) => count((tab) => !tab.needs && !isLimited(tab) && states.includes(tab.state));
  const urgent = [
    whoNeeds(
      tabs.filter(({ needs }) => needs && needs !== 'loop'),
      tabs,
    ),
    ...counted({ looping: count(({ needs }) => needs === 'loop'), failed: count(({ mark }) => mark === 'failed') }),
  ].filter(Boolean);
  const rest = counted({
    limited: count((tab) => !tab.needs && isLimited(tab)),
    busy: inState('busy', 'starting'),
    idle: inState('idle'),
    unknown: inState('unknown'),
    exited: inState('exited'),
    queued: tabs.reduce((sum, tab) => sum + tab.queue_depth, inPools),
    unread: count(({ mark }) => mark === 'unread'),
  });
  return [urgent.length > 0 && `#[reverse] ${urgent.join(', ')} #[noreverse]`, rest.join(', ')]
    .filter(Boolean)
    .join(' ');
}

interface Services {
  registry: TabRegistry;
  pools: WorkServices['pools'];
  tasks: WorkServices['tasks'];
  tmux: Tmux;
}

/** Keeps `@cs-status` true, so that the status line starts no process to draw it. */
export async function keepSegment(
  feed: Feed,
  { registry, pools, tasks, tmux }: Services,
  stop: AbortSignal,
): Promise<void> {
  let stale = true;
  feed.changes.on(() => {
    stale = true;
  });
  stop.addEventListener('abort', () => inBackground('clearing the status segment', setSegment(tmux, '')));
  for (let shown: string | undefined; !stop.aborted; ) {
    stale = false;
    const tabs = registry.live();
    const views = tabs.map((tab) => feed.view(tab));
    const segment = segmentOf(
      views,
      pools.all().reduce((sum, { id }) => sum + tasks.countOpen(id), 0),
    );
    // A new server has none of the old one's options.
    const wanted = `${tabs[0]?.record.server} ${segment}`;
    if (wanted !== shown) await setSegment(tmux, segment).catch((error) => report('setting the status segment', error));
    shown = wanted;
    await pause(SHORTEST_GAP_MS, stop);
    if (!stale) await pause(views.some(isLimited) ? LIMIT_POLL_MS : Number.POSITIVE_INFINITY, stop, feed.changes.on);
  }
}
