import { anyOf, pause } from '../../base/system/async.js';
import { outOfReach, unless } from '../../base/system/expected.js';
import { readRange } from '../../base/system/files.js';
import type { Ledger } from '../../core/queue/ledger.js';
import { type Message, textOfBody } from '../../core/queue/message.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Preview } from '../../protocol/events.js';
import type { Call } from '../../protocol/handlers.js';
import { capture } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Feed } from './feed.js';

const FRAME_MS = 150;
/** A pane with the user's own pipe has no log to wake us. */
const UNLOGGED_MS = 1000;
const EXCERPT_BYTES = 1024;
const MOST_UNDELIVERED = 20;
const ARRIVED: Message['state'][] = ['queued', 'delivered', 'answered'];

function messagesOf(tab: Tab, ledger: Ledger, feed: Feed): Preview['messages'] {
  const undelivered = ledger.all().filter(({ tabId, state }) => tabId === tab.id && !ARRIVED.includes(state));
  return [...ledger.waiting(tab.id), ...undelivered.slice(-MOST_UNDELIVERED).reverse()].map((message) => {
    const start = unless(outOfReach, () => readRange(ledger.bodyFile(message), 0, EXCERPT_BYTES).toString());
    return { ...feed.news(message), text: textOfBody(message, start ?? '') };
  });
}

/** Sends the caller a tab's screen and messages whenever they change. */
export async function streamPreview(
  tab: Tab,
  { tmux, ledger, feed }: { tmux: Tmux; ledger: Ledger; feed: Feed },
  { signal, emit, canSee }: Call<Preview>,
): Promise<void> {
  let messages: Preview['messages'] | undefined;
  const stop = feed.changes.on(({ subject }) => {
    if (subject.id === tab.id) messages = undefined;
  });
  try {
    for (let sent = ''; !signal.aborted; ) {
      const { end } = tab.log.extent();
      const captured = await capture(tmux, tab.ref, []);
      if (!captured || !canSee(tab.id)) return;
      messages ??= messagesOf(tab, ledger, feed);
      const preview = { rows: captured.text.trimEnd().split('\n'), messages };
      const summary = JSON.stringify(preview);
      if (summary !== sent) await emit(preview);
      sent = summary;
      await pause(FRAME_MS, signal);
      if (!messages) continue;
      await pause(
        tab.record.logged ? Number.POSITIVE_INFINITY : UNLOGGED_MS,
        signal,
        anyOf(tab.log.grownPast(end), (wake) => feed.changes.on(({ subject }) => subject.id === tab.id && wake())),
      );
    }
  } finally {
    stop();
  }
}
