import type { Clock } from '../../base/system/clock.js';
import type { Message } from '../../core/messages/message.js';
import { willRelaunch } from '../../core/messages/relaunching.js';
import { queueHoldOf } from '../../core/messages/scheduler.js';
import { limitKeyOf } from '../../core/tabs/account.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import { isWithin } from '../../core/tabs/workspace.js';
import type { Supervisor } from '../../core/turns/services.js';
import type { Hold } from '../../protocol/holds.js';
import type { PoolView } from '../../protocol/views.js';
import type { Health } from '../tasks/health.js';
import { currentAttempt, isAtStage, type Task } from '../tasks/task.js';
import type { TaskLedger } from '../tasks/task-ledger.js';
import { closing } from '../tasks/transitions.js';
import type { Workers } from '../tasks/worker.js';
import type { Dispatcher } from './dispatcher.js';
import type { Place, Pool, Pools } from './pools.js';
import { TabAsWorker, type TabServices } from './tab-worker.js';

interface Services extends TabServices {
  clock: Clock;
  registry: TabRegistry;
  tasks: TaskLedger;
  pools: Pools;
  health: Health;
  dispatcher: Dispatcher;
}

/** The tabs of this machine as workers: which belong to a pool, and how their queues ask the dispatcher. */
export class Members implements Workers, Supervisor {
  private readonly workers = new WeakMap<Tab, TabAsWorker>();

  constructor(private readonly services: Services) {}

  start(): void {
    const { registry, pools, tasks, health, queues } = this.services;
    pools.offered.on((pool) => this.wake(pool));
    tasks.changed.on(({ task, before }) => {
      if (before && (task.phase !== before.phase || task.round.interruptedAt !== before.round.interruptedAt))
        queues.kick(registry.get(task.pool === task.tabId ? before.tabId : task.tabId));
    });
    const showFault = (tab: Tab | undefined) => {
      if (tab) tab.fault = health.faultOf(tab.id);
      if (tab?.fault || tab?.status.hold === 'faulty') queues.kick(tab);
    };
    health.changed.on((id) => showFault(registry.get(id)));
    registry.all().forEach(showFault);
    registry.startingOver.on((tab) => this.endTasksOf(tab, 'restart'));
    registry.removed.on(({ tab }) => this.endTasksOf(tab, 'close'));
  }

  get(id: string): TabAsWorker | undefined {
    const tab = this.services.registry.get(id);
    return tab && this.workerOf(tab);
  }

  wake(pool: Place): void {
    for (const tab of this.tabsOf(pool)) this.services.queues.kick(tab);
  }

  hasOtherFor(task: Task): boolean {
    const others = this.agentsOf(task).filter(
      ({ id, record }) => id !== task.tabId && id !== task.sender && !task.run === !record.run?.takesTasks,
    );
    return others.some((tab) => {
      const { isAvailable, canBranch } = this.workerOf(tab);
      this.shareLimit(tab);
      return (
        isAvailable &&
        !tab.limited &&
        !tab.signedOut &&
        !tab.noAnswer &&
        (canBranch || !task.branch) &&
        !this.services.health.faultOf(tab.id)
      );
    });
  }

  /** Includes the tabs that `cs restore` would reopen. */
  tabsOf({ workspace, group }: Place): Tab[] {
    return this.services.registry
      .all()
      .filter(({ record }) => record.group === group && record.workspace === workspace);
  }

  /** The tabs that run an agent, or soon will. */
  agentsOf(place: Place): Tab[] {
    const { queues, dispatcher } = this.services;
    const isComing = (tab: Tab) =>
      ((tab.record.harness || tab.record.conversation || tab.record.lastCwd) && tab.status.state === 'starting') ||
      tab.record.run ||
      willRelaunch(tab, queues.ledger) ||
      dispatcher.holderOf(tab);
    return this.tabsOf(place).filter(
      (tab) => tab.live && ((tab.status.agent && !tab.record.exit && !tab.observer.last?.unprofiled) || isComing(tab)),
    );
  }

  /** Why no agent will take the pool's ready tasks until a person acts. `text` follows the pool's name. */
  stallOf(place: Place): { text: string; remedy: string } | undefined {
    const next = this.services.pools.of(place)?.backlog.next();
    const agents = this.agentsOf(place).filter(({ id }) => id !== next?.sender);
    if (!next || next.run || agents.some((tab) => !next.branch || this.workerOf(tab).canBranch)) return undefined;
    if (agents.length > 0)
      return {
        text: 'has only adopted panes, which cannot take a branch',
        remedy: 'open an agent in the group with `cs new`',
      };
    const isLost = this.tabsOf(place).some(({ record }) => record.gone?.lost);
    const remedy = isLost
      ? '`cs restore` brings its tabs back'
      : 'start one in the group, or empty it with `cs queue clear -g GROUP`';
    return { text: 'has no agent to take its messages', remedy };
  }

