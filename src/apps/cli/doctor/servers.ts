// The checks of tmux, the daemon and its state, any of which may have hung.

import { damagedFiles } from '../../../base/store/folder.js';
import { findStateDir, stateFolders } from '../../../base/store/state-dir.js';
import { within } from '../../../base/system/async.js';
import { daemonsOf } from '../../../base/system/daemons.js';
import { thisMachine } from '../../../base/system/machine.js';
import { processesAmong, programName } from '../../../base/system/processes.js';
import { ANSWER_PATIENCE_MS } from '../../../client/status.js';
import { isCsError } from '../../../protocol/errors.js';
import type { DaemonStatus } from '../../../protocol/methods/daemon.js';
import { daemonSocket } from '../../../protocol/paths.js';
import { listPanesBriefly } from '../../../terminal/tmux/panes.js';
import type { Tmux } from '../../../terminal/tmux/tmux.js';
import { type Check, check, type Finding } from './check.js';
import { storedCommands } from './commands.js';

const STOP = '`cs daemon stop` ends it, and the next command starts another';

export async function whyDaemonIsSilent(socket: string): Promise<string> {
  const daemons = await daemonsOf(socket);
  const stopped = daemons.find(({ stopped }) => stopped);
  if (stopped)
    return `the daemon (pid ${stopped.pid}) is stopped; \`kill -CONT ${stopped.pid}\` resumes it, or ${STOP}`;
  const which = daemons[0] ? `the daemon (pid ${daemons[0].pid})` : 'the daemon';
  return `${which} runs but does not answer, as it is stuck or overloaded; ${STOP}`;
}

async function whyTmuxIsSilent(socket: string): Promise<string> {
  const stopped = (await processesAmong()).filter((entry) => entry.stopped && programName(entry).startsWith('tmux'));
  // The default server's command line does not name its socket.
  const server = stopped.find(({ argv }) => argv.join(' ').includes(socket)) ?? stopped[0];
  const silent = `the tmux server at ${socket} does not answer`;
  return server
    ? `${silent}, and tmux's process ${server.pid} is stopped; \`kill -CONT ${server.pid}\` resumes it`
    : `${silent}; if it stays so, kill it, and \`cs restore\` reopens the tabs`;
}

async function daemon(socket: string, asked: Promise<DaemonStatus | undefined>): Promise<Finding> {
  const status = await asked.catch(async (error) => {
    throw isCsError(error, 'timeout') ? new Error(await whyDaemonIsSilent(socket)) : error;
  });
  if (status) return `pid ${status.pid}, version ${status.version}, ${status.tabs} tabs`;
  const [unreachable] = await daemonsOf(socket);
  if (!unreachable) return 'not running; the next command starts it';
  if (unreachable.stopped) throw new Error(await whyDaemonIsSilent(socket));
  const cause = `pid ${unreachable.pid} runs without ${daemonSocket(socket)}, as it is starting or that was removed`;
  return { warn: `${cause}; if it stays so, ${STOP}` };
}

async function state(socket: string, status: DaemonStatus | undefined, openTabIds: Promise<string[]>) {
  if (status?.fault) throw new Error(status.fault);
  const dir = status?.state_dir ?? (await findStateDir(socket, await thisMachine(), () => openTabIds));
  const damaged = damagedFiles(dir);
  if (damaged.length > 0) return { warn: `set aside as unreadable: ${damaged.join(', ')}; mend or delete them` };
  const withTabs = stateFolders(socket).filter((folder) => folder.tabIds().length > 0);
  const stray = !withTabs.some((folder) => folder.dir === dir) && withTabs.find(({ owner }) => !owner);
  if (!stray) return dir;
  const remedy = 'if that was this machine, run `cs daemon stop`, and put the second folder in place of the first';
  return { warn: `${dir} has no tabs, and ${stray.dir} has some under another host name; ${remedy}` };
}

export function checkServers(
  socket: string,
  found: Promise<Tmux>,
  status: Promise<DaemonStatus | undefined>,
): Record<'tmux' | 'state' | 'daemon' | 'paths', Promise<Check>> {
  const panes = found.then((tmux) => within(ANSWER_PATIENCE_MS, listPanesBriefly(tmux)));
  const openTabIds = panes.then((all = []) => all.map(({ tabId }) => tabId)).catch(() => []);
  const answer = status.catch(() => undefined);
  return {
    tmux: check('tmux', async () => {
      if (!(await panes)) throw new Error(await whyTmuxIsSilent(socket));
      return `${(await found).program.version}, socket ${socket}`;
    }),
    state: check('state', async () => state(socket, await answer, openTabIds)),
    daemon: check('daemon', () => daemon(socket, status)),
    paths: check('paths', async () => storedCommands((await answer)?.state_dir)),
  };
}
