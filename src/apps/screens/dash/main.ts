import { pause, within } from '../../../base/system/async.js';
import type { Client } from '../../../client/client.js';
import { FullScreen } from '../kit/full-screen.js';
import { type Notice, noticeOf } from '../kit/notice.js';
import { Board } from './board.js';
import { Session } from './session.js';
import { TabsScreen } from './tabs-screen.js';

/** Changes that come in a burst share a frame. */
const FRAME_MS = 30;
/** For the time in each state. */
const CLOCK_MS = 1000;
/** A shorter wait at the end needs no explanation. */
const SILENT_WAIT_MS = 500;

/**
 * Runs the dashboard until the person leaves it. With `all`, it shows every workspace and node.
 * Returns what came of the changes that were still under way then.
 */
export async function runDash(client: Client, all: boolean, onLongWait: () => void): Promise<Notice[]> {
  const terminal = new FullScreen();
  const left = new AbortController();
  const session = new Session(client, terminal, () => left.abort());
  let framePending = false;

  function changed(): void {
    if (framePending) return;
    framePending = true;
    setTimeout(() => {
      framePending = false;
      terminal.redraw();
    }, FRAME_MS);
  }

  const board = new Board(client, all, changed, left.signal);
  await board.open();
  const tabs = new TabsScreen(session, board);
  terminal.show({
    view: (size) => (session.overlay ?? tabs).view(size),
    // One at a time, as each may open or close a screen.
    async handle(inputs) {
      for (const input of inputs) {
        if (left.signal.aborted) return;
        session.notice = undefined;
        try {
          await (session.overlay ?? tabs).handle([input]);
        } catch (error) {
          session.notice = noticeOf(error);
        }
      }
    },
  });
  while (!left.signal.aborted) {
    await pause(CLOCK_MS, left.signal);
    terminal.redraw();
  }
  terminal.close();
  const outcomes = session.pending.finish().finally(() => session.close());
  if (!(await within(SILENT_WAIT_MS, outcomes))) onLongWait();
  return outcomes;
}
