import { pause } from '../../base/system/async.js';
import type { Ledger } from '../../core/messages/ledger.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { isSelected, selectTab, selectTabs } from '../../core/tabs/select.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import type { Change, TimedChange } from '../../protocol/events.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { eventMethods } from '../../protocol/methods/events.js';
import type { Params } from '../../protocol/methods/index.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Receipts } from '../../work/queue/receipts.js';
import type { Surveys } from '../surveys/surveys.js';
import type { Concerned, Feed } from './feed.js';
import type { Marks } from './marks.js';
import { streamPreview } from './preview.js';

/** A reader who has stopped reading must not fill the daemon's memory. */
const LONGEST_BACKLOG = 10_000;

interface Services {
  registry: TabRegistry;
  ledger: Ledger;
  receipts: Receipts;
  tmux: Tmux;
  surveys: Surveys;
  feed: Feed;
  marks: Marks;
}

const timed = (change: Change): TimedChange => ({ time: new Date().toISOString(), ...change });

export function eventHandlers({
  registry,
  ledger,
  receipts,
  tmux,
  surveys,
  feed,
  marks,
}: Services): Handlers<typeof eventMethods> {
  function filterFor(
    { selector, all }: Params<'events.watch'>,
    call: Call<TimedChange>,
  ): (subject: Concerned) => boolean {
    const { name, group } = selector;
    const everywhere = all || call.caller.everywhere;
    const named = (name || group) && !all && !call.resent ? selectTabs(registry, call, selector)[0] : undefined;
    const workspace = everywhere ? undefined : (named?.record.workspace ?? workspaceOf(call.caller));
    return (tab) => call.canSee(tab.id) && isSelected(tab, selector, workspace);
  }

  function snapshot(wanted: (subject: Concerned) => boolean): Change {
    const tabs = registry.live().filter(({ record }) => wanted(record));
    const open = surveys.list().filter(({ tab_id }) => tabs.some(({ id }) => id === tab_id));
    return { event: 'snapshot', tabs: tabs.map((tab) => feed.view(tab)), surveys: open };
  }

  return {
    async 'events.watch'(request, call) {
      const wanted = filterFor(request, call);
      /** Undefined when the reader needs a snapshot. */
      let backlog: { change: TimedChange; subject: Concerned }[] | undefined;
      const stop = feed.changes.on(({ change, subject }) => {
        if (backlog && wanted(subject) && backlog.push({ change: timed(change), subject }) > LONGEST_BACKLOG)
          backlog = undefined;
      });
      try {
        while (!call.signal.aborted) {
          const next = backlog?.shift();
          if (!backlog) {
            backlog = [];
            await call.emit(timed(snapshot(wanted)));
          } else if (!next) await pause(Number.POSITIVE_INFINITY, call.signal, feed.changes.on);
          // A share may have been revoked while the change waited. One ends with its tab, too.
          else if (wanted(next.subject) || !registry.get(next.subject.id)) await call.emit(next.change);
        }
        throw call.signal.reason;
      } finally {
        stop();
      }
    },

    async 'tabs.preview'({ name }, call) {
      await streamPreview(selectTab(registry, call, name), { tmux, ledger, receipts, feed }, call);
      return null;
    },

    'tabs.notify'({ name, on }, call) {
      const tab = selectTab(registry, call, name);
      tab.save({ notify: on });
      return feed.view(tab);
    },

    'tabs.seen'({ name }, call) {
      const tab = selectTab(registry, call, name);
      marks.clear(tab);
      return feed.view(tab);
    },
  };
}
