import { pause } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import { foregroundProcesses, signalProcess } from '../../base/system/processes.js';
import type { ConfigFile } from '../../core/config/config.js';
import { HANG_UP_MS } from '../../core/tabs/hang-up.js';
import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { lookAt, type Seen, selectAndLook, tabsOfWorkspace } from '../../core/tabs/select.js';
import type { Snapshot } from '../../core/tabs/snapshot.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import { RETENTION_MS } from '../../protocol/limits.js';
import type { Subshell, subshellMethods } from '../../protocol/methods/subshells.js';
import { LOCAL } from '../../protocol/views.js';
import { isDeathNotice } from '../../terminal/tmux/panes.js';
import type { Execs } from './execs.js';

interface Services {
  registry: TabRegistry;
  config: ConfigFile;
  execs: Execs;
}

const PREVIEW_ROWS = 20;
const ACTIVE_MS = 60_000;

function screenLines({ observation, pane }: Snapshot): string[] {
  const lines = observation.screen.rows.map(({ text }) => (pane.dead && isDeathNotice(text) ? '' : text));
  return lines.slice(0, lines.findLastIndex(Boolean) + 1);
}

function subshellOf({ tab, snapshot }: Seen, { guest }: Pick<Call, 'guest'>): Subshell {
  const view = tab.view();
  const terminated = tab.record.terminatedAt !== undefined && snapshot.pane.dead;
  const active = snapshot.observation.quietMs < ACTIVE_MS;
  return {
    id: tab.id,
    name: tab.name,
    harnessId: view.agent ?? tab.record.harness ?? 'terminal',
    nodeId: view.node,
    status: terminated ? 'terminated' : 'running',
    alive: !snapshot.pane.dead,
    activity: terminated ? 'terminated' : active ? 'active' : 'idle',
    workingDir: view.cwd,
    preview: screenLines(snapshot).slice(-PREVIEW_ROWS),
    exitCode: view.exit_code,
    access: guest ? 'view' : 'owner',
    crossAgent: view.created_by !== null,
    createdBy: view.created_by,
    group: view.group,
    state: view.state,
    hold: view.hold,
    queueDepth: view.queue_depth,
  };
}

/** Hangs up on the pane's programs as a closing terminal would, but leaves the pane, and so the log. */
async function stopPrograms({ tab, snapshot: { pane } }: Seen): Promise<void> {
  const foreground = await foregroundProcesses(pane.pid);
  let groups = [...new Set([pane.pid, ...foreground.map(({ group }) => group)])];
  for (const signal of ['SIGHUP', 'SIGKILL'] as const) {
    for (const group of groups) signalProcess(-group, signal);
    for (const end = Date.now() + HANG_UP_MS; Date.now() < end; await pause(20)) {
      // A look also makes tmux collect a program that has ended.
      const dead = (await tab.observer.look())?.pane.dead ?? true;
      groups = groups.filter((group) => signalProcess(-group, 0));
      if (dead && (groups.length === 0 || signal === 'SIGKILL')) return;
    }
  }
  throw new CsError('failed', `the program in "${tab.name}" did not end, even on SIGKILL; delete the tab`);
}

/** A terminated tab is kept so that its log can be read, but not for ever. */
export function closeLongTerminated(registry: TabRegistry, lifecycle: Lifecycle): void {
  for (const tab of registry.live()) {
    const { terminatedAt = Infinity, exit } = tab.record;
    if (exit && Date.now() - terminatedAt > RETENTION_MS)
      lifecycle.close(tab).catch((error) => report(`closing ${tab.id}`, error));
  }
}

export function subshellHandlers({ registry, config, execs }: Services): Handlers<typeof subshellMethods> {
  return {
    async 'subshells.list'({ name }, call) {
      const seen = await (name ? selectAndLook(registry, call, { name }) : lookAt(tabsOfWorkspace(registry, call)));
      return seen.map((one) => subshellOf(one, call));
    },

    'presets.list': () =>
      Object.entries(config.read().presets).map(([name, preset]) => ({
        id: name,
        name,
        harnessId: preset.harness,
        nodeId: preset.node ?? LOCAL,
        workingDir: preset.working_dir ?? null,
      })),

    async 'tabs.screen'({ name }, call) {
      const [{ tab, snapshot }] = await selectAndLook(registry, call, { name });
      const { x, y } = snapshot.observation.screen.cursor;
      return { lines: screenLines(snapshot), cursor: { x, y }, state: tab.status.state };
    },

    async 'tabs.terminate'({ name }, call) {
      const [seen] = await selectAndLook(registry, call, { name });
      const { tab } = seen;
      if (tab.record.adopted) {
        throw new CsError(
          'failed',
          `"${tab.name}" is an adopted pane, which is the user's; ask them to end it, or delete the tab to let go of it`,
        );
      }
      tab.save({ terminatedAt: tab.record.terminatedAt ?? Date.now() });
      execs.abandon(tab, 'the tab was terminated');
      if (!seen.snapshot.pane.dead) await stopPrograms(seen);
      return null;
    },
  };
}
