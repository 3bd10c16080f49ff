// Daemons as the system sees them, for when one does not answer or cannot be reached.
import { pause } from './async.js';
import type { Entry } from './process-table.js';
import { isShell, processesAmong, signalProcess } from './processes.js';

const serves = ({ argv }: Entry, tmuxSocket: string) => argv.join(' ').endsWith(`/daemon.mjs ${tmuxSocket}`);

/** The other daemons of this tmux server, of any release. Checks command lines, since pids are reused. */
export async function daemonsOf(tmuxSocket: string, pids?: number[]): Promise<Entry[]> {
  if (pids?.length === 0) return [];
  const found = await processesAmong(pids);
  return found.filter((entry) => entry.pid !== process.pid && serves(entry, tmuxSocket) && !isShell(entry));
}

/** Asks them to leave, and kills those that stay longer than `patienceMs`. Returns their pids. */
export async function endDaemons(tmuxSocket: string, patienceMs: number): Promise<number[]> {
  const pids = (await daemonsOf(tmuxSocket)).map(({ pid }) => pid);
  for (const pid of pids) for (const signal of ['SIGTERM', 'SIGCONT'] as const) signalProcess(pid, signal);
  for (const deadline = Date.now() + patienceMs; Date.now() < deadline; await pause(50))
    if ((await daemonsOf(tmuxSocket, pids)).length === 0) return pids;
  for (const { pid, parent } of await daemonsOf(tmuxSocket, pids)) {
    // The daemon's supervisor goes first, or it would start the daemon again.
    for (const above of await processesAmong([parent])) if (serves(above, tmuxSocket)) signalProcess(parent, 'SIGKILL');
    signalProcess(pid, 'SIGKILL');
  }
  return pids;
}
