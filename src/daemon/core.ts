import { systemClock } from '../base/system/clock.js';
import { ConfigFile } from '../core/config/config.js';
import { inputForAnswer } from '../core/queue/answering.js';
import { looksLikePoke } from '../core/queue/body.js';
import { Enqueuer } from '../core/queue/enqueuer.js';
import { Ledger } from '../core/queue/ledger.js';
import { LoopGuard } from '../core/queue/loop-guard.js';
import { Queues } from '../core/queue/queues.js';
import { Relauncher } from '../core/queue/relaunching.js';
import { Placements } from '../core/queue/settling/placements.js';
import { closeToFormat1, migrateFormat1 } from '../core/queue/store/format-1.js';
import { SqliteStore } from '../core/queue/store/sqlite.js';
import { Branching } from '../core/queue/tasks/branching.js';
import { runCheck } from '../core/queue/tasks/checking.js';
import { Dependencies } from '../core/queue/tasks/dependencies.js';
import { Finisher } from '../core/queue/tasks/finisher.js';
import { forward } from '../core/queue/tasks/forwarding.js';
import { Pools } from '../core/queue/tasks/pools.js';
import { Waits } from '../core/queue/waits.js';
import { Adoption } from '../core/tabs/adoption.js';
import { Dialogs } from '../core/tabs/dialog.js';
import { Lifecycle } from '../core/tabs/lifecycle.js';
import { Monitor } from '../core/tabs/monitor.js';
import { TabRegistry } from '../core/tabs/registry.js';
import { runtimeDir } from '../protocol/paths.js';
import { discardPastes, type } from '../terminal/tmux/input.js';
import type { Tmux } from '../terminal/tmux/tmux.js';

/** Tabs and their queues, on which every other feature stands. `stopping` is aborted when the daemon leaves. */
export async function createCore(tmux: Tmux, stateDir: string, stopping: AbortSignal) {
  const dirs = { state: stateDir, runtime: runtimeDir(tmux.socket) };
  const config = new ConfigFile();
  const clock = systemClock;
  const surroundings = { tmux, config, clock };
  // First, so that a cs of format 1 refuses the folder before anything else in it has the new one.
  await closeToFormat1(dirs.state);
  const store = new SqliteStore(dirs.state);
  await migrateFormat1(dirs.state, store);
  discardPastes(tmux);

  const registry = new TabRegistry(dirs.state, surroundings);
  const lifecycle = new Lifecycle(registry, surroundings, dirs.state, (...args) => placements.ofCutShort(...args));
  const adoption = new Adoption(registry, lifecycle, surroundings);
  const monitor = new Monitor(registry, lifecycle);

  const ledger = new Ledger(store, clock);
  const placements = new Placements(ledger, registry, clock);
  const pools = new Pools(ledger, registry, clock);
  const branching = new Branching(ledger, registry);
  const dialogs: Dialogs = new Dialogs(tmux, (tab) => inputForAnswer(tab, queues.workerOf(tab)));
  const queues = new Queues(registry, {
    clock,
    config,
    ledger,
    placements,
    pools,
    branching,
    catchUp: (tab) => lifecycle.conversations.catchUp(tab),
    async choose(tab, text, wanted) {
      const showing = await dialogs.read(tab);
      const index = showing?.text === text ? showing.options.findIndex((label) => wanted.test(label)) : -1;
      if (showing && index >= 0) await dialogs.choose(tab, showing.id, index);
    },
    type: (pane, typing) => type(tmux, pane, typing),
  });
  const waits = new Waits(registry, pools);
  const loops = new LoopGuard(clock);
  const enqueuer = new Enqueuer({ registry, queues, config, loops }, waits);
  const dependencies = new Dependencies(ledger);
  const finisher = new Finisher(ledger, clock, {
    check: ({ tabId }, check, signal) => runCheck(registry.get(tabId), check, signal),
    commit: (message) => branching.commit(message),
    forward: (ended) => forward(ended, { ledger, loops, config }),
  });
  const relauncher = new Relauncher(registry, lifecycle, ledger, clock);
  lifecycle.conversations.news.on(({ tab, events }) => {
    const typed = events.flatMap((event) => (event.type === 'prompt' && event.by === 'user' ? event : []));
    const byHand = ({ text, at }: (typeof typed)[number]) =>
      !looksLikePoke(text) && store.byPromptTime(at).length === 0;
    if (typed.some(byHand)) loops.heardFromOutside(tab.record.workspace);
  });
  return {
    dialogs,
    tmux,
    config,
    clock,
    dirs,
    stopping,
    registry,
    lifecycle,
    adoption,
    monitor,
    queues,
    waits,
    enqueuer,
    loops,
    relauncher,
    dependencies,
    finisher,
  };
}

export type Core = Awaited<ReturnType<typeof createCore>>;
