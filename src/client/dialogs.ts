import type { DialogView } from '../protocol/dialogs.js';
import { LOCAL } from '../protocol/views.js';
import type { Client } from './client.js';

export type PlacedDialog = DialogView & { node: string };

const NODE_PATIENCE_MS = 3000;

/** The open dialogs of `node`, or of this machine and each node that is online. A node that cannot list any has none. */
export async function openDialogs(client: Client, node?: string): Promise<PlacedDialog[]> {
  const online = node ? [] : (await client.call('nodes.list', {})).filter(({ status }) => status === 'online');
  const listOf = async (node: string) => {
    const signal = node === LOCAL ? undefined : AbortSignal.timeout(NODE_PATIENCE_MS);
    const { dialogs } = await client.call('dialogs.list', { all: true }, { node, signal });
    return dialogs.map((dialog) => ({ ...dialog, node }));
  };
  const lists = await Promise.allSettled([...new Set([node ?? LOCAL, ...online.map(({ name }) => name)])].map(listOf));
  const found = lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : []));
  // One machine may be in the config under two names.
  return found.filter(({ id }, at) => found.findIndex((other) => other.id === id) === at);
}
