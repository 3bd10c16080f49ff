import { isDeepStrictEqual } from 'node:util';
import { pause } from '../../base/system/async.js';
import type { ConfigFile } from '../../core/config/config.js';
import { addTable, removeTable } from '../../core/config/editing.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { visibleTabs } from '../../core/tabs/select.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { MethodName, Params } from '../../protocol/methods/index.js';
import type { NodeView, nodeMethods } from '../../protocol/methods/nodes.js';
import { VERSION } from '../../protocol/version.js';
import { LOCAL } from '../../protocol/views.js';
import { install } from './install.js';
import type { Links } from './links.js';
import type { NodeSettings } from './ssh.js';

type NodeHandlers = Pick<Handlers<typeof nodeMethods>, Extract<MethodName, `nodes.${string}`>>;

/** Nothing tells the daemon that the config was edited. */
const REREAD_CONFIG_MS = 2000;

const THIS_MACHINE: NodeView = {
  id: LOCAL,
  name: LOCAL,
  status: 'online',
  ssh: null,
  ssh_args: [],
  version: VERSION,
  guest: null,
  problem: null,
};

/** Adding a node again is how it is upgraded, so flags that are left out keep their values. */
function settingsFor({ name, ssh, sshArgs, command }: Params<'nodes.add'>, known?: NodeSettings): NodeSettings {
  if (name === LOCAL) throw new CsError('usage', `"${LOCAL}" is this machine; choose another name`);
  const destination = ssh ?? known?.ssh;
  if (!destination) throw new CsError('usage', 'a new node needs --ssh DEST, such as --ssh me@mac.local');
  const settings = {
    ...known,
    ssh: destination,
    ssh_args: sshArgs ?? known?.ssh_args ?? [],
    ...(command && { command }),
  };
  if (!known || isDeepStrictEqual(known, settings)) return settings;
  throw new CsError(
    'failed',
    `node "${name}" exists with other settings; \`cs node remove ${name}\` first, or choose another name`,
  );
}

export function nodeHandlers(links: Links, config: ConfigFile, registry: TabRegistry): NodeHandlers {
  const configured = (name: string) => {
    const { nodes } = config.read();
    return Object.hasOwn(nodes, name) ? nodes[name] : undefined;
  };
  return {
    async 'nodes.list'({ probe }) {
      if (probe) config.read();
      const all = links.all();
      await Promise.allSettled(all.map((link) => (probe ? link.connect() : link.ifOnline())));
      return [THIS_MACHINE, ...all.map((link) => link.view())];
    },

    async 'nodes.watch'(_, { signal, emit }) {
      for (let sent = ''; !signal.aborted; ) {
        const all = links.all();
        for (const link of all) void link.ifOnline();
        const views = [THIS_MACHINE, ...all.map((link) => link.view())];
        const summary = JSON.stringify(views);
        await (summary === sent ? pause(REREAD_CONFIG_MS, signal, links.changed.on) : emit(views));
        sent = summary;
      }
      return null;
    },

    async 'nodes.add'(request, { signal }) {
      const { name } = request;
      const settings = settingsFor(request, configured(name));
      if (request.install && settings.command)
        throw new CsError('usage', 'the node would run its `command`, not the installed copy; use only one of them');
      if (request.install) await install({ ...settings, name }, links.agent(), signal);
      const link = links.trial({ ...settings, name });
      try {
        await link.connect();
        signal.throwIfAborted();
        const { ssh_args: args } = settings;
        const written = { ssh: settings.ssh, ...(args.length > 0 && { ssh_args: args }), command: settings.command };
        if (!configured(name)) addTable(config.path, 'nodes', name, written);
        return links.keep(link).view();
      } catch (error) {
        link.close();
        throw error;
      }
    },

    'nodes.remove'({ name }, { resent }) {
      if (configured(name)) removeTable(config.path, 'nodes', name);
      else if (!resent) throw new CsError('failed', `no node "${name}" is in the config; \`cs node list\` shows them`);
      links.all();
      return { name };
    },

    'nodes.hello': (_, { guest }) => ({ version: VERSION, guest: guest ?? null }),

    'nodes.find': ({ name }, call) =>
      visibleTabs(registry, call).flatMap((tab) => (tab.id === name || tab.name === name ? tab.id : [])),
  };
}
