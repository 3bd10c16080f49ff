import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../base/store/folder.js';
import { KeyedMutex } from '../../base/system/async.js';
import { inBackground } from '../../base/system/diagnostics.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Result } from '../../protocol/methods/index.js';
import type { SeatReport, TeamReport } from '../../protocol/methods/team.js';
import { Grids } from './grids.js';
import { Identities } from './identities.js';
import { checkIsTeam, checkUnwritten, FOLDERS, type TeamPlan } from './plan.js';
import { type Seating, type TeamServices, takeSeat } from './seating.js';
import { startFailure } from './start-up.js';
import { mcpWarnings } from './status.js';

/** `resent` means that a daemon which died may have written some of it already. */
function writeFolder(plan: TeamPlan, resent: boolean): void {
  const files = Object.entries(plan.files).map(([name, text]) => ({ path: join(plan.dir, name), text }));
  const missing = files.filter(({ path }) => !existsSync(path));
  const isOurs = () => files.every((file) => missing.includes(file) || readFileSync(file.path, 'utf8') === file.text);
  if (plan.isNew && !(resent && isOurs())) checkUnwritten(plan);
  try {
    for (const name of FOLDERS) mkdirSync(join(plan.dir, name), { recursive: true });
    for (const { path, text } of missing) writeAtomically(path, text, 0o666);
  } catch (error) {
    throw new CsError('failed', `cannot write the team's folder (${toWireError(error).message}); name another`);
  }
}

const failure = (handle: string, error: string, tab?: Tab): SeatReport => ({
  handle,
  outcome: 'failed',
  error,
  tab: tab?.view() ?? null,
});

/** Carries plans out. A team is known by its folder, and one thing happens to it at a time. */
export class Teams {
  private readonly mutex = new KeyedMutex();
  private readonly identities: Identities;
  private readonly grids: Grids;

  constructor(private readonly services: TeamServices) {
    this.identities = new Identities(services.registry, services.enqueuer);
    this.grids = new Grids(services.tmux);
    this.arrangeRestored();
  }

  start(plan: TeamPlan, callerEnv: Seating['callerEnv'], call: Call): Promise<TeamReport> {
    const { dir } = plan;
    return this.mutex.run(dir, async () => {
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
        warnings: [...this.services.tmux.takeConfNotes(), ...plan.warnings, ...warnings],
      };
    });
  }

  open(seating: Seating, call: Call): Promise<SeatReport> {
    checkIsTeam(seating.dir);
    return this.mutex.run(seating.dir, () => this.seat(seating, call));
  }

  begin(dir: string): Promise<Result<'team.begin'>> {
    checkIsTeam(dir);
    return this.mutex.run(dir, () => this.setToWork(dir));
  }

  /** Reads no file, so that a team whose file is broken or gone can be stopped. */
  stop(dir: string): Promise<Result<'team.stop'>> {
    return this.mutex.run(dir, async () => {
      const members = this.membersOf(dir);
      if (members.length === 0) checkIsTeam(dir);
      const notes = await this.services.tabWorktrees.close(members);
      return { tabs: members.map((tab) => tab.view()), notes };
    });
  }

  /** With those whose pane is gone. */
  private membersOf(dir: string): Tab[] {
    return this.services.registry.all().filter(({ record: { team } }) => team?.dir === dir && !team.host);
  }

  private liveMembersOf(dir: string): Tab[] {
    return this.membersOf(dir).filter((tab) => tab.live);
  }

  /** `cs restore` gives each tab a window of its own. */
  private arrangeRestored(): void {
    const { registry } = this.services;
    const lost = new WeakSet(registry.all().filter((tab) => !tab.live));
    registry.changed.on((tab) => {
      const dir = tab.record.team?.dir;
      if (!tab.live) lost.add(tab);
      else if (lost.delete(tab) && dir) {
        this.grids.noteNewPane(tab);
        inBackground(
          'arranging a grid',
          this.mutex.run(dir, () => this.grids.arrangeIfDue(dir, this.liveMembersOf(dir))),
        );
      }
    });
  }

  private async seat(seating: Seating, call: Call): Promise<SeatReport> {
    const { dir, seat } = seating;
    // A team that is loaded from elsewhere stays in its workspace, or it would start a second time.
    const workspace =
      this.membersOf(dir).find((tab) => tab.live || tab.record.gone?.lost)?.record.workspace ?? call.caller.workspace;
    const caller = { ...call.caller, workspace, everywhere: false };
    this.identities.holdBack(dir);
    try {
      const { tab, outcome, warning } = await takeSeat(this.services, seating, { ...call, caller });
      if (outcome === 'started') this.grids.noteNewPane(tab);
      return { handle: seat.name, outcome, error: null, warning, tab: tab.view() };
    } catch (error) {
      return failure(seat.name, toWireError(error).message);
    }
  }

  private async setToWork(dir: string): Promise<Result<'team.begin'>> {
    const { tmux } = this.services;
    const members = this.liveMembersOf(dir);
    const warnings = await this.grids.arrangeIfDue(dir, members);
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
    const failed = (await Promise.all(failures)).flat();
    const config = this.services.config.readOrLastGood();
    return { failed, warnings: [...warnings, ...members.flatMap((tab) => mcpWarnings(tab, config))] };
  }
}
