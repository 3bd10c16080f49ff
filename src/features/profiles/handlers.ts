import { stringify } from 'smol-toml';
import { builtInNames, type Profile } from '../../agents/profile.js';
import { inBackground } from '../../base/system/diagnostics.js';
import { nearest } from '../../base/toml.js';
import type { ConfigFile } from '../../core/config/config.js';
import { addTable } from '../../core/config/editing.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { noMatch, selectAndLook, selectTab } from '../../core/tabs/select.js';
import type { Queues } from '../../core/turns/queues.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { ProfileView, profileMethods } from '../../protocol/methods/profiles.js';
import { capture } from '../../terminal/tmux/panes.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import { checkAgent, checkScreen } from './check.js';
import { firstLook, learn } from './learn.js';
import { Prober } from './probing.js';

interface Services {
  registry: TabRegistry;
  queues: Queues;
  config: ConfigFile;
  tmux: Tmux;
}

const DURATIONS = ['submit_delay', 'settle', 'quiet', 'still', 'stall', 'blank'];

/** The complete profile, which needs neither `extends` nor `replace`. */
function asWritten({ settings: { extends: _, replace: __, ...settings } }: Profile): object {
  const written = Object.entries(settings).map(([key, value]) => [key, DURATIONS.includes(key) ? `${value}ms` : value]);
  return Object.fromEntries(written.filter(([, value]) => typeof value !== 'object' || Object.keys(value).length > 0));
}

export function profileHandlers(services: Services): Handlers<typeof profileMethods> {
  const { registry, config, tmux } = services;

  function named(name: string): Profile {
    const { profiles } = config.read();
    const found = profiles.find((profile) => profile.name === name);
    if (found) return found;
    const near = nearest(
      name,
      profiles.map((profile) => profile.name),
    );
    throw new CsError(
      'failed',
      `no profile "${name}"; ${near ? `did you mean "${near}"?` : '`cs profile list` shows them, and `cs profile learn` makes one'}`,
    );
  }

  function viewOf({ name, tested, adapter, screen, stillMs }: Profile): ProfileView {
    const isOwn = config.read().ownProfiles.includes(name);
    const source = !isOwn ? 'built-in' : builtInNames().includes(name) ? 'changed' : 'config';
    return {
      name,
      source,
      tested: tested ?? null,
      replies: adapter === 'none' ? 'screen' : 'transcript',
      gate: !screen ? 'quiet' : stillMs ? 'learned' : 'rules',
    };
  }

  return {
    'profiles.list': () => ({ profiles: config.read().profiles.map(viewOf) }),

    'profiles.show'({ profile }) {
      const settings = asWritten(named(profile));
      return { settings, toml: stringify({ agents: { [profile]: settings } }).trim() };
    },

    async 'profiles.observe'({ name }, call) {
      const [{ tab, snapshot }] = await selectAndLook(registry, call, { name });
      const { pane, text } = (await capture(tmux, tab.ref)) ?? {};
      if (!pane || text === undefined) throw noMatch(`the pane of "${name}" is gone`);
      const { composer, activity } = snapshot.agent?.reading ?? {};
      const cursor = { x: pane.cursorX, y: pane.cursorY, visible: pane.cursorVisible };
      return {
        title: pane.title,
        cursor,
        screen: text,
        composer: composer && (composer.empty ? 'empty' : 'text'),
        activity,
      };
    },

    async 'profiles.learn'({ profile, name, tryOnly }, call) {
      const { profiles } = config.read();
      if (['auto', 'shell'].includes(profile) || profiles.some((other) => other.name === profile))
        throw new CsError(
          'failed',
          `the name "${profile}" is in use; choose another, or remove [agents.${profile}] from ${config.path}`,
        );
      if (call.resent)
        throw new CsError('failed', 'the daemon was restarted meanwhile; clear the composer, and learn it again');
      return Prober.use(selectTab(registry, call, name), services, call.signal, async (prober) => {
        if (tryOnly) return firstLook(prober).then(() => ({ file: config.path, toml: '' }));
        const settings = await learn(prober, (step) => inBackground('telling of a step', call.emit({ step })));
        call.signal.throwIfAborted();
        return { file: config.path, toml: addTable(config.path, 'agents', profile, settings) };
      });
    },

    async 'profiles.check'({ profile, name }, call) {
      const tried = named(profile);
      return {
        trials: await Prober.use(selectTab(registry, call, name), services, call.signal, (prober) =>
          checkAgent(prober, tried),
        ),
      };
    },

    'profiles.checkScreen': ({ profile, observed }) => ({ trials: checkScreen(observed, named(profile)) }),
  };
}
