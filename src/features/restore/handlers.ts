import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Asker } from '../../core/tabs/select.js';
import { isSelected, splitSelector } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { LostTab, Restored } from '../../protocol/events.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { Selector } from '../../protocol/methods/define.js';
import type { Params } from '../../protocol/methods/index.js';
import type { restoreMethods } from '../../protocol/methods/restore.js';

type Request = Params<'restore.list'>;

const isLost = ({ record }: Tab) => record.gone?.lost === true;

const lostView = (tab: Tab): LostTab => ({
  ...tab.view(),
  state: 'exited',
  agent: tab.record.conversation?.agent ?? null,
  lost_at: new Date(tab.record.gone?.at ?? 0).toISOString(),
});

export function restoreHandlers({
  registry,
  lifecycle,
}: {
  registry: TabRegistry;
  lifecycle: Lifecycle;
}): Handlers<typeof restoreMethods> {
  /** The selected tabs, once it is known which are lost. */
  const selected = ({ selector, all }: Request, { caller, canSee }: Asker) =>
    lifecycle.naming(async () => {
      const workspace = all || caller.everywhere ? undefined : workspaceOf(caller);
      return registry.all().filter(({ record }) => canSee(record.id) && isSelected(record, selector, workspace));
    });

  function checkFound(tabs: Tab[], { selector }: Request): void {
    const isMissing = (part: Selector) => !tabs.some(({ record }) => isSelected(record, part, undefined));
    const { name, group } = splitSelector(selector).find(isMissing) ?? {};
    if (!name && !group) return;
    const wanted = name ? `tab "${name}"` : `tab in group "${group}"`;
    throw new CsError('no-match', `no lost ${wanted}; \`cs restore --list --all\` shows what there is to restore`);
  }

  function hintOfOthers({ canSee }: Asker): string[] {
    const others = registry.all().filter((tab) => isLost(tab) && canSee(tab.id));
    const workspaces = [...new Set(others.map(({ record }) => record.workspace))];
    return workspaces.length > 0 ? [`tabs were lost in ${workspaces.join(', ')}; reopen them with -C or --all`] : [];
  }

  return {
    'restore.list': async (request, call) => ({ tabs: (await selected(request, call)).filter(isLost).map(lostView) }),

    async 'restore.reopen'(request, call) {
      const tabs = (await selected(request, call)).filter((tab) => isLost(tab) || tab.record.requestId === call.id);
      checkFound(tabs, request);
      const restored: Restored = { tabs: [], notes: tabs.length > 0 ? [] : hintOfOthers(call), failed: [] };
      // Each workspace gets a session of its own, unless the caller has only asked for the one it is in.
      const reopener = { requestId: call.id, pane: request.all ? undefined : call.caller.pane, env: request.callerEnv };
      for (const tab of tabs) {
        try {
          const { resumed, notes } = await lifecycle.reopen(tab, reopener);
          restored.tabs.push({ ...tab.view(), resumed });
          restored.notes.push(...notes);
        } catch (error) {
          restored.failed.push({ name: tab.name, reason: toWireError(error).message });
        }
      }
      return restored;
    },

    async 'restore.forget'(request, call) {
      const tabs = (await selected(request, call)).filter(isLost);
      if (!call.resent) checkFound(tabs, request);
      const views = tabs.map(lostView);
      // As for a pane that vanished, an unsent draft is kept for a while.
      for (const tab of tabs) registry.remove(tab, 'vanished');
      return { tabs: views };
    },
  };
}