  view(pool: Pool): PoolView {
    const { tasks } = this.services;
    const { id, group, workspace, open, since } = pool;
    const waiting = tasks.countOpen(id);
    const { all, succeeded } = tasks.store.endedIn(id, since);
    const counts = { waiting, under_way: open.size - waiting, succeeded, failed: all - succeeded };
    return { group, workspace, ...counts, agents: this.agentsOf(pool).length };
  }

  hasOffer(tab: Tab): boolean {
    if (!tab.status.agent || tab.observer.last?.unprofiled) return false;
    return this.services.dispatcher.nextFor(this.workerOf(tab), tab.record) !== undefined;
  }

  offer(tab: Tab, gate: () => Hold | undefined): Hold | undefined {
    const { dispatcher, clock, tasks } = this.services;
    const worker = this.workerOf(tab);
    const task = dispatcher.nextFor(worker, tab.record);
    // A task whose message is not stored yet keeps the tab busy, though the queue looks empty.
    if (!task || tasks.open(tab.id).some((other) => isAtStage(other, 'work') && !other.prompt?.taken)) return 'busy';
    if (task.branch && this.isOccupied(tab)) return gate() ?? 'busy';
    this.shareLimit(tab);
    return queueHoldOf(task, tab, clock.wall()) ?? this.faultyHold(tab, gate()) ?? dispatcher.give(task, worker);
  }

  reservation(tab: Tab): Hold | undefined {
    const worker = this.workerOf(tab);
    const hold = this.services.dispatcher.reservation(worker);
    // A run's tab is never offered tasks, so its fault has to be shown here.
    return hold ? (worker.waitsFor ?? hold) : tab.record.run && tab.fault && 'faulty';
  }

  lets(tab: Tab, message: Message | undefined): boolean {
    return this.services.dispatcher.lets(this.workerOf(tab), message);
  }

  admit(tab: Tab, message: Message): Hold | undefined {
    const { dispatcher, health, tasks } = this.services;
    if (message.withdraws) return undefined;
    const sender = tasks.getOpen(message.partOf ?? '');
    if (sender?.branch && sender.phase.is === 'waiting' && this.isOccupied(tab)) return 'busy';
    const hold = dispatcher.admit(this.workerOf(tab), message);
    const task = dispatcher.holderOf(tab);
    const { cwd } = tab.observer.last?.agent?.place ?? {};
    const worktree = task && !currentAttempt(task)?.knowsTask && task.work?.worktree;
    if (hold || !worktree || !cwd || isWithin(cwd, worktree)) return hold;
    const cause = `its agent starts in ${cwd}, and not in the task's worktree; open it with a command that does not change directory`;
    if (!health.isResting(tab.id)) health.failed(tab.id, 'work', cause);
    return 'faulty';
  }

  /** The agent cannot be restarted in a worktree yet, even for `--now`. */
  private isOccupied(tab: Tab): boolean {
    return !this.workerOf(tab).isIdle || this.services.queues.ledger.working(tab.id).length > 0;
  }

  /** A worker that is on its way back from a fault goes on showing the fault. */
  private faultyHold(tab: Tab, hold: Hold | undefined): Hold | undefined {
    return hold === 'starting' && this.services.health.faultOf(tab.id) ? 'faulty' : hold;
  }

  private workerOf(tab: Tab): TabAsWorker {
    const worker = this.workers.get(tab) ?? new TabAsWorker(tab, this.services);
    this.workers.set(tab, worker);
    return worker;
  }

  /** Copies a usage limit from a tab on the same account, saving a failed try. A refused login is not shared. */
  private shareLimit(tab: Tab): void {
    const since = tab.record.limit?.since ?? 0;
    const limited = this.services.registry
      .live()
      .filter((other) => other.limited && !other.signedOut && (other.record.limit?.since ?? 0) > since);
    const { profiles } = this.services.config.readOrLastGood();
    const account = limited.length > 0 && limitKeyOf(tab.record, profiles);
    const { limit } = limited.find((other) => limitKeyOf(other.record, profiles) === account)?.record ?? {};
    if (account && limit) tab.note({ limit: { ...limit, continues: undefined } });
  }

  /** Fails the tab's tasks that have no open message. The others end when their message does. */
  private endTasksOf(tab: Tab, reason: 'restart' | 'close'): void {
    const { tasks, health } = this.services;
    health.forget(tab.id);
    for (const task of tasks.open(tab.id)) {
      const needsTab = isAtStage(task, 'work') ? task.round.interruptedAt : !task.branch || task.fault;
      if (task.phase.is === 'running' && currentAttempt(task) && needsTab)
        tasks.record(task.id, closing({ is: 'failed', at: 0, reason }));
    }
  }
}
