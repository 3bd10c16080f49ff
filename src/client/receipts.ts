import { CsError } from '../protocol/errors.js';
import type { MessageView } from '../protocol/views.js';
import type { Client } from './client.js';

const REASONS: Record<string, string> = {
  'rate-limit': 'the agent is rate-limited; wait, then send again',
  'api-error': 'the turn ended in an API error; see the tab, then send again',
  interrupted: 'the turn was interrupted or a tool was denied',
  rejected: 'the agent did not accept that command',
  exited: 'the program has exited',
  restart: 'the tab was restarted',
  close: 'the tab was closed; `cs queue show` has the text to send elsewhere',
  withdrawn: 'its sender gave up waiting',
  'pane-gone': "the tab's pane is gone",
  'agent-running': 'an agent had started in the tab, and this was for a shell',
  'line-too-long': "the program reads by lines and would cut one this long; send a file's path instead",
  'composer-changed': 'it was typed, but then the composer held something else, so it was left alone',
  'no-echo': 'it was typed, but never showed in the composer',
  'not-submitted': 'it is in the composer, but the agent did not take it',
  'no-reply-seen': 'the turn ended with no reply that cs could read; see `cs terminal scrollback`',
};

/** Why a message did not get as far as was wanted; undefined when it did. */
export function shortfall(message: MessageView, wanted: 'delivery' | 'reply'): CsError | undefined {
  if (wanted === 'reply' ? message.state === 'answered' : message.delivered_at) return undefined;
  const { id, tab, state, reason } = message;
  const cause = reason ? ` (${reason}): ${REASONS[reason] ?? reason}` : '';
  const what =
    state === 'delivered' ? 'got no reply' : state === 'failed' || state === 'expired' ? state : `is ${state}`;
  const remedy = state === 'delivered' || cause.includes(';') ? '' : `; \`cs queue retry ${id}\` sends it again`;
  return new CsError(reason === 'rate-limit' ? 'rate-limit' : 'failed', `${id} to "${tab}" ${what}${cause}${remedy}`);
}

/** Takes back those of the messages that are still waiting, and that no one else has sent too. */
export async function withdraw(client: Client, ids: string[], node?: string): Promise<void> {
  for (const id of ids) await client.call('queue.cancel', { id, withdraw: true }, { node });
}
