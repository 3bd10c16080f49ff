import { execa } from 'execa';
import { within } from '../../../base/system/async.js';
import { csCommand } from '../../../base/system/installation.js';
import { CsError } from '../../../protocol/errors.js';
import type { WatchedTab } from '../../../protocol/events.js';
import { LOCAL } from '../../../protocol/views.js';
import { inPopup } from '../../../terminal/tmux/in-popup.js';
import { type Hint, hintLine } from '../kit/page.js';
import type { Line } from '../kit/styled.js';
import { on } from './board.js';
import { text } from './layout.js';
import type { Session } from './session.js';

const PENDING_PATIENCE_MS = 2000;

/** A question shown in place of the key hints. Any key that is not a choice cancels. */
export interface Confirmation {
  question: string;
  choices: { key: string; label: string; act(): void }[];
}

export function confirmationLines({ question, choices }: Confirmation, columns: number): Line[] {
  const hints = choices.map(({ key, label }): Hint => [key, label]);
  return [text(question, 'bold', 'warning'), hintLine([...hints, ['esc', 'no']], columns)];
}

/** A popup that closes would end a merge, and take the news of a failure with it. */
async function refuseUnlessSettled({ pending }: Session): Promise<void> {
  const outcomes = await within(PENDING_PATIENCE_MS, pending.finish());
  if (!outcomes) throw new CsError('failed', 'What you asked for is still under way. Go there when it has ended.');
  const failure = outcomes.find(({ tone }) => tone !== 'good');
  if (failure) throw new CsError('failed', failure.text);
}

/** Through `cs attach`, which knows the way from inside tmux, from outside it and to a node. */
export async function jumpTo(session: Session, { node, session_id }: WatchedTab): Promise<void> {
  const isPopup = await inPopup();
  if (isPopup) await refuseUnlessSettled(session);
  const [program, script] = csCommand();
  const args = [script, 'attach', ...(node === LOCAL ? [] : ['--node', node]), session_id];
  const { failed, stderr } = await session.terminal.suspend(() =>
    execa(program, args, { stdin: 'inherit', stdout: 'inherit', reject: false }),
  );
  if (failed && stderr) throw new CsError('failed', stderr.replace(/^cs: /, ''));
  // A popup would cover the tab that was asked for.
  if (isPopup) session.quit();
}

const dropping = ({ queue_depth }: WatchedTab) => (queue_depth > 0 ? `, dropping ${queue_depth} queued` : '');

export function confirmRestart(session: Session, tab: WatchedTab): Confirmation {
  const restart = (resume: boolean) => () => {
    const request = { selector: { name: tab.session_id }, resume, callerEnv: process.env as Record<string, string> };
    session.carryOut(session.client.call('tabs.restart', request, on(tab.node)), `Restarted ${tab.name}.`);
  };
  return {
    question: `Restart ${tab.name}${dropping(tab)}?`,
    choices: [
      { key: 'y', label: 'afresh', act: restart(false) },
      { key: 'c', label: 'continuing its conversation', act: restart(true) },
    ],
  };
}

export function confirmClose(session: Session, tab: WatchedTab): Confirmation {
  const close = () => {
    const closing = session.client.call('tabs.close', { selector: { name: tab.session_id } }, on(tab.node));
    session.carryOut(closing, `Closed ${tab.name}.`);
  };
  return { question: `Close ${tab.name}${dropping(tab)}?`, choices: [{ key: 'y', label: 'close', act: close }] };
}

export function switchNotifications(session: Session, { name, session_id, node, notify }: WatchedTab): void {
  const switching = session.client.call('tabs.notify', { name: session_id, on: !notify }, on(node));
  session.carryOut(switching, `Notifications are ${notify ? 'off' : 'on'} for ${name}.`);
}
