import type { Dispatch, Handlers } from '../protocol/handlers.js';
import type { daemonMethods } from '../protocol/methods/daemon.js';
import { VERSION } from '../protocol/version.js';
import { queueHandlers } from '../queue/handlers.js';
import { checkSize } from '../queue/message.js';
import { damagedFiles } from '../store/folder.js';
import { type TabServices, tabHandlers } from '../tabs/handlers.js';
import type { Core } from './core.js';
import { dispatchTo } from './dispatch.js';
import { wireNodes } from './wire-node.js';
import { wireOverview } from './wire-overview.js';
import { wirePeople } from './wire-people.js';
import { wireShell } from './wire-shell.js';
import { wireTeam } from './wire-team.js';

function daemonHandlers({ tmux, dirs, registry }: Core, stop: () => void): Handlers<typeof daemonMethods> {
  const startedAt = new Date().toISOString();
  return {
    'daemon.status': () => ({
      pid: process.pid,
      version: VERSION,
      started_at: startedAt,
      tmux_socket: tmux.socket,
      state_dir: dirs.state,
      tabs: registry.live().length,
      damaged: damagedFiles(dirs.state),
    }),
    'daemon.stop'() {
      stop();
      return { pid: process.pid };
    },
  };
}

function firstMessage({ sending }: Core): TabServices['firstMessage'] {
  return {
    check: (text) => checkSize(Buffer.byteLength(text)),
    async queue(tab, text, call) {
      const { messages } = await sending.send(
        { selector: { name: tab.id }, content: { as: 'whatever-runs', text } },
        call,
      );
      return messages[0]?.id ?? '';
    },
  };
}

export function wire(core: Core, stop: () => void): Dispatch {
  const nodes = wireNodes(core);
  const handlers = {
    ...daemonHandlers(core, stop),
    ...tabHandlers({ ...core, firstMessage: firstMessage(core) }),
    ...queueHandlers(core),
    ...wireShell(core),
    ...wirePeople(core),
    ...wireTeam(core),
    ...wireOverview(core),
    ...nodes.handlers,
  };
  return dispatchTo(handlers, nodes);
}
