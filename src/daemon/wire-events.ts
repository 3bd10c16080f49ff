import { inBackground } from '../base/system/diagnostics.js';
import type { Tab } from '../core/tabs/tab.js';
import { Feed } from '../features/events/feed.js';
import { eventHandlers } from '../features/events/handlers.js';
import { Marks } from '../features/events/marks.js';
import { MessageAlerts } from '../features/events/message-alerts.js';
import { Notifier } from '../features/events/notifier.js';
import { PoolAlerts } from '../features/events/pool-alerts.js';
import { keepSegment } from '../features/events/segment.js';
import { TabAlerts } from '../features/events/tab-alerts.js';
import { reportHandlers } from '../features/report/handlers.js';
import { statusOfTab } from '../features/report/overview.js';
import { Timelines } from '../features/report/timelines.js';
import type { Surveys } from '../features/surveys/surveys.js';
import type { Handlers } from '../protocol/handlers.js';
import type { eventMethods } from '../protocol/methods/events.js';
import type { reportMethods } from '../protocol/methods/report.js';
import type { runMethods } from '../protocol/methods/runs.js';
import { countReady } from '../work/branches/handlers.js';
import { listRuns, runHandlers } from '../work/runs/handlers.js';
import type { Core } from './core.js';

/** All that tells a person what has happened: events, marks, notifications, the status segment and the report. */
export function wireEvents(
  core: Core,
  surveys: Surveys,
): Handlers<typeof eventMethods & typeof reportMethods & typeof runMethods> {
  const { registry, receipts, ledger, tmux, monitor, dirs, stopping } = core;
  const feed = new Feed(core, surveys);
  const marks = new Marks(registry, receipts, tmux);
  inBackground('keeping the marks', marks.keep(monitor.attended, stopping));
  inBackground('keeping the status segment', keepSegment(feed, core, stopping));

  const notifier = new Notifier(feed, core);
  new MessageAlerts(core, feed, notifier, new TabAlerts(registry, ledger, feed, notifier));

  new PoolAlerts(core, notifier, core.runStore);

  const timelines = new Timelines(dirs.state, registry);
  monitor.swept.on(() => timelines.save());
  stopping.addEventListener('abort', () => timelines.save({ leaving: true }));
  const reporting = { ...core, surveys, needs: feed.needs, timelines };
  const viewing = { ...core, problemsOf: (tab: Tab) => statusOfTab(tab, undefined, true, reporting).problems };
  return {
    ...eventHandlers({ ...core, surveys, feed, marks }),
    ...runHandlers(viewing),
    ...reportHandlers({
      ...reporting,
      countReady: (workspace) => countReady(workspace, core),
      listRuns: (workspace, since) => listRuns(workspace, since, viewing),
    }),
  };
}
