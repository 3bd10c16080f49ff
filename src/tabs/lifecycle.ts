import { basename } from 'node:path';
import type { Call } from '../protocol/handlers.js';
import { randomId } from '../protocol/text.js';
import { pause, Turnstile } from '../system/async.js';
import { inBackground } from '../system/diagnostics.js';
import { foregroundProcesses, signalProcess } from '../system/processes.js';
import { type BriefPane, capture, listPanesBriefly, serverOf } from '../tmux/panes.js';
import {
  killPane,
  openPipe,
  openWindow,
  releasePane,
  respawnPane,
  sessionNames,
  type WindowPlan,
} from '../tmux/windows.js';
import { installBinDir, type Launch, writeLaunchScript } from './launch-script.js';
import type { Surroundings } from './observer.js';
import { checkAgentsShare, nameInUse, type TabPlan, unusedName } from './plan.js';
import type { TabRegistry } from './registry.js';
import type { Tab } from './tab.js';
import { checkAllowed, existingDirectory } from './workspace.js';

/** How long a program gets to act on the hang-up before it is killed. */
const HANG_UP_MS = 3000;

export const newTabId = (): string => `t${randomId(9)}`;

/** Opens, restarts and closes tabs. */
export class Lifecycle {
  private readonly turnstile = new Turnstile();
  private readonly binDir: string;

  constructor(
    private readonly registry: TabRegistry,
    private readonly surroundings: Surroundings,
    stateDir: string,
  ) {
    this.binDir = installBinDir(stateDir);
  }

  /** One at a time, so that two callers cannot take one name or each make a session. `panes` is every pane there is. */
  naming<T>(task: (panes: BriefPane[]) => Promise<T>): Promise<T> {
    return this.turnstile.run('names', async () => task(await this.reconcile()));
  }

  /** Brings the records in line with the panes that exist, and returns those. */
  async reconcile(): Promise<BriefPane[]> {
    const tabs = this.registry.all();
    const panes = await listPanesBriefly(this.surroundings.tmux);
    const byTab = new Map(panes.map((pane) => [pane.tabId, pane]));
    for (const tab of tabs) {
      const pane = byTab.get(tab.id);
      // A daemon that died while opening the tab never learnt its pane.
      if (pane && (tab.record.gone || tab.record.pane !== pane.pane))
        tab.note({ pane: pane.pane, server: serverOf(pane), gone: undefined });
      if (!pane && !tab.record.pane) this.registry.remove(tab, 'vanished');
      else if (!pane && tab.live) tab.note({ gone: { at: Date.now(), lost: false } });
    }
    return panes;
  }

  namesIn(workspace: string): string[] {
    return this.registry.live().flatMap((tab) => (tab.record.workspace === workspace ? tab.name : []));
  }

  open(plan: TabPlan, call: Pick<Call, 'id' | 'caller'>): Promise<Tab> {
    return this.naming(async (panes) => {
      const already = this.registry.live().find((tab) => tab.record.requestId === call.id);
      if (already) return already;
      const { renameIfTaken, prompt: _, ...fields } = plan;
      const name = unusedName(plan.name, this.namesIn(plan.workspace));
      if (name !== plan.name && !renameIfTaken) throw nameInUse(plan.name);
      if (plan.createdBy) checkAgentsShare(this.registry.live());

      const now = Date.now();
      const origin = { id: newTabId(), name, adopted: false, createdAt: now, requestId: call.id };
      const place = { pane: '', server: '', launchedAt: now, logged: true, logStart: 0 };
      return this.registry.add({ ...fields, ...origin, ...place }, (tab) =>
        this.openPane(tab, panes, call.caller.pane),
      );
    });
  }

