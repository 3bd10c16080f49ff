import { systemClock } from '../base/system/clock.js';
import { ConfigFile } from '../core/config/config.js';
import { looksLikePoke } from '../core/messages/body.js';
import { Ledger } from '../core/messages/ledger.js';
import { LoopGuard } from '../core/messages/loop-guard.js';
import { Relauncher } from '../core/messages/relaunching.js';
import { closeToFormat1, migrateFormat1 } from '../core/messages/store/format-1.js';
import { openDatabase } from '../core/messages/store/schema.js';
import { SqliteStore } from '../core/messages/store/sqlite.js';
import { Adoption } from '../core/tabs/adoption.js';
import { Dialogs } from '../core/tabs/dialog.js';
import { Lifecycle } from '../core/tabs/lifecycle.js';
import { Monitor } from '../core/tabs/monitor.js';
import { TabRegistry } from '../core/tabs/registry.js';
import { PromptFinder } from '../core/turns/prompts/prompt-finder.js';
import { Queues } from '../core/turns/queues.js';
import { inputForAnswer } from '../core/turns/worker.js';
import { runtimeDir } from '../protocol/paths.js';
import { randomId } from '../protocol/text.js';
import { discardPastes, type } from '../terminal/tmux/input.js';
import type { Tmux } from '../terminal/tmux/tmux.js';
import { Dispatcher } from '../work/pools/dispatcher.js';
import { Members } from '../work/pools/members.js';
import { Pools } from '../work/pools/pools.js';
import { Enqueuer } from '../work/queue/enqueuer.js';
import { Receipts } from '../work/queue/receipts.js';
import { Waits } from '../work/queue/waits.js';
import { RunStore } from '../work/runs/run.js';
import { RunEngine } from '../work/runs/runs.js';
import { TaskControl } from '../work/tasks/control.js';
import { Dependencies } from '../work/tasks/dependencies.js';
import { forward } from '../work/tasks/forwarding.js';
import { Health } from '../work/tasks/health.js';
import { Prompts } from '../work/tasks/prompts.js';
import { Runner } from '../work/tasks/runner.js';
import { TaskStore } from '../work/tasks/store.js';
import { TaskLedger } from '../work/tasks/task-ledger.js';
import { upgradeIn } from '../work/upgrade.js';
import { BranchStore } from '../work/worktrees/branch-store.js';
import { TabWorktrees } from '../work/worktrees/tabs-in-worktrees.js';

/** Builds the tabs, queues and tasks that every feature uses. `stopping` is aborted when the daemon exits. */
export async function createCore(tmux: Tmux, stateDir: string, stopping: AbortSignal) {
  const dirs = { state: stateDir, runtime: runtimeDir(tmux.socket) };
  const config = new ConfigFile();
  const clock = systemClock;
  const system = { tmux, config, clock };
  // Comes first, so that a cs of format 1 refuses the folder before any file has the new format.
  await closeToFormat1(dirs.state);
  const database = openDatabase(dirs.state, upgradeIn(dirs.state));
  const store = new SqliteStore(database, dirs.state);
  await migrateFormat1(dirs.state, store);
  discardPastes(tmux);

  const registry = new TabRegistry(dirs.state, system);
  const lifecycle = new Lifecycle(registry, system, dirs.state, (...args) => promptFinder.ofCutShort(...args));
  const adoption = new Adoption(registry, lifecycle, system);
  const monitor = new Monitor(registry, lifecycle, clock);

  const ledger = new Ledger(store, clock);
  const promptFinder = new PromptFinder(ledger, registry, clock);
  const tasks = new TaskLedger(new TaskStore(database, dirs.state), ledger, clock);
  const prompts = new Prompts(tasks, ledger);
  const pools = new Pools(database, tasks, clock);
  const health = new Health(database, clock);
  const dispatcher = new Dispatcher({ clock, tasks, prompts, pools, health });
  const dialogs: Dialogs = new Dialogs(tmux, (tab) => inputForAnswer(tab, queues.workerOf(tab)));
  const queues: Queues = new Queues(registry, {
    clock,
    config,
    ledger,
    promptFinder,
    get supervisor() {
      return members;
    },
    catchUp: (tab) => lifecycle.conversations.catchUp(tab),
    resume: (tab) => lifecycle.restart(tab, randomId(), { resume: true, keepQueue: true }),
    async choose(tab, text, wanted) {
      const dialog = await dialogs.read(tab);
      const index = dialog?.text === text ? dialog.options.findIndex((label) => wanted.test(label)) : -1;
      if (dialog && index >= 0) await dialogs.choose(tab, dialog.id, index);
    },
    type: (pane, typing) => type(tmux, pane, typing),
  });
  const members: Members = new Members({
    ...system,
    registry,
    lifecycle,
    queues,
    tasks,
    pools,
    health,
    dispatcher,
  });
  const work = {
    config,
    registry,
    ledger,
    queues,
    tasks,
    prompts,
    pools,
    health,
    dispatcher,
    members,
    loops: new LoopGuard(clock),
    waits: new Waits(registry, members),
    receipts: new Receipts({ clock, registry, queues, tasks, prompts }),
    control: new TaskControl(tasks, ledger, prompts, clock),
    dependencies: new Dependencies(tasks, ledger, clock),
    branches: new BranchStore(database),
    callerEnvs: new Map<string, Record<string, string>>(),
  };
  const runStore = new RunStore(database);
  const runs = new RunEngine({ ...work, clock, lifecycle, runStore });
  const runner = new Runner({ ...work, clock, runs, workers: members }, (ended) => forward(ended, work));
  const hasTask = (path: string) => tasks.open().some((task) => task.work?.worktree === path);
  const relauncher = new Relauncher(registry, lifecycle, ledger, clock);
  lifecycle.conversations.news.on(({ tab, events }) => {
    const typed = events.flatMap((event) => (event.type === 'prompt' && event.by === 'user' ? event : []));
    const byHand = ({ text, at }: (typeof typed)[number]) =>
      !looksLikePoke(text) && store.byPromptTime(at).length === 0;
    if (typed.some(byHand)) work.loops.heardFromOutside(tab.record.workspace);
  });
  return {
    ...work,
    dialogs,
    tmux,
    clock,
    dirs,
    database,
    stopping,
    lifecycle,
    adoption,
    monitor,
    relauncher,
    runner,
    runs,
    runStore,
    enqueuer: new Enqueuer(work),
    tabWorktrees: new TabWorktrees({ ...work, lifecycle, hasTask }),
  };
}

export type Core = Awaited<ReturnType<typeof createCore>>;
