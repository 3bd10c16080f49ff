import { identify } from '../../agents/identify.js';
import { unprofiledAmong } from '../../agents/unprofiled.js';
import { foregroundProcesses, processesAmong } from '../../base/system/processes.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Params } from '../../protocol/methods/index.js';
import { type BriefPane, findPane, listPanesBriefly, type Pane, serverOf } from '../../terminal/tmux/panes.js';
import { claimPane } from '../../terminal/tmux/windows.js';
import { type Lifecycle, newTabId } from './lifecycle.js';
import type { SystemServices } from './observer.js';
import { DEFAULT_GROUP, nameInUse, unusedName } from './plan.js';
import type { TabRegistry } from './registry.js';
import type { Tab } from './tab.js';
import { workspaceOf, workspaceOfDirectory } from './workspace.js';

type Request = Params<'tabs.adopt'>;
type Origin = Pick<Call, 'id' | 'caller'>;

/** Makes tabs of panes that are already running, without disturbing them. */
export class Adoption {
  constructor(
    private readonly registry: TabRegistry,
    private readonly lifecycle: Lifecycle,
    private readonly system: SystemServices,
  ) {}

  adopt(request: Request, call: Origin): Promise<Tab[]> {
    return this.lifecycle.naming(async () => {
      const tabs: Tab[] = [];
      for (const pane of await this.panesFor(request, call)) tabs.push(await this.adoptPane(pane, request, call));
      return tabs;
    });
  }

  /** The panes that run an agent and are no tabs. */
  async candidates(): Promise<{ pane: Pane; agent: string }[]> {
    const { tmux } = this.system;
    if (await this.hasOnlyTabs()) return [];
    // A window that is linked into two sessions is listed twice.
    const panes = new Map((await listPanesBriefly(tmux)).map((pane) => [pane.pane, pane]));
    const free = [...panes.values()].filter((pane) => !pane.dead && !this.registry.get(pane.tabId));
    const found = free.map(async (brief) => {
      const agent = await this.agentIn(brief);
      const pane = agent && (await findPane(tmux, brief.pane));
      return agent && pane ? [{ pane, agent }] : [];
    });
    return (await Promise.all(found)).flat();
  }

  /** Whether the server's processes show that no agent runs outside a tab, which saves asking tmux. */
  private async hasOnlyTabs(): Promise<boolean> {
    const panes = this.registry.live().flatMap(({ observer }) => observer.last?.pane ?? []);
    const [server] = await processesAmong(panes.slice(-1).map((pane) => Number(pane.server)));
    if (!server) return false;
    const others = await processesAmong(server.children.filter((pid) => !panes.some((pane) => pane.pid === pid)));
    const inTerminals = others.filter(({ terminalGroup }) => terminalGroup > 0);
    return !(await Promise.all(inTerminals.map((one) => this.agentIn(one)))).some(Boolean);
  }

  private async agentIn({ pid }: Pick<BriefPane, 'pid'>): Promise<string | undefined> {
    const foreground = await foregroundProcesses(pid);
    return identify(foreground, this.system.config.read().profiles)?.profile.name ?? unprofiledAmong(foreground);
  }

  private async panesFor(request: Request, { caller }: Origin): Promise<Pane[]> {
    const { tmux } = this.system;
    if (request.all) return (await this.candidates()).map(({ pane }) => pane);
    const target = request.pane || caller.pane;
    if (!target)
      throw new CsError('usage', 'this is not a pane of the tmux server; name one, such as %3, or pass --all');
    const pane = await findPane(tmux, target);
    if (!pane) throw new CsError('failed', `tmux has no pane "${target}"; \`tmux list-panes -a\` shows their ids`);
    if (pane.dead) throw new CsError('failed', `the program in pane ${pane.pane} has exited; adopt a running one`);
    return [pane];
  }

  private async adoptPane(pane: Pane, request: Request, { id, caller }: Origin): Promise<Tab> {
    const known = this.registry.get(pane.tabId);
    const workspace =
      known?.record.workspace ??
      (caller.workspace ? workspaceOf(caller) : workspaceOfDirectory(pane.cwd || caller.cwd));
    const taken = this.lifecycle.namesIn(workspace).filter((name) => name !== known?.name);
    if (request.name && taken.includes(request.name)) throw nameInUse(request.name);
    if (known) {
      known.save({ name: request.name ?? known.name, group: request.group ?? known.record.group });
      return known;
    }

    const name = request.name ?? unusedName((await this.agentIn(pane)) ?? (pane.command || 'pane'), taken);
    const now = this.system.clock.wall();
    const identity = { id: newTabId(), name, group: request.group ?? DEFAULT_GROUP, workspace, cwd: pane.cwd, env: {} };
    const place = { pane: pane.pane, server: serverOf(pane), launchedAt: now, logged: false, logStart: 0 };
    return this.registry.add({ ...identity, ...place, adopted: true, createdAt: now, requestId: id }, async (tab) => {
      await claimPane(this.system.tmux, tab.ref);
      tab.note({ logged: await this.lifecycle.openSink(tab) });
    });
  }
}
