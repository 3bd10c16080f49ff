import { inBackground } from '../base/system/diagnostics.js';
import { Feed } from '../features/events/feed.js';
import { eventHandlers } from '../features/events/handlers.js';
import { Marks } from '../features/events/marks.js';
import { Notifier } from '../features/events/notifier.js';
import { keepSegment } from '../features/events/segment.js';
import type { Surveys } from '../features/surveys/surveys.js';
import type { Handlers } from '../protocol/handlers.js';
import type { eventMethods } from '../protocol/methods/events.js';
import type { Core } from './core.js';

export function wireEvents(core: Core, surveys: Surveys): Handlers<typeof eventMethods> {
  const { registry, queues, tmux, stopping } = core;
  const feed = new Feed(registry, queues, surveys);
  const marks = new Marks(registry, queues.ledger, tmux);
  inBackground('keeping the marks', marks.keep(stopping));
  new Notifier(feed, core).start();
  inBackground('keeping the status segment', keepSegment(feed, registry, tmux, stopping));
  return eventHandlers({ ...core, surveys, feed, marks });
}
