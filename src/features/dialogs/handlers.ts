import type { Dialogs, OpenDialog } from '../../core/tabs/dialog.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { selectTabs, tabsOfWorkspace, visibleTabs } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { DialogView } from '../../protocol/dialogs.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { dialogMethods } from '../../protocol/methods/dialogs.js';
import type { Params, Result } from '../../protocol/methods/index.js';

const MOST_REMEMBERED = 1000;

function viewOf(tab: Tab, { id, text, options, descriptions, cutOff }: OpenDialog): DialogView {
  const { workspace } = tab.record;
  return { id, tab: tab.name, workspace, text, options, descriptions, cut_off: cutOff, tab_id: tab.id };
}

/** A tab's status lags its screen, so only an idle agent with no new output is skipped. */
const mayShowDialog = ({ status: { agent, state }, observer, log, record }: Tab) =>
  state === 'starting' ||
  (agent !== null && (state !== 'idle' || !record.logged || log.extent().end !== observer.last?.logEnd));

export function dialogHandlers(services: { registry: TabRegistry; dialogs: Dialogs }): Handlers<typeof dialogMethods> {
  const { registry, dialogs } = services;
  /** Answers by request id, for a caller whose link broke before the result came. */
  const answers = new Map<string, Promise<Result<'dialogs.answer'>>>();

  async function answer({ id, number }: Params<'dialogs.answer'>, call: Call): Promise<Result<'dialogs.answer'>> {
    const tab = visibleTabs(registry, call).find((candidate) => dialogs.isIn(candidate, id));
    const showing = tab && (await dialogs.read(tab));
    if (!tab || showing?.id !== id) {
      const outcome = call.resent ? 'but this answer was cut short, and may have closed it' : 'so no key was pressed';
      throw new CsError('failed', `no dialog "${id}" is open, ${outcome}; \`cs dialog list\` shows those that are`);
    }
    const { options } = showing;
    if (options.length > 0 && options[number - 1] === undefined) {
      const choices = options.map((label, at) => `${at + 1} (${label})`).join(', ');
      throw new CsError(
        'failed',
        `dialog ${id} has no option ${number}, so no key was pressed; choose from ${choices}`,
      );
    }
    return { id, tab: tab.name, number, label: await dialogs.choose(tab, id, number - 1, call.signal) };
  }

  return {
    async 'dialogs.list'({ selector, all }, call) {
      const inReach = all ? visibleTabs : tabsOfWorkspace;
      const tabs = selector.name || selector.group ? selectTabs(registry, call, selector) : inReach(registry, call);
      const read = async (tab: Tab) => {
        const showing = await dialogs.read(tab);
        return showing ? viewOf(tab, showing) : [];
      };
      return { dialogs: (await Promise.all(tabs.filter(mayShowDialog).map(read))).flat() };
    },

    'dialogs.answer'(request, call) {
      // A failed answer is safe to try again: its dialog is either gone or unchanged.
      const again = () => answer(request, call);
      const result = answers.get(call.id)?.catch(again) ?? again();
      if (answers.size >= MOST_REMEMBERED) answers.clear();
      answers.set(call.id, result);
      return result;
    },
  };
}
