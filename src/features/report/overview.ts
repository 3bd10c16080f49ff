import { mapWithBreaks } from '../../base/system/async.js';
import type { Period, Tally } from '../../core/messages/store/store.js';
import { type Asker, isSelected, lookAt, selectTabs, splitSelector } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import type { Params } from '../../protocol/methods/index.js';
import type { Overview, ReportedTab } from '../../protocol/report.js';
import type { RunView } from '../../protocol/runs.js';
import { isoTime, LOCAL, poolLabel } from '../../protocol/views.js';
import { type Place, poolIdOf } from '../../work/pools/pools.js';
import { isQueued, type Receipt } from '../../work/queue/receipt.js';
import type { WorkServices } from '../../work/queue/services.js';
import { placeOfRun, type RunStore } from '../../work/runs/run.js';
import { markOf } from '../events/marks.js';
import type { Needs } from '../events/needs.js';
import type { Surveys } from '../surveys/surveys.js';
import { needOf, problemsOf } from './problems.js';
import { lastBegan, within } from './spans.js';
import type { Timeline, Timelines } from './timelines.js';

export interface Services extends WorkServices {
  countReady(workspace: string): Promise<number>;
  listRuns(workspace: string | undefined, since: number): Promise<RunView[]>;
  runStore: RunStore;
  surveys: Surveys;
  needs: Needs;
  timelines: Timelines;
}

type Known = Pick<Timeline, 'id' | 'name' | 'group' | 'workspace'>;

type Scope = Period & { workspace: string | undefined };

const EXAMPLES = 3;
const CLOSED = { state: 'closed' as const, hold: null, resumes_at: null, mark: null, problems: [] };

/** Counts a closed tab and a sender that gave up too, as the report's reader may know of neither. */
const hasFailed = (state: Tally['state'], reason: Tally['reason']) =>
  state === 'cancelled' ? reason === 'withdrawn' : state !== 'answered' && state !== 'delivered';

export function statusOfTab(
  tab: Tab,
  line: Timeline | undefined,
  near: boolean,
  { queues, needs, surveys }: Pick<Services, 'queues' | 'needs' | 'surveys'>,
) {
  const { state, resumes_at } = tab.view();
  const { last } = tab.observer;
  // A daemon that this command has started has yet to try the queue.
  const hold = tab.shownHold(tab.status.hold ?? ((tab.live && last && queues.workerOf(tab).holdAt(last)) || null));
  const need = needOf(tab, hold, needs, queues.ledger);
  const problems = problemsOf(tab, { need, hold, surveys: surveys.list(), since: lastBegan(line?.spans ?? []), near });
  const gone = tab.record.gone && (tab.record.gone.lost ? ('lost' as const) : ('closed' as const));
  return { state: gone ?? state, hold, resumes_at, mark: markOf(tab), problems };
}

function statusOfPool(pool: Place, { members }: Services) {
  const stall = members.stallOf(pool);
  const problems = stall ? [{ need: 'exited' as const, ...stall, since: null }] : [];
  return { ...CLOSED, state: 'pool' as const, problems };
}

function reported(known: Known, tallies: Tally[], line: Timeline | undefined, scope: Scope, services: Services) {
  const { id, name, group, workspace } = known;
  const tab = services.registry.get(id);
  return {
    session_id: id,
    name,
    group,
    workspace,
    node: LOCAL,
    agent: tab?.status.agent ?? line?.agent ?? null,
    ...(tab
      ? statusOfTab(tab, line, workspace === scope.workspace, services)
      : id === poolIdOf(known)
        ? statusOfPool(known, services)
        : CLOSED),
    outcomes: tallies.map(({ state, reason, count }) => ({
      state,
      reason,
      count,
      failed: hasFailed(state, reason),
    })),
    timeline: within(line?.spans ?? [], scope.since, scope.until).map(([from, to, state]) => ({
      state,
      from: isoTime(from),
      to: isoTime(to),
    })),
  } satisfies ReportedTab;
}

export async function overviewOf(
  { selector, all, sinceMs, ready }: Params<'report.overview'>,
  asker: Asker & { guest?: string },
  services: Services,
): Promise<Overview> {
  const { registry, ledger, receipts, pools, timelines } = services;
  const workspace = all || asker.caller.everywhere ? undefined : workspaceOf(asker.caller);
  await lookAt(registry.live().filter((tab) => !tab.observer.last));

  const lines = new Map(timelines.read(Date.now() - sinceMs).map((line) => [line.id, line]));
  const until = Date.now();
  const period = { since: Math.max(0, until - sinceMs), until };
  const tallies = ledger.store.summaries.tallies(period);
  // A closed tab is known by its receipts and its timeline. The later source has the truer name.
  const sources: Known[] = [
    ...tallies.map(({ tabId, tab, group, workspace }) => {
      return { id: tabId, name: tabId === poolIdOf({ workspace, group }) ? poolLabel(group) : tab, group, workspace };
    }),
    ...pools.all().flatMap((pool) => (receipts.countOpen(pool.id) > 0 ? { ...pool, name: poolLabel(pool.group) } : [])),
    ...lines.values(),
    ...registry.all().map(({ record }) => record),
  ];
  const visible = [...new Map(sources.map((one) => [one.id, one])).values()].filter(({ id }) => asker.canSee(id));
  const { name, group } = selector;
  const inWorkspace = (one: Known) => (workspace ?? one.workspace) === one.workspace;
  const isRun =
    !group && !selector.others && !asker.guest && services.runStore.all(workspace).some((run) => run.name === name);
  if (isRun && !visible.some((one) => inWorkspace(one) && one.name === name)) {
    const runs = (await services.listRuns(workspace, 0)).filter((run) => run.name === name).slice(-1);
    return { ...period, runs, tabs: [], failed: [], left: [], elsewhere: 0 };
  }
  // A run's tasks and tabs are reported under the run.
  const showsRuns = !name && !group && !asker.guest;
  const ofRuns = new Set(showsRuns ? services.runStore.all(workspace).map((run) => poolIdOf(placeOfRun(run))) : []);
  const chosen = visible
    .filter((one) => isSelected(one, selector, workspace) && !ofRuns.has(poolIdOf(one)))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  for (const part of name || group ? splitSelector(selector) : [])
    if (!chosen.some((one) => isSelected(one, part, workspace)))
      chosen.push(...selectTabs(registry, asker, part).map(({ record }) => record));

  const talliesOf = ({ id }: Known) => tallies.filter(({ tabId }) => tabId === id);
  const brief = (message: Receipt) => ({ ...receipts.view(message, true), tab_id: message.tabId });
  const failures = chosen.flatMap(talliesOf).filter(({ state, reason }) => hasFailed(state, reason));
  const open = chosen.flatMap(({ id }) => [
    ...receipts.open(id).filter((one) => !isQueued(one)),
    ...receipts.queued(id),
  ]);
  const left = await mapWithBreaks(open, brief);
  return {
    ...period,
    runs: showsRuns ? await services.listRuns(workspace, period.since) : [],
    tabs: chosen.map((one) => reported(one, talliesOf(one), lines.get(one.id), { ...period, workspace }, services)),
    failed: failures.flatMap(({ ids }) => ids.slice(0, EXAMPLES).flatMap((id) => receipts.get(id) ?? [])).map(brief),
    left,
    ...(workspace && ready && { ready: await services.countReady(workspace).catch(() => 0) }),
    elsewhere: name || group ? 0 : visible.filter((one) => !inWorkspace(one) && registry.get(one.id)).length,
  };
}
