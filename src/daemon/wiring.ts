import { damagedFiles } from '../base/store/folder.js';
import { inBackground } from '../base/system/diagnostics.js';
import { checkSize } from '../core/messages/body.js';
import { type TabServices, tabHandlers } from '../core/tabs/handlers.js';
import { tabsOfWorkspace } from '../core/tabs/select.js';
import { dialogHandlers } from '../features/dialogs/handlers.js';
import { Drafts } from '../features/drafts/drafts.js';
import { draftHandlers } from '../features/drafts/handlers.js';
import { PromptHistory } from '../features/drafts/history.js';
import { promptHandlers } from '../features/drafts/prompt-handlers.js';
import { PromptPopups } from '../features/drafts/prompt-popups.js';
import { fileHandlers } from '../features/files/handlers.js';
import { historyHandlers } from '../features/history/handlers.js';
import { logHandlers } from '../features/log/handlers.js';
import { profileHandlers } from '../features/profiles/handlers.js';
import { restoreHandlers } from '../features/restore/handlers.js';
import { Execs } from '../features/shell/execs.js';
import { execHandlers } from '../features/shell/handlers.js';
import { closeLongTerminated, subshellHandlers } from '../features/shell/subshells.js';
import { surveyHandlers } from '../features/surveys/handlers.js';
import { Presenter } from '../features/surveys/presenter.js';
import { Surveys } from '../features/surveys/surveys.js';
import { planLoad, planNew, teamDir } from '../features/teams/plan.js';
import { statusOf } from '../features/teams/status.js';
import { Teams } from '../features/teams/teams.js';
import type { Dispatch, Handlers } from '../protocol/handlers.js';
import type { daemonMethods } from '../protocol/methods/daemon.js';
import type { teamMethods } from '../protocol/methods/team.js';
import { VERSION } from '../protocol/version.js';
import { branchHandlers } from '../work/branches/handlers.js';
import { editingHandlers } from '../work/queue/editing.js';
import { queueHandlers } from '../work/queue/handlers.js';
import { taskHandlers } from '../work/queue/task-handlers.js';
import type { Core } from './core.js';
import { dispatchTo } from './dispatch.js';
import { serveMcpSockets } from './mcp-sockets.js';
import { wireEvents } from './wire-events.js';
import { wireNodes } from './wire-nodes.js';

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

function wireSubshells(core: Core) {
  const services = { ...core, execs: new Execs(core.registry, core.queues, core.dirs) };
  serveMcpSockets(core);
  core.monitor.swept.on(() => closeLongTerminated(core.registry, core.lifecycle));
  return { ...execHandlers(services), ...subshellHandlers(services) };
}

/** Surveys and Rich Prompt are wired together, as a tmux client has room for one popup. */
function wirePopups(core: Core, surveys: Surveys) {
  const { tmux, registry, dirs, stopping } = core;
  const drafts = new Drafts(dirs.state, registry);
  const prompts = new PromptPopups(tmux);
  const popups = new Set<{ client: string }>();
  const isOccupied = (name: string) => Boolean(prompts.on(name)) || [...popups].some(({ client }) => client === name);
  const presenter = new Presenter(tmux, surveys, isOccupied);
  presenter.start(stopping);
  const surveysWaiting = { count: (name: string) => presenter.surveysFor(name).length, onChange: presenter.changed.on };
  return {
    ...surveyHandlers({ registry, surveys, presenter, popups }),
    ...dialogHandlers(core),
    ...draftHandlers(registry, drafts),
    ...promptHandlers({ ...core, drafts, prompts, surveysWaiting, history: new PromptHistory(dirs.state) }),
  };
}

function wireTeams(core: Core): Handlers<typeof teamMethods> {
  const { registry, config } = core;
  const teams = new Teams(core);
  registry.removed.on(({ tab }) => inBackground(`releasing the worktree of ${tab.id}`, core.tabWorktrees.release(tab)));
  return {
    async 'team.new'({ callerEnv, ...team }, call) {
      const plan = await planNew(team, { caller: call.caller, callerEnv, config: config.read() });
      return teams.start(plan, callerEnv, call);
    },
    async 'team.load'({ dir, callerEnv }, call) {
      const plan = await planLoad(dir, { caller: call.caller, callerEnv, config: config.read() });
      return teams.start(plan, callerEnv, call);
    },
    async 'team.status'({ dir, callerEnv }, call) {
      const setting = { caller: call.caller, callerEnv, config: config.read() };
      const dirs = dir
        ? [dir]
        : new Set(
            tabsOfWorkspace(registry, call).flatMap(({ record: { team } }) => (team && !team.host ? team.dir : [])),
          );
      const each = [...dirs].map(async (one) => statusOf(await planLoad(one, setting), registry, core, setting.config));
      return { teams: await Promise.all(each) };
    },
    'team.stop': ({ dir }, call) => teams.stop(teamDir(dir, call.caller)),
    'team.open': (seating, call) => teams.open({ ...seating, dir: teamDir(seating.dir, call.caller) }, call),
    'team.begin': ({ dir }, call) => teams.begin(teamDir(dir, call.caller)),
  };
}
