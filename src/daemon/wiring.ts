import { damagedFiles } from '../base/store/folder.js';
import { checkSize } from '../core/messages/body.js';
import { type TabServices, tabHandlers } from '../core/tabs/handlers.js';
import { fileHandlers } from '../features/files/handlers.js';
import { historyHandlers } from '../features/history/handlers.js';
import { logHandlers } from '../features/log/handlers.js';
import { profileHandlers } from '../features/profiles/handlers.js';
import { restoreHandlers } from '../features/restore/handlers.js';
import { Surveys } from '../features/surveys/surveys.js';
import type { Dispatch, Handlers } from '../protocol/handlers.js';
import type { daemonMethods } from '../protocol/methods/daemon.js';
import { VERSION } from '../protocol/version.js';
import { branchHandlers } from '../work/branches/handlers.js';
import { editingHandlers } from '../work/queue/editing.js';
import { queueHandlers } from '../work/queue/handlers.js';
import { taskHandlers } from '../work/queue/task-handlers.js';
import type { Core } from './core.js';
import { dispatchTo } from './dispatch.js';
import { wireEvents } from './wire-events.js';
import { wireNodes } from './wire-nodes.js';
import { wirePopups } from './wire-popups.js';
import { wireSubshells } from './wire-subshells.js';
import { wireTeams } from './wire-teams.js';

interface Process {
  stop(): void;
  fault(): string | undefined;
}

function daemonHandlers(core: Core, { stop, fault }: Process): Handlers<typeof daemonMethods> {
  const { tmux, dirs, registry, config } = core;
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
      fault: fault(),
      profile_faults: config.readOrLastGood().profiles.flatMap((profile) => profile.fault ?? []),
    }),
    'daemon.stop'() {
      stop();
      return { pid: process.pid };
    },
  };
}

function firstMessage({ enqueuer }: Core): TabServices['firstMessage'] {
  return {
    check: (text) => checkSize(Buffer.byteLength(text)),
    async queue(tab, text, call) {
      const { messages } = await enqueuer.send(
        { selector: { name: tab.id }, content: { as: 'whatever-runs', text } },
        call,
      );
      return messages[0]?.id ?? '';
    },
  };
}

export function wire(core: Core, own: Process): Dispatch {
  const surveys = new Surveys(core.dirs.state, core.registry, core.stopping);
  const nodes = wireNodes(core, surveys);
  const handlers = {
    ...daemonHandlers(core, own),
    ...tabHandlers({ ...core, firstMessage: firstMessage(core) }),
    ...queueHandlers(core),
    ...editingHandlers(core),
    ...taskHandlers(core),
    ...historyHandlers(core),
    ...logHandlers(core.registry),
    ...fileHandlers,
    ...restoreHandlers(core),
    ...branchHandlers(core),
    ...profileHandlers(core),
    ...wireSubshells(core),
    ...wirePopups(core, surveys),
    ...wireTeams(core),
    ...wireEvents(core, surveys),
    ...nodes.handlers,
  };
  return dispatchTo(handlers, nodes);
}
