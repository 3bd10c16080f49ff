// A person who is waiting for a reply must hear when the agent is waiting for them.
import { quote } from 'shlex';
import { pause } from '../../../base/system/async.js';
import type { Client } from '../../../client/client.js';
import { HOLDS } from '../../../protocol/holds.js';
import { note } from './output.js';

const POLL_MS = 1500;
const MOST_FOLLOWED = 20;

async function waitOf(client: Client, id: string): Promise<string | undefined> {
  const { tab, state, hold: held } = await client.call('queue.show', { id });
  if (!tab) return undefined;
  const isBlocked = state === 'delivered' && (await client.call('tabs.get', { name: tab })).state === 'blocked';
  const hold = isBlocked ? 'dialog' : held;
  if (!hold || HOLDS[hold].needsPerson !== 'always') return undefined;
  const listed = hold === 'dialog' ? ', or `cs inbox` answers it' : '';
  return `"${tab}" needs you, as ${HOLDS[hold].cause}; \`cs attach ${quote(tab)}\` goes there${listed}`;
}

/** Prints a note whenever one of the messages needs a person. Returns the function that stops watching. */
export function tellOfWaits(client: Client, ids: string[]): () => void {
  const ending = new AbortController();
  async function follow(id: string): Promise<void> {
    for (let told: string | undefined; ; ) {
      await pause(POLL_MS, ending.signal);
      if (ending.signal.aborted) return;
      const wait = await waitOf(client, id).catch(() => told);
      if (wait && wait !== told && !ending.signal.aborted) note(wait);
      told = wait;
    }
  }
  for (const id of ids.slice(0, MOST_FOLLOWED)) void follow(id);
  return () => ending.abort();
}
