import { pause } from '../../base/system/async.js';
import { report } from '../../base/system/diagnostics.js';
import type { Adoption } from '../../core/tabs/adoption.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { noMatch, selectTab, visibleTabs } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { promptMethods } from '../../protocol/methods/drafts.js';
import type { Params } from '../../protocol/methods/index.js';
import type { MessageView } from '../../protocol/views.js';
import { type Audience, attends, findAudience, showPane } from '../../terminal/tmux/clients.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Enqueuer } from '../../work/queue/enqueuer.js';
import type { Drafts } from './drafts.js';
import type { PromptHistory } from './history.js';
import type { PromptPopups } from './prompt-popups.js';

interface PromptServices {
  tmux: Tmux;
  registry: TabRegistry;
  adoption: Adoption;
  enqueuer: Enqueuer;
  drafts: Drafts;
  history: PromptHistory;
  prompts: PromptPopups;
  surveysWaiting: { count(client: string): number; onChange(listener: () => void): () => void };
}

const noClient = () => noMatch('no client is attached to show Rich Prompt on; attach with `cs attach`');

export function promptHandlers(services: PromptServices): Handlers<typeof promptMethods> {
  const { tmux, registry, adoption, enqueuer, drafts, history, prompts, surveysWaiting } = services;

  async function tabFor(request: Params<'prompt.open'>, audience: Audience, call: Call): Promise<Tab> {
    if (request.name) return selectTab(registry, call, request.name);
    const [client] = audience.clients;
    if (!client) throw noClient();
    const pane = request.pane ?? call.caller.pane ?? client.pane;
    const known = registry.get(audience.places.find((place) => place.pane === pane)?.tabId ?? '');
    return known ?? ((await adoption.adopt({ pane }, call))[0] as Tab);
  }

  /** Finds the client that shows the tab, or makes the nearest one show it. */
  async function bringIntoView(tab: Tab, audience: Audience, clientName?: string, callerPane?: string) {
    const places = audience.places.filter(({ pane }) => pane === tab.record.pane);
    const clients = audience.clients.filter(({ name }) => name === (clientName ?? name));
    const client =
      clients.find(({ window }) => window === places[0]?.window) ??
      clients.find((each) => attends(audience, each, [tab.id])) ??
      clients.find(({ name, pane }) => name === clientName || pane === callerPane);
    const place = places.find(({ session }) => session === client?.session) ?? places[0];
    if (!client) throw noClient();
    if (!place) throw noMatch(`the pane of "${tab.name}" is gone`);
    if (client.pane !== place.pane) await showPane(tmux, client.name, place);
    return { client, place };
  }

  return {
    async 'prompt.open'(request, call) {
      const audience = await findAudience(tmux);
      const tab = await tabFor(request, audience, call);
      const { client, place } = await bringIntoView(tab, audience, request.client, call.caller.pane);
      const draft = drafts.open(tab);
      if (!prompts.retarget(client.name, tab)) await prompts.open(client, place, tab, request.editor);
      return { tab: tab.view(), draft };
    },

    async 'prompt.watch'({ client, name }, call) {
      const popup = { client, tab: selectTab(registry, call, name) };
      const unregister = prompts.register(popup);
      const anyChange = (wake: () => void) => {
        const stops = [registry.changed.on(wake), prompts.changed.on(wake), surveysWaiting.onChange(wake)];
        return () => stops.map((stop) => stop());
      };
      try {
        for (let sent = ''; popup.tab.live && !call.signal.aborted; ) {
          const status = { tab: popup.tab.view(), surveys: surveysWaiting.count(client) };
          if (JSON.stringify(status) !== sent) void call.emit({ ...status, draft: drafts.open(popup.tab) });
          sent = JSON.stringify(status);
          await pause(Number.POSITIVE_INFINITY, call.signal, anyChange);
        }
        return null;
      } finally {
        unregister();
      }
    },

    async 'prompt.step'({ client, name, by }, call) {
      const from = selectTab(registry, call, name);
      const tabs = visibleTabs(registry, call).filter(({ record }) => record.workspace === from.record.workspace);
      const tab = tabs.at((tabs.indexOf(from) + by) % tabs.length) ?? from;
      await bringIntoView(tab, await findAudience(tmux), client);
      prompts.retarget(client, tab);
      return null;
    },

    async 'prompt.submit'({ name, text }, call) {
      const { workspace } = selectTab(registry, call, name).record;
      const content = { as: 'whatever-runs', text } as const;
      const { messages } = await enqueuer.send({ selector: { name }, content, byPerson: true }, call);
      try {
        history.add(workspace, text);
      } catch (error) {
        // The message is queued: a failure here must not make the person send it again.
        report('cannot store a prompt in the history', error);
      }
      return messages[0] as MessageView;
    },

    'prompt.earlier': ({ name, back }, call) => ({
      text: history.earlier(selectTab(registry, call, name).record.workspace, back) ?? null,
    }),
  };
}
