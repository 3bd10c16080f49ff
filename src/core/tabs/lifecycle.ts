import { basename } from 'node:path';
import { workingTreeOf } from '../../base/git/layout.js';
import { KeyedMutex } from '../../base/system/async.js';
import { isDirectory } from '../../base/system/files.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import { randomId } from '../../protocol/text.js';
import { type BriefPane, listPanesBriefly, runningServer, serverOf } from '../../terminal/tmux/panes.js';
import {
  killPane,
  openPipe,
  openWindow,
  releasePane,
  respawnPane,
  sessionNames,
  type WindowPlan,
} from '../../terminal/tmux/windows.js';
import { type ConversationSource, storedSource } from './conversation-source.js';
import { Conversations, type OfCutShort } from './conversations.js';
import { endingProcesses } from './hang-up.js';
import { installBinDir, type Launch, launchDirOf, writeLaunchScript } from './launch-script.js';
import type { SystemServices } from './observer.js';
import { checkAgentsShare, nameInUse, type TabPlan, unusedName } from './plan.js';
import type { Conversation, TabRecord } from './record.js';
import type { TabRegistry } from './registry.js';
import { environmentAfterLoss, reopening } from './reopening.js';
import { beginning, beginningIn, type Opening, resuming } from './resumption.js';
import type { Tab } from './tab.js';
import { checkAllowed, existingDirectory } from './workspace.js';

export const newTabId = (): string => `t${randomId(9)}`;

interface Reopener {
  requestId: string;
  /** The caller's pane, in whose session the tab opens. */
  pane?: string;
  env?: Record<string, string>;
}

export interface Restart {
  resume?: boolean | 'if possible';
  keepQueue?: boolean;
}

interface Reopened {
  resumed: boolean;
  /** Tells the person what could not be restored. */
  notes: string[];
}

export class Lifecycle {
  readonly conversations: Conversations;
  private readonly mutex = new KeyedMutex();
  private readonly binDir: string;

  constructor(
    private readonly registry: TabRegistry,
    private readonly system: SystemServices,
    stateDir: string,
    ofCutShort: OfCutShort,
  ) {
    this.binDir = installBinDir(stateDir);
    this.conversations = new Conversations(registry, system.tmux, ofCutShort);
  }

  /** Runs tasks one at a time, so that two callers cannot take one name or each make a session. `panes` is every pane. */
  naming<T>(task: (panes: BriefPane[]) => Promise<T>): Promise<T> {
    return this.mutex.run('names', async () => task(await this.reconcile()));
  }

