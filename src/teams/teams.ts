import { toWireError } from '../protocol/errors.js';
import type { Call } from '../protocol/handlers.js';
import type { Result } from '../protocol/methods/index.js';
import type { SeatReport, TeamReport } from '../protocol/methods/team.js';
import { Turnstile } from '../system/async.js';
import { closeTabs } from '../tabs/in-worktree.js';
import type { Tab } from '../tabs/tab.js';
import { writeFolder } from './folder.js';
import { arrangeMembers } from './grid.js';
import { Identities } from './identities.js';
import { checkIsTeam, type TeamPlan } from './plan.js';
import { type Seating, type TeamServices, takeSeat } from './seating.js';
import { startFailure } from './start-up.js';

const failure = (handle: string, error: string, tab?: Tab): SeatReport => ({
  handle,
  outcome: 'failed',
  error,
  tab: tab?.view() ?? null,
});

/** Carries plans out. A team is known by its folder, and one thing happens to it at a time. */
export class Teams {
  private readonly turnstile = new Turnstile();
  private readonly identities: Identities;
  /** Teams with a member that has yet to be put in its place in the grid. */
  private readonly unarranged = new Set<string>();

  constructor(private readonly services: TeamServices) {
    this.identities = new Identities(services.registry, services.sending);
  }

  start(plan: TeamPlan, callerEnv: Seating['callerEnv'], call: Call): Promise<TeamReport> {
    const { dir } = plan;
    return this.turnstile.run(dir, async () => {
      writeFolder(plan, call.resent);
      const host = await this.seat({ dir, seat: plan.host, callerEnv }, call);
      const seated: SeatReport[] = [];
      for (const [index, seat] of plan.members.entries())
        seated.push(await this.seat({ dir, seat, callerEnv }, { ...call, id: `${call.id}-${index}` }));
      const { failed, warnings } = await this.setToWork(dir);
      const latest = (report: SeatReport) =>
        failed.find(({ tab }) => tab?.session_id === report.tab?.session_id) ?? {
          ...report,
          tab: this.services.registry.get(report.tab?.session_id ?? '')?.view() ?? null,
        };
      return {
        dir,
        team_name: plan.name,
        host,
        members: seated.map(latest),
        warnings: [...plan.warnings, ...warnings],
      };
    });
  }

  open(seating: Seating, call: Call): Promise<SeatReport> {
    checkIsTeam(seating.dir);
    return this.turnstile.run(seating.dir, () => this.seat(seating, call));
  }

  begin(dir: string): Promise<Result<'team.begin'>> {
    checkIsTeam(dir);
    return this.turnstile.run(dir, () => this.setToWork(dir));
  }

  /** Reads no file, so that a team whose file is broken or gone can be stopped. */
  stop(dir: string): Promise<Result<'team.stop'>> {
    return this.turnstile.run(dir, async () => {
      const members = this.membersOf(dir);
      if (members.length === 0) checkIsTeam(dir);
      const notes = await closeTabs(this.services, members);
      return { tabs: members.map((tab) => tab.view()), notes };
    });
  }

  /** With those whose pane is gone. */
  private membersOf(dir: string): Tab[] {
    return this.services.registry.all().filter(({ record: { team } }) => team?.dir === dir && !team.host);
  }

  private async seat(seating: Seating, call: Call): Promise<SeatReport> {
    const { dir, seat } = seating;
    // A team that is loaded from elsewhere stays in its workspace, or it would start a second time.
    const workspace = this.membersOf(dir).find((tab) => tab.live)?.record.workspace ?? call.caller.workspace;
    const caller = { ...call.caller, workspace, everywhere: false };
    this.identities.holdBack(dir);
    try {
      const { tab, outcome } = await takeSeat(this.services, seating, { ...call, caller });
      if (outcome === 'started' && seat.position) this.unarranged.add(dir);
      return { handle: seat.name, outcome, error: null, tab: tab.view() };
    } catch (error) {
      return failure(seat.name, toWireError(error).message);
    }
  }

  private async setToWork(dir: string): Promise<Result<'team.begin'>> {
    const { tmux } = this.services;
    const members = this.membersOf(dir).filter((tab) => tab.live);
    const warnings = this.unarranged.delete(dir) ? await arrangeMembers(tmux, members) : [];
    this.identities.release(dir);
    const failures = members.map(async (tab) => {
      const introduce = () =>
        this.identities.give(tab).then(
          () => undefined,
          (error) => toWireError(error).message,
        );
      await introduce();
      const cause = (await startFailure(tab, tmux)) ?? (await introduce());
      return cause ? [failure(tab.name, cause, tab)] : [];
    });
    return { failed: (await Promise.all(failures)).flat(), warnings };
  }
}