  async restart(tab: Tab, requestId: string, _resume = false): Promise<void> {
    if (tab.record.requestId === requestId) return;
    const { tmux } = this.surroundings;
    const launch = this.prepare(tab);
    this.registry.restarting.emit(tab);
    await tab.observer.undisturbed(async () => {
      const logStart = tab.log.extent().end;
      await this.endingProcesses(tab, () => respawnPane(tmux, tab.ref, launch.argv));
      await this.openSink(tab);
      this.launched(tab, launch, { requestId, logStart });
    });
  }

  /** An adopted pane is the user's, and is only let go of unless `kill` is set. */
  async close(tab: Tab, kill = false): Promise<void> {
    const { tmux } = this.surroundings;
    if (tab.record.adopted && !kill) await releasePane(tmux, tab.ref, tab.record.logged);
    else await this.endingProcesses(tab, () => killPane(tmux, tab.ref));
    this.registry.remove(tab, 'closed');
  }

  /** Starts the log, or takes it up again at its last offset. */
  openSink(tab: Tab): Promise<boolean> {
    return openPipe(this.surroundings.tmux, tab.ref, this.sinkOf(tab));
  }

  private sinkOf(tab: Tab): string[] {
    return tab.log.sinkArgv(this.surroundings.config.readOrLastGood().log_keep_mib);
  }

  private prepare(tab: Tab): Launch {
    const config = this.surroundings.config.read();
    checkAllowed(existingDirectory(tab.record.cwd, '/'), config.allow_dirs);
    return writeLaunchScript(tab, { config, binDir: this.binDir, tmuxSocket: this.surroundings.tmux.socket });
  }

  private launched(tab: Tab, { hookedShell }: Launch, changes: Partial<Tab['record']>): void {
    tab.note({
      launchedAt: Date.now(),
      hookedShell,
      agent: undefined,
      exit: undefined,
      terminatedAt: undefined,
      gone: undefined,
      ...changes,
    });
    tab.observer.forget();
    tab.setStatus({ state: 'starting', agent: null });
  }

  private async openPane(tab: Tab, panes: BriefPane[], callerPane?: string): Promise<void> {
    const launch = this.prepare(tab);
    const logStart = tab.log.extent().end;
    const session = await this.sessionFor(tab.record.workspace, panes, callerPane);
    const plan = {
      tabId: tab.id,
      name: tab.name,
      cwd: tab.record.cwd,
      session,
      argv: launch.argv,
      sink: this.sinkOf(tab),
    };
    const pane = await openWindow(this.surroundings.tmux, plan);
    this.launched(tab, launch, { pane: pane.pane, server: serverOf(pane), logStart });
  }

  private async sessionFor(workspace: string, panes: BriefPane[], callerPane?: string): Promise<WindowPlan['session']> {
    const beside =
      panes.find(({ pane }) => pane === callerPane) ??
      panes.find(({ tabId }) => this.registry.get(tabId)?.record.workspace === workspace);
    if (beside) return { id: beside.session };
    const taken = panes.length > 0 ? await sessionNames(this.surroundings.tmux) : [];
    return { newName: unusedName(`cs-${basename(workspace).replace(/[^\w-]+/g, '_')}`, taken) };
  }

  /** tmux only hangs up on a pane's programs, and one that ignores that would live on unseen. */
  private async endingProcesses(tab: Tab, hangUp: () => Promise<unknown>): Promise<void> {
    const pane = (await capture(this.surroundings.tmux, tab.ref))?.pane;
    const groups =
      pane && !pane.dead ? [pane.pid, ...(await foregroundProcesses(pane.pid)).map(({ group }) => group)] : [];
    await hangUp();
    inBackground('ending a program', killSurvivors([...new Set(groups)]));
  }
}

async function killSurvivors(groups: number[]): Promise<void> {
  let left = groups;
  // Checked often, so that a number which has been freed is never signalled.
  for (
    const end = Date.now() + HANG_UP_MS;
    left.length > 0 && Date.now() < end;
    left = left.filter((group) => signalProcess(-group, 0))
  ) {
    await pause(50);
  }
  for (const group of left) signalProcess(-group, 'SIGKILL');
}
