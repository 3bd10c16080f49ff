import { ConfigFile } from '../config/config.js';
import { runtimeDir, stateDir } from '../protocol/paths.js';
import { Ledger } from '../queue/ledger.js';
import { Queues } from '../queue/queues.js';
import { Replies } from '../queue/replies.js';
import { Sending } from '../queue/sending.js';
import { Waits } from '../queue/waits.js';
import { makePrivateDir } from '../system/files.js';
import { Adoption } from '../tabs/adoption.js';
import { Lifecycle } from '../tabs/lifecycle.js';
import { Monitor } from '../tabs/monitor.js';
import { TabRegistry } from '../tabs/registry.js';
import type { Tmux } from '../tmux/tmux.js';

/** Tabs and their queues, on which every other feature stands. `stopping` is aborted when the daemon leaves. */
export function createCore(tmux: Tmux, stopping: AbortSignal) {
  const dirs = { state: stateDir(tmux.socket), runtime: runtimeDir(tmux.socket) };
  makePrivateDir(dirs.state);
  const config = new ConfigFile();
  const surroundings = { tmux, config };

  const registry = new TabRegistry(dirs.state, surroundings);
  const lifecycle = new Lifecycle(registry, surroundings, dirs.state);
  const adoption = new Adoption(registry, lifecycle, surroundings);
  const monitor = new Monitor(registry, lifecycle);

  const ledger = new Ledger(dirs.state);
  const queues = new Queues(registry, { tmux, config, ledger, replies: new Replies(ledger) });
  const waits = new Waits(registry);
  const sending = new Sending(registry, queues, waits, config, dirs.runtime);
  return { tmux, config, dirs, stopping, registry, lifecycle, adoption, monitor, queues, waits, sending };
}

export type Core = ReturnType<typeof createCore>;
