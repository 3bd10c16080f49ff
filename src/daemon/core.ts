import { makePrivateDir } from '../base/system/files.js';
import { ConfigFile } from '../core/config/config.js';
import { Enqueuer } from '../core/queue/enqueuer.js';
import { Ledger } from '../core/queue/ledger.js';
import { Queues } from '../core/queue/queues.js';
import { Replies } from '../core/queue/replies.js';
import { Waits } from '../core/queue/waits.js';
import { Adoption } from '../core/tabs/adoption.js';
import { Lifecycle } from '../core/tabs/lifecycle.js';
import { Monitor } from '../core/tabs/monitor.js';
import { TabRegistry } from '../core/tabs/registry.js';
import { runtimeDir, stateDir } from '../protocol/paths.js';
import type { Tmux } from '../terminal/tmux/tmux.js';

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
  const enqueuer = new Enqueuer(registry, queues, waits, config, dirs.runtime);
  return { tmux, config, dirs, stopping, registry, lifecycle, adoption, monitor, queues, waits, enqueuer };
}

export type Core = ReturnType<typeof createCore>;
