import type { RunTaskView, RunView } from '../protocol/runs.js';
import { LOCAL } from '../protocol/views.js';
import type { Client } from './client.js';
import { tasksIn } from './runs.js';

/** A task that needs the person, with its run. */
export type OpenTask = RunTaskView & { id: string; run: RunView };

const NODE_PATIENCE_MS = 3000;

/** A task at a dialog is left out, since it is answered as a dialog. */
export const openTasksOf = (run: RunView): OpenTask[] =>
  tasksIn(run, 'needs-you').flatMap(({ id, ...task }) => (id && task.reason !== 'dialog' ? { ...task, id, run } : []));

/** Those of `node`, or of this machine and each node that is online. A node that cannot list any has none. */
export async function openTasks(client: Client, node?: string, all = true): Promise<OpenTask[]> {
  const online = node ? [] : (await client.call('nodes.list', {})).filter(({ status }) => status === 'online');
  const listOf = async (node: string) => {
    const signal = node === LOCAL ? undefined : AbortSignal.timeout(NODE_PATIENCE_MS);
    const { runs } = await client.call('runs.list', { all }, { node, signal });
    return runs.flatMap((run) => openTasksOf({ ...run, node }));
  };
  const lists = await Promise.allSettled([...new Set([node ?? LOCAL, ...online.map(({ name }) => name)])].map(listOf));
  const found = lists.flatMap((list) => (list.status === 'fulfilled' ? list.value : []));
  // One machine may be in the config under two names.
  return found.filter(({ id }, at) => found.findIndex((other) => other.id === id) === at);
}
