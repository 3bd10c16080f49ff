import { anyOf, pause } from '../../base/system/async.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Preview } from '../../protocol/events.js';
import type { Call } from '../../protocol/handlers.js';
import { capture } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { poolIdOf } from '../../work/pools/pools.js';
import type { WorkServices } from '../../work/queue/services.js';
import type { Feed } from './feed.js';

const FRAME_MS = 150;
/** A pane with the user's own pipe has no log to wake us. */
const UNLOGGED_MS = 1000;
const MOST_UNDELIVERED = 20;
const MOST_OF_POOL = 100;
const NOT_ARRIVED = ['failed', 'unconfirmed', 'cancelled', 'expired', 'dropped'] as const;

type Sources = Pick<WorkServices, 'ledger' | 'receipts'> & { tmux: Tmux; feed: Feed };

function messagesOf(tab: Tab, { ledger, receipts, feed }: Sources, canSee: Call['canSee']): Preview['messages'] {
  const headings = ledger.store.scan({ tabId: tab.id, states: NOT_ARRIVED, count: MOST_UNDELIVERED });
  const inPool = receipts.queued(poolIdOf(tab.record)).slice(0, canSee(poolIdOf(tab.record)) ? MOST_OF_POOL : 0);
  const messages = [...receipts.queued(tab.id), ...inPool, ...headings.flatMap(({ id }) => receipts.get(id) ?? [])];
  return messages.map((message) => {
    const { text, hold, resumes_at } = receipts.view(message, true);
    return { ...feed.news(message), text, hold, resumes_at };
  });
}

/** Sends the caller a tab's screen and messages whenever they change. */
export async function streamPreview(
  tab: Tab,
  sources: Sources,
  { signal, emit, canSee }: Call<Preview>,
): Promise<void> {
  const { tmux, receipts, feed } = sources;
  let messages: Preview['messages'] | undefined;
  const pool = poolIdOf(tab.record);
  // The feed does not tell of an edit or a move.
  const onChange = (listener: () => void) =>
    anyOf(
      (wake) => feed.changes.on(({ subject }) => subject.id === tab.id && wake()),
      (wake) => receipts.changed.on(({ message }) => (message.tabId === tab.id || message.pool === pool) && wake()),
    )(listener);
  const stop = onChange(() => {
    messages = undefined;
  });
  try {
    for (let sent = ''; !signal.aborted; ) {
      const { end } = tab.log.extent();
      const captured = await capture(tmux, tab.ref, []);
      if (!captured || !canSee(tab.id)) return;
      messages ??= messagesOf(tab, sources, canSee);
      const preview = { rows: captured.text.trimEnd().split('\n'), messages };
      const summary = JSON.stringify(preview);
      if (summary !== sent) await emit(preview);
      sent = summary;
      await pause(FRAME_MS, signal);
      if (!messages) continue;
      await pause(
        tab.record.logged ? Number.POSITIVE_INFINITY : UNLOGGED_MS,
        signal,
        anyOf(tab.log.grownPast(end), onChange),
      );
    }
  } finally {
    stop();
  }
}
