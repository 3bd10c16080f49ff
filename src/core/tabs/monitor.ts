import { anyOf, Topic } from '../../base/system/async.js';
import type { Clock } from '../../base/system/clock.js';
import { inBackground, report } from '../../base/system/diagnostics.js';
import { RETENTION_MS, SHUTDOWN_GRACE_MS } from '../../protocol/limits.js';
import type { BriefPane } from '../../terminal/tmux/panes.js';
import { isShellTab } from './command-line.js';
import type { Lifecycle } from './lifecycle.js';
import type { TabRegistry } from './registry.js';
import type { Tab } from './tab.js';

/** Finds what writes nothing to a log: a silent exit, a killed pane, a dead sink. */
const SWEEP_MS = 5000;
/** While a pane is missing, and may have been closed or lost. */
const UNDECIDED_MS = 500;
const LOST_KEPT_MS = 4 * RETENTION_MS;
/** The most often that a tab is looked at merely to keep its status true. */
const STATUS_MS = 500;
/** This much output between two looks is a flood. */
const FLOOD_BYTES = 1024 * 1024;

/** Keeps every tab's status current while sleeping as much as it can. */
export class Monitor {
  /** After each sweep, with whether a tmux server answered. */
  readonly swept = new Topic<boolean>();
  /** After each sweep that found a client attached. */
  readonly attended = new Topic();

  constructor(
    private readonly registry: TabRegistry,
    private readonly lifecycle: Lifecycle,
    private readonly clock: Clock,
  ) {}

  start(stop: AbortSignal): void {
    const follow = (tab: Tab) => inBackground(`following ${tab.id}`, this.follow(tab));
    this.registry.all().forEach(follow);
    this.registry.added.on(follow);
    inBackground('sweeping', this.sweepUntil(stop));
  }

  private async follow(tab: Tab): Promise<void> {
    const { observer, closed } = tab;
    for (let lastLook = 0; !closed.aborted; ) {
      if (!tab.live) {
        await this.clock.pause(Number.POSITIVE_INFINITY, closed, tab.changed.on);
        continue;
      }
      // Skips the look if another caller has just updated the status.
      if ((observer.last?.at ?? 0) <= lastLook)
        await observer.look().catch((error) => report(`looking at ${tab.id}`, error));
      lastLook = observer.last?.at ?? 0;
      this.remember(tab);
      await this.betweenLooks(tab);
      if ((observer.last?.at ?? 0) > lastLook) this.remember(tab);
      await this.clock.pause(
        this.lookInterval(tab),
        closed,
        anyOf(tab.log.grownPast(observer.last?.logEnd ?? -1), tab.changed.on),
      );
    }
  }

  /** A command that floods its pane is plainly still busy, and looking at it would slow it by a tenth. */
  private async betweenLooks(tab: Tab): Promise<void> {
    for (let from = tab.observer.last?.logEnd ?? 0; ; ) {
      await this.clock.pause(STATUS_MS, tab.closed);
      if (tab.closed.aborted || tab.status.agent || tab.status.state !== 'busy') return;
      const { end } = tab.log.extent();
      if (end - from < FLOOD_BYTES) return;
      from = end;
    }
  }

  /** How long a silent tab can go without a look. */
  private lookInterval({ status, record, observer }: Tab): number {
    const { agent, observation } = observer.last ?? {};
    const busyForMs = Math.max(2000, agent?.profile.stillMs ?? 0);
    if (status.state === 'starting' || (status.state === 'busy' && (observation?.quietMs ?? 0) < busyForMs)) return 0;
    return record.logged || status.state === 'exited' ? Number.POSITIVE_INFINITY : 2000;
  }

  /** Stores the conversation and the directory that `cs restore` would need. */
  private remember(tab: Tab): void {
    const { record, observer } = tab;
    this.lifecycle.conversations.noticed(tab);
    const cwd = isShellTab(record) && observer.last?.shell && observer.last.pane.cwd;
    if (cwd && cwd !== (record.lastCwd ?? record.cwd)) tab.note({ lastCwd: cwd });
  }

  private async sweepUntil(stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      const began = this.clock.wall();
      await this.lifecycle.naming((panes) => this.sweep(panes, began)).catch((error) => report('sweeping', error));
      const undecided = this.registry.all().some(({ record }) => record.gone && !record.gone.lost);
      await this.clock.pause(undecided ? UNDECIDED_MS : SWEEP_MS, stop, (wake) =>
        this.registry.changed.on(({ record }) => !undecided && record.gone?.lost === false && wake()),
      );
    }
  }

  /** The server that has `panes` answered no earlier than `at`. */
  private async sweep(panes: BriefPane[], at: number): Promise<void> {
    for (const tab of this.registry.all()) {
      const { gone, exit } = tab.record;
      const outlived = exit && !gone && at - exit.at >= SHUTDOWN_GRACE_MS;
      if (outlived && !exit.settled) tab.note({ exit: { ...exit, settled: true } });
      // A tab that went missing after `at` has a negative age, and so is kept.
      if (gone && at - gone.at >= (gone.lost ? LOST_KEPT_MS : SHUTDOWN_GRACE_MS)) this.registry.remove(tab, 'vanished');
    }
    for (const pane of panes) {
      const tab = this.registry.get(pane.tabId);
      if (tab && pane.dead !== (tab.record.exit !== undefined)) await tab.observer.look();
      if (tab?.record.logged && !pane.piped && !pane.dead) await this.lifecycle.openSink(tab);
    }
    if (panes.some(({ attached }) => attached)) this.attended.emit();
    this.swept.emit(panes.length > 0);
  }
}
