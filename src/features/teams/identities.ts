import { inBackground } from '../../base/system/diagnostics.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import type { Enqueuer } from '../../work/queue/enqueuer.js';

/**
 * A member's identity prompt waits in its record until the tab is known to run an agent, so that one started through
 * a wrapper gets it and a build watcher never does.
 */
export class Identities {
  /** Members whose team is still being opened: a lead must not start by poking someone who is not there yet. */
  private readonly early = new Set<string>();
  private readonly underWay = new Map<Tab, Promise<void>>();

  constructor(
    registry: TabRegistry,
    private readonly enqueuer: Enqueuer,
  ) {
    registry.changed.on((tab) => {
      if (tab.record.team?.identity) inBackground(`introducing ${tab.id}`, this.give(tab));
    });
  }

  holdBack(dir: string): void {
    this.early.add(dir);
  }

  release(dir: string): void {
    this.early.delete(dir);
  }

  /** Does nothing for a tab that has had its prompt, or runs no agent yet. */
  give(tab: Tab): Promise<void> {
    const { team, harness, exit } = tab.record;
    const runsAgent = tab.live && !exit && (harness || tab.status.agent);
    if (!team?.identity || !runsAgent || this.early.has(team.dir)) return Promise.resolve();
    const giving = this.underWay.get(tab) ?? this.queue(tab, team.identity).finally(() => this.underWay.delete(tab));
    this.underWay.set(tab, giving);
    return giving;
  }

  private async queue(tab: Tab, text: string): Promise<void> {
    // A fixed request id prevents a second message if the daemon dies before the record is saved.
    const id = `identity-${tab.id}-${tab.record.requestId}`;
    const caller = { cwd: tab.record.workspace, user: 'cs' };
    const call = { id, caller, resent: false, canSee: () => true, signal: tab.closed, connection: tab.closed };
    await this.enqueuer.send({ selector: { name: tab.id }, content: { as: 'poke', text }, coalesce: true }, call);
    tab.note({ team: tab.record.team && { ...tab.record.team, identity: undefined } });
  }
}