  /** Brings the records in line with the panes that exist, and returns those. */
  async reconcile(): Promise<BriefPane[]> {
    const tabs = this.registry.all();
    const panes = await listPanesBriefly(this.system.tmux);
    const byTab = new Map(panes.map((pane) => [pane.tabId, pane]));
    for (const tab of tabs) {
      const pane = byTab.get(tab.id);
      // A daemon that died while opening the tab never learnt its pane.
      if (pane && (tab.record.gone || tab.record.pane !== pane.pane))
        tab.note({ pane: pane.pane, server: serverOf(pane), gone: undefined });
      if (!pane && !tab.record.pane) this.registry.remove(tab, 'vanished');
      else if (!pane && tab.live) tab.note({ gone: { at: this.system.clock.wall(), lost: false } });
    }
    const undecided = tabs.filter(({ record }) => record.gone && !record.gone.lost);
    if (undecided.length === 0) return panes;
    const server = panes[0] ? serverOf(panes[0]) : await runningServer(this.system.tmux);
    for (const tab of undecided) {
      const { gone } = tab.record;
      if (gone && tab.record.server !== server) tab.note({ gone: { ...gone, lost: true } });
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

      const now = this.system.clock.wall();
      const origin = { id: newTabId(), name, adopted: false, createdAt: now, requestId: call.id };
      const place = { pane: '', server: '', launchedAt: now, logged: true, logStart: 0 };
      return this.registry.add({ ...fields, ...origin, ...place }, (tab) =>
        this.openPane(tab, beginning(tab.record, this.system.config.read().profiles), panes, call.caller.pane),
      );
    });
  }

  restart(tab: Tab, requestId: string, { resume, keepQueue }: Restart = {}): Promise<void> {
    return this.mutex.run(tab.id, async () => {
      if (tab.record.requestId === requestId) return;
      const { visit } = tab.record;
      if (visit && !isDirectory(visit.cwd)) tab.note({ visit: undefined });
      if (resume) await this.conversations.read(tab);
      const { profiles } = this.system.config.read();
      if (resume) await this.conversations.recall(tab, this.sourceOf(tab));
      const opening = resume ? resuming(tab, profiles, this.recordsBeside(tab)) : beginning(tab.record, profiles);
      if (opening.obstacle && resume !== 'if possible')
        throw new CsError(
          'failed',
          `"${tab.name}" cannot be resumed: ${opening.obstacle}; restart it without --resume`,
        );
      await this.respawn(tab, { ...opening, cwd: tab.record.visit?.cwd }, { requestId }, keepQueue);
    });
  }

  /** Restarts the tab's agent in a task's worktree (`visit`), or else in the tab's own directory. Keeps the queue, and returns whether `earlier` was resumed. */
  relocate(tab: Tab, visit: TabRecord['visit'], earlier?: Conversation): Promise<boolean> {
    return this.mutex.run(tab.id, async () => {
      const { profiles } = this.system.config.readOrLastGood();
      const before = tab.record;
      const cwd = visit?.cwd ?? (isDirectory(before.cwd) ? before.cwd : workingTreeOf(before.workspace));
      const record = { ...before, visit, conversation: earlier };
      const resumed = earlier && resuming({ record, dir: tab.dir }, profiles, this.recordsBeside(tab));
      const opening = resumed?.resumed ? { ...resumed, cwd } : beginningIn(cwd, { ...before, visit }, profiles);
      if (!tab.live) {
        tab.save({ visit, conversation: opening.conversation, lastCwd: cwd });
        tab.setStatus({ cwd });
        return opening.resumed;
      }
      // A visit is stored before its agent starts, and forgotten only after it has ended.
      if (visit) tab.save({ visit });
      await this.respawn(tab, opening, { visit }, true);
      return opening.resumed;
    });
  }

  /** Gives a tab that was lost with its server a new pane. One that has a pane again is left alone. */
  reopen(tab: Tab, { requestId, pane, env }: Reopener): Promise<Reopened> {
    return this.naming(async (panes) => {
      if (!tab.record.gone?.lost || tab.closed.aborted) return { resumed: false, notes: [] };
      if (tab.record.visit && !isDirectory(tab.record.visit.cwd)) tab.note({ visit: undefined });
      const before = tab.record;
      const name = unusedName(tab.name, this.namesIn(before.workspace));
      tab.save({ name, requestId, adopted: false, logged: true, env: environmentAfterLoss(before, env) });
      try {
        const config = this.system.config.read();
        await this.conversations.recall(tab, this.sourceOf(tab));
        const opening = reopening(tab, config, this.recordsBeside(tab));
        await this.release(tab, opening);
        await this.openPane(tab, opening, panes, pane);
        const notes = [
          ...this.system.tmux.takeConfNotes(),
          name !== before.name && `"${before.name}" is now "${name}", as a newer tab has its name`,
          opening.obstacle && `"${name}" has begun a new conversation: ${opening.obstacle}`,
          opening.endsWith !== undefined && `"${name}" had exited, and was not run again`,
        ];
        return { resumed: opening.resumed, notes: notes.filter((note) => typeof note === 'string') };
      } catch (error) {
        tab.note(before);
        throw error;
      }
    });
  }

  /** An adopted pane is the user's, so it is released, not killed, unless `kill` is set. */
  async close(tab: Tab, kill = false): Promise<void> {
    const { tmux } = this.system;
    if (tab.record.adopted && !kill) await releasePane(tmux, tab.ref, tab.record.logged);
    else await endingProcesses(tmux, tab, () => killPane(tmux, tab.ref));
    this.registry.remove(tab, 'closed');
  }

  /** Starts the log, or takes it up again at its last offset. */
  openSink(tab: Tab): Promise<boolean> {
    return openPipe(this.system.tmux, tab.ref, this.sinkOf(tab));
  }

  private async respawn(tab: Tab, opening: Opening, changes: Partial<TabRecord>, keepQueue = false): Promise<void> {
    const { tmux } = this.system;
    // An agent may write to its conversation, or hold a lock on it, for as long as it takes to end.
    const afterGroup = opening.resumed ? tab.observer.last?.agent?.process.group : undefined;
    const launch = this.prepare({ record: { ...tab.record, ...changes }, dir: tab.dir }, opening, afterGroup);
    await this.release(tab, opening);
    if (!keepQueue) this.registry.startingOver.emit(tab);
    this.registry.restarting.emit(tab);
    await tab.observer.undisturbed(async () => {
      const logStart = tab.log.extent().end;
      await endingProcesses(tmux, tab, () => respawnPane(tmux, tab.ref, launchDirOf(tab, opening), launch.argv));
      await this.openSink(tab);
      this.launched(tab, launch, { ...changes, logStart });
    });
  }

  private sinkOf(tab: Tab): string[] {
    return tab.log.sinkArgv(this.system.config.readOrLastGood().log_keep_mib);
  }

  private recordsBeside(tab: Tab): TabRecord[] {
    return this.registry.all().flatMap((other) => (other === tab ? [] : other.record));
  }

  private sourceOf({ record }: Tab): ConversationSource | undefined {
    return storedSource(record, this.system.config.readOrLastGood().profiles);
  }

  private async release(tab: Tab, { conversation, resumed }: Opening): Promise<void> {
    const source = this.sourceOf(tab);
    if (resumed && conversation?.id) await source?.driver.release?.(source.agent, conversation.id);
  }

  private prepare(tab: Pick<Tab, 'record' | 'dir'>, opening: Opening, afterGroup?: number): Launch {
    const config = this.system.config.read();
    const cwd = existingDirectory(launchDirOf(tab, opening), '/');
    // A visit is to a worktree of the tab's own project, which is allowed if the tab is.
    if (tab.record.visit) checkAllowed(tab.record.cwd, config.allow_dirs);
    else for (const dir of [cwd, opening.byHand?.cwd ?? cwd]) checkAllowed(dir, config.allow_dirs);
    const settings = { config, binDir: this.binDir, tmuxSocket: this.system.tmux.socket };
    return writeLaunchScript(tab, opening, settings, afterGroup);
  }

  private launched(tab: Tab, { hookedShell, retriesStart, opening }: Launch, changes: Partial<TabRecord>): void {
    const ended = opening.endsWith !== undefined;
    const { terminatedAt, restart } = tab.record;
    tab.note({
      launchedAt: this.system.clock.wall(),
      hookedShell,
      retriesStart,
      agent: undefined,
      conversation: opening.conversation,
      lastCwd: opening.cwd,
      exit: undefined,
      terminatedAt: ended ? terminatedAt : undefined,
      gone: undefined,
      restart: restart?.gaveUp && !ended ? { ...restart, deaths: 0, gaveUp: undefined } : restart,
      ...changes,
    });
    tab.observer.forget();
    // The next look may be half a second away, and until then the old directory would seem to be in use.
    tab.setStatus({ state: 'starting', agent: null, cwd: launchDirOf(tab, opening) });
  }

  private async openPane(tab: Tab, opening: Opening, panes: BriefPane[], callerPane?: string): Promise<void> {
    const launch = this.prepare(tab, opening);
    const logStart = tab.log.extent().end;
    const session = await this.sessionFor(tab.record.workspace, panes, callerPane);
    const plan = {
      tabId: tab.id,
      name: tab.name,
      cwd: launchDirOf(tab, opening),
      session,
      argv: launch.argv,
      sink: this.sinkOf(tab),
    };
    const place = await openWindow(this.system.tmux, plan);
    this.launched(tab, launch, { ...place, logStart });
  }

  private async sessionFor(workspace: string, panes: BriefPane[], callerPane?: string): Promise<WindowPlan['session']> {
    const beside =
      panes.find(({ pane }) => pane === callerPane) ??
      panes.find(({ tabId }) => this.registry.get(tabId)?.record.workspace === workspace);
    if (beside) return { id: beside.session };
    const taken = panes.length > 0 ? await sessionNames(this.system.tmux) : [];
    return { newName: unusedName(`cs-${basename(workspace).replace(/[^\w-]+/g, '_')}`, taken) };
  }
}
