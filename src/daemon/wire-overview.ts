import { Feed } from '../events/feed.js';
import { eventHandlers } from '../events/handlers.js';
import { Notifier } from '../events/notifier.js';
import { keepSegment } from '../events/segment.js';
import type { Handlers } from '../protocol/handlers.js';
import type { overviewMethods } from '../protocol/methods/overview.js';
import { restoreHandlers } from '../restore/handlers.js';
import { inBackground } from '../system/diagnostics.js';
import type { Core } from './core.js';
import { surveysOf } from './wire-people.js';

export function wireOverview(core: Core): Handlers<typeof overviewMethods> {
  const { registry, queues, tmux, stopping } = core;
  const surveys = surveysOf(core);
  const feed = new Feed(registry, queues, surveys);
  new Notifier(feed, core).start();
  inBackground('keeping the status segment', keepSegment(feed, registry, tmux, stopping));
  return { ...restoreHandlers(core), ...eventHandlers({ ...core, surveys, feed }) };
}
