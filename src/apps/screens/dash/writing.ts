import type { WatchedTab } from '../../../protocol/events.js';
import { receiptOf } from '../prompt/layout.js';
import { on } from './board.js';
import type { Session } from './session.js';
import { TextScreen } from './text-screen.js';

export const promptScreen = (session: Session, tab: WatchedTab): TextScreen =>
  new TextScreen(session, tab, {
    title: `Prompt for ${tab.name}`,
    placeholder: 'It waits in the queue until the tab is free.',
    verb: 'send',
    async submit(text) {
      const content = { as: 'whatever-runs', text } as const;
      const request = { selector: { name: tab.session_id }, content, byPerson: true };
      const [message] = (await session.client.call('queue.send', request, on(tab.node))).messages;
      session.notice = message && receiptOf(message);
    },
    leave: session.back,
  });

/** Opens a waiting message's whole text, of which a preview has only the start. */
export async function editMessage(session: Session, tab: WatchedTab, id: string): Promise<void> {
  const { client, overlay } = session;
  const { text } = await client.call('queue.show', { id }, on(tab.node));
  session.overlay = new TextScreen(session, tab, {
    title: `Edit ${id}, which may be sent meanwhile`,
    text,
    placeholder: 'To take it back, go back and cancel it.',
    verb: 'save',
    async submit(edited) {
      await client.call('queue.edit', { id, text: edited }, on(tab.node));
      session.notice = { text: `Edited ${id}.`, tone: 'good' };
    },
    leave() {
      session.overlay = overlay;
    },
  });
}
