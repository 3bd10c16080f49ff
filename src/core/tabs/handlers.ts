import { basename } from 'node:path';
import { CsError, isCsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { tabMethods } from '../../protocol/methods/tabs.js';
import { oneLine } from '../../protocol/text.js';
import { checkKeys, pressKeys } from '../../terminal/tmux/input.js';
import { capture } from '../../terminal/tmux/panes.js';
import { focusPane } from '../../terminal/tmux/windows.js';
import type { Adoption } from './adoption.js';
import { earlyEndOf } from './early-end.js';
import type { Lifecycle } from './lifecycle.js';
import type { SystemServices } from './observer.js';
import { planTab, type TabPlan } from './plan.js';
import type { TabRegistry } from './registry.js';
import { withLoginOf } from './reopening.js';
import {
  callerTab,
  lookAt,
  noMatch,
  selectAndLook,
  selectTab,
  selectTabs,
  tabsOfWorkspace,
  visibleTabs,
} from './select.js';
import type { Tab } from './tab.js';
import { workspaceOf } from './workspace.js';

export interface TabServices extends SystemServices {
  registry: TabRegistry;
  lifecycle: Lifecycle;
  adoption: Adoption;
  tabWorktrees: {
    open(plan: TabPlan, call: Call, options: { placeIsNamed: boolean }): Promise<{ tab: Tab; warning?: string }>;
    /** Closes any tabs, and returns a note for each worktree that was kept. */
    close(tabs: Tab[], kill?: boolean): Promise<string[]>;
  };
  /** The queue's part in `--prompt`: `check` throws for a text that `queue` would refuse. */
  firstMessage: { check(text: string): void; queue(tab: Tab, text: string, call: Call): Promise<string> };
}

const views = (tabs: Tab[]) => ({ tabs: tabs.map((tab) => tab.view()) });

const freshViews = async (tabs: Tab[]) => views((await lookAt(tabs)).map(({ tab }) => tab));

export function tabHandlers(services: TabServices): Handlers<typeof tabMethods> {
  const { registry, lifecycle, adoption, tmux, config, firstMessage } = services;
  const workspacesBeside = (workspace: string, call: Call) =>
    [...new Set(visibleTabs(registry, call).map(({ record }) => record.workspace))].filter((one) => one !== workspace);

  return {
    async 'tabs.new'(request, call) {
      const creator = request.byAgent ? callerTab(registry, call) : undefined;
      // Some agents give their MCP servers almost no environment, and the new tab would lack the user's keys.
      const callerEnv = creator && !creator.record.adopted ? creator.record.env : request.callerEnv;
      const plan = planTab({ ...request, callerEnv }, call.caller, config.read());
      if (plan.prompt) firstMessage.check(plan.prompt);
      if (request.byAgent) plan.createdBy = creator?.name ?? 'mcp';
      const { tab, warning } = request.worktree
        ? await services.tabWorktrees.open(plan, call, { placeIsNamed: request.path !== undefined })
        : { tab: await lifecycle.open(plan, call) };
      try {
        const promptId = plan.prompt ? await firstMessage.queue(tab, plan.prompt, call) : null;
        if (request.focus) await focusPane(tmux, tab.ref);
        const ended = request.watchesStart ? await earlyEndOf(tab) : undefined;
        return {
          ended,
          tab: tab.view(),
          promptId,
          notes: [...tmux.takeConfNotes(), ...(warning ? [`warning: ${warning}`] : [])],
        };
      } catch (error) {
        await lifecycle.close(tab);
        throw error;
      }
    },

    'tabs.adopt': async (request, call) => freshViews(await adoption.adopt(request, call)),

    async 'tabs.list'({ all, around }, call) {
      if (!call.guest) config.read();
      const candidates = around && !call.guest ? await adoption.candidates() : [];
      const tabs = all ? visibleTabs(registry, call) : tabsOfWorkspace(registry, call);
      const snapshots = await Promise.all(tabs.map(({ observer }) => observer.unchanged()));
      await lookAt(tabs.filter((_, index) => !snapshots[index]));
      const live = tabs.filter((tab) => tab.live);
      // Reconciles now, or missing tabs would not be marked as lost until the next sweep.
      if (live.length < tabs.length) await lifecycle.naming(async () => {});
      const workspace = all || call.caller.everywhere ? undefined : workspaceOf(call.caller);
      const isLost = ({ id, record }: Tab) =>
        record.gone?.lost && call.canSee(id) && (workspace ?? record.workspace) === record.workspace;
      const lost = registry.all().filter(isLost).length;
      if (!around) return { ...views(live), lost };
      const panes = candidates.map(({ pane: { pane, cwd }, agent }) => ({ pane, agent, cwd }));
      return { ...views(live), lost, panes, elsewhere: workspace ? workspacesBeside(workspace, call) : [] };
    },

    'tabs.get': async ({ name }, call) => (await selectAndLook(registry, call, { name }))[0].tab.view(),

    async 'tabs.restart'({ selector, resume, keepQueue, callerEnv }, call) {
      const tabs = (await selectAndLook(registry, call, selector)).map(({ tab }) => tab);
      const adopted = tabs.find((tab) => tab.record.adopted);
      if (adopted) {
        throw new CsError(
          'failed',
          `"${adopted.name}" is an adopted pane, which cs did not start; restart its program there yourself`,
        );
      }
      if (callerEnv && !call.guest) for (const tab of tabs) tab.note({ env: withLoginOf(callerEnv, tab.record) });
      await Promise.all(tabs.map((tab) => lifecycle.restart(tab, call.id, { resume, keepQueue })));
      return views(tabs);
    },

    async 'tabs.close'({ selector, kill }, call) {
      try {
        const tabs = selectTabs(registry, call, selector);
        const notes = await services.tabWorktrees.close(tabs, kill);
        return { ...views(tabs), notes };
      } catch (error) {
        if (call.resent && isCsError(error, 'no-match')) return views([]);
        throw error;
      }
    },

    async 'tabs.keys'({ selector, keys }, call) {
      checkKeys(keys);
      const tabs = (await selectAndLook(registry, call, selector)).map(({ tab }) => tab);
      for (const tab of tabs) tab.scriptedKeysAt = tab.clock.wall();
      const pressed = await Promise.all(tabs.map((tab) => pressKeys(tmux, tab.ref, keys, call.id)));
      const deaf = tabs.filter((_, index) => !pressed[index]).map((tab) => `"${tab.name}"`);
      if (deaf.length > 0)
        throw new CsError('failed', `${deaf.join(', ')} has exited or has its input off; restart it, or turn input on`);
      return views(tabs);
    },

    async 'tabs.scrollback'({ name, lines, ansi }, call) {
      const captured = await capture(tmux, selectTab(registry, call, name).ref, [
        '-J',
        '-S',
        '-',
        ...(ansi ? ['-e'] : []),
      ]);
      if (!captured) throw noMatch(`the pane of "${name}" is gone`);
      const all = captured.text.trimEnd().split('\n');
      const kept = all.slice(-(lines ?? all.length)).map((line) => line.trimEnd());
      return { text: kept.join('\n'), alternateScreen: captured.pane.alternateScreen };
    },

    async 'tabs.locate'({ name }, call) {
      const [seen] = name
        ? await selectAndLook(registry, call, { name })
        : await lookAt(tabsOfWorkspace(registry, call));
      const others = workspacesBeside(seen?.tab.record.workspace ?? '', call);
      const further = others.length > 0 ? `, or name another with -C: ${others.join(', ')}` : '';
      if (!seen) throw noMatch(`this workspace has no tabs; open one with \`cs terminal new\`${further}`);
      const { pane, workspace } = seen.tab.record;
      const label = further ? `"${seen.tab.name}" in ${oneLine(basename(workspace) || workspace)}` : undefined;
      return { pane, tmux: tmux.program.path, socket: tmux.socket, label };
    },
  };
}
