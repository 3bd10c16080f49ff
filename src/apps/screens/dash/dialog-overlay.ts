import { pause } from '../../../base/system/async.js';
import { CsError } from '../../../protocol/errors.js';
import type { WatchedTab } from '../../../protocol/events.js';
import { DialogScreen } from '../survey/dialog-screen.js';
import { on } from './board.js';
import { interlude, openWhenLoaded } from './interlude.js';
import type { Session } from './session.js';

const POLL_MS = 500;

/** Shows the tab's dialog until the person answers or leaves it, or it closes. */
export async function showDialog(session: Session, { name, node, session_id }: WatchedTab): Promise<void> {
  const { client, terminal } = session;
  const read = async () => (await client.call('dialogs.list', { selector: { name: session_id } }, on(node))).dialogs[0];

  async function load(): Promise<DialogScreen> {
    const dialog = await read();
    if (!dialog) throw new CsError('failed', `No dialog can be read in ${name}. Enter goes to it.`);
    const answer = async (number: number) => {
      const { label } = await session.pending.add(client.call('dialogs.answer', { id: dialog.id, number }, on(node)));
      session.notice = { text: `Answered ${name}: ${label}`, tone: 'good' };
      if (session.overlay === screen) session.back();
      terminal.redraw();
    };
    const screen = new DialogScreen({ ...dialog, node }, { answer, redraw: terminal.redraw, leave: session.back });
    return screen;
  }

  const screen = await openWhenLoaded(session, load);
  while (screen && session.overlay === screen) {
    await pause(POLL_MS);
    const now = await read();
    if (now?.id !== screen.dialog.id && session.overlay === screen && !screen.answering)
      session.overlay = interlude(session, 'This dialog has closed, or changed.');
  }
}
