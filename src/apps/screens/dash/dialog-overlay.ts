import { pause } from '../../../base/system/async.js';
import type { WatchedTab } from '../../../protocol/events.js';
import { DialogScreen } from '../dialog/screen.js';
import { on } from './board.js';
import { goneScreen } from './gone-screen.js';
import type { Session } from './session.js';

const POLL_MS = 500;

/** Shows the tab's dialog until the person answers or leaves it, or it closes. */
export async function showDialog(session: Session, { name, node, session_id }: WatchedTab): Promise<void> {
  const { client, terminal } = session;
  const read = async () => (await client.call('dialogs.list', { selector: { name: session_id } }, on(node))).dialogs[0];
  const dialog = await read();
  // The person has gone on to something else while a node was slow.
  if (session.overlay) return;
  if (!dialog) {
    session.notice = { text: `No dialog can be read in ${name}. Enter goes to it.`, tone: 'warning' };
    return;
  }
  const isShown = (): boolean => session.overlay === screen;
  const screen = new DialogScreen(
    { ...dialog, node },
    {
      async answer(number) {
        const { label } = await client.call('dialogs.answer', { id: dialog.id, number }, on(node));
        session.notice = { text: `Answered ${name}: ${label}`, tone: 'good' };
        if (isShown()) session.back();
        terminal.redraw();
      },
      redraw: terminal.redraw,
      leave: session.back,
    },
  );
  session.overlay = screen;
  terminal.redraw();
  while (isShown()) {
    await pause(POLL_MS);
    const now = await read();
    if (now?.id !== dialog.id && isShown() && !screen.answering)
      session.overlay = goneScreen(session, 'This dialog has closed, or changed.');
  }
}
