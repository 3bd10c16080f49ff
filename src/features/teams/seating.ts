// Gives one seat of a plan its tab.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ConfigFile } from '../../core/config/config.js';
import type { Adoption } from '../../core/tabs/adoption.js';
import { bareShell } from '../../core/tabs/command-line.js';
import type { Lifecycle } from '../../core/tabs/lifecycle.js';
import { nameInUse, planTab } from '../../core/tabs/plan.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { callerTab, lookAt, tabsOfWorkspace } from '../../core/tabs/select.js';
import type { Tab } from '../../core/tabs/tab.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Call } from '../../protocol/handlers.js';
import type { Outcome, Seat } from '../../protocol/methods/team.js';
import type { Tmux } from '../../terminal/tmux/tmux.js';
import type { Enqueuer } from '../../work/queue/enqueuer.js';
import type { TabWorktrees } from '../../work/worktrees/tabs-in-worktrees.js';
import { CONFIG_FILE } from './plan.js';

export interface TeamServices {
  tmux: Tmux;
  config: ConfigFile;
  registry: TabRegistry;
  lifecycle: Lifecycle;
  adoption: Adoption;
  enqueuer: Enqueuer;
  tabWorktrees: TabWorktrees;
}

export interface Seating {
  dir: string;
  seat: Seat;
  callerEnv?: Record<string, string>;
}

interface Seated {
  tab: Tab;
  outcome: Outcome;
  warning?: string;
}

async function tabNamed(name: string, registry: TabRegistry, call: Call): Promise<Tab | undefined> {
  const [seen] = await lookAt(tabsOfWorkspace(registry, call).filter((tab) => tab.name === name));
  return seen?.tab;
}

/** The team's tab of that name, if it went with its tmux server. */
async function lostTab({ registry, lifecycle }: TeamServices, { dir, seat }: Seating): Promise<Tab | undefined> {
  const theirs = () => registry.all().filter(({ name, record }) => name === seat.name && record.team?.dir === dir);
  if (theirs().length > 0) await lifecycle.naming(async () => {});
  return theirs().find(({ record }) => record.gone?.lost);
}

/** A tab that others know as an agent, or as part of a team, keeps its name. */
function mayBecomeHost({ record, status }: Tab, workspace: string): boolean {
  return record.workspace === workspace && !record.team && !record.command && !status.agent;
}

async function seatHost(services: TeamServices, seating: Seating, call: Call): Promise<Seated> {
  const { registry, lifecycle, adoption, config } = services;
  const { dir, seat, callerEnv } = seating;
  const { name, group } = seat;
  const team = { dir, host: true };
  const present = await tabNamed(name, registry, call);
  if (present?.record.team && !present.record.team.host) throw nameInUse(name);
  if (present) {
    present.save({ team });
    return { tab: present, outcome: 'running' };
  }

  // Otherwise `cs restore` would bring a second host.
  const lost = await lostTab(services, seating);
  if (lost) await lifecycle.close(lost);
  const workspace = workspaceOf(call.caller);
  const own = callerTab(registry, call);
  const adoptable = call.caller.pane && (!own || mayBecomeHost(own, workspace));
  const [adopted] = adoptable
    ? await adoption.adopt({ name, group }, { ...call, caller: { ...call.caller, workspace } })
    : [];
  if (adopted) {
    adopted.save({ team });
    return { tab: adopted, outcome: 'adopted' };
  }
  const plan = planTab({ name, group, callerEnv }, call.caller, config.read());
  return { tab: await lifecycle.open({ ...plan, team }, call), outcome: 'started' };
}

/** A tab of that name and group is the member, whoever opened it, unless it is another team's. */
function checkIsMember({ record }: Tab, { dir, seat }: Seating): void {
  const { team } = record;
  if (team?.dir === dir && !team.host) return;
  if (team && existsSync(join(team.dir, CONFIG_FILE))) {
    throw new CsError('failed', `that name is in use by the team in ${team.dir}; stop that team, or change the handle`);
  }
  if (record.group !== seat.group) throw nameInUse(seat.name);
}

async function seatMember(services: TeamServices, seating: Seating, call: Call): Promise<Seated> {
  const { registry, lifecycle, config, enqueuer } = services;
  const { dir, seat, callerEnv } = seating;
  const { name, group, command, preset, env, mcpEnv, position, restart, worktree = false } = seat;
  const request = { name, group, command, preset, env, restart, callerEnv };
  const { prompt, ...plan } = planTab(request, call.caller, config.read());
  const isShell = !plan.command || bareShell(plan.command);
  const identity = isShell ? undefined : [seat.identity, prompt].filter(Boolean).join('\n\n') || undefined;
  const membership = { mcpEnv, team: { dir, position, identity } };

  const running = await tabNamed(name, registry, call);
  if (running) checkIsMember(running, seating);
  const lost = running ? undefined : await lostTab(services, seating);
  const present = running ?? lost;
  const hadExited = present?.record.exit !== undefined;
  if (running && !hadExited) {
    running.save({ team: { ...running.record.team, dir, position } });
    return { tab: running, outcome: running.record.requestId === call.id ? 'started' : 'running' };
  }
  if (lost) {
    // As `cs restore` does it, so that neither its queue nor its conversation is left behind.
    const reopener = { requestId: `${call.id}-lost`, pane: call.caller.pane, env: callerEnv };
    const { resumed } = await lifecycle.reopen(lost, reopener);
    lost.save({ team: { dir, position, identity: resumed ? undefined : identity } });
    if (!hadExited) return { tab: lost, outcome: 'started' };
  }

  let tab = present;
  let warning: string | undefined;
  if (tab && !tab.record.adopted && worktree === (tab.record.worktree !== undefined)) {
    // Restarts in place, keeping the log and draft, with the team file's present settings.
    tab.save({
      group,
      command: plan.command,
      harness: plan.harness,
      env: plan.env,
      chosenEnv: plan.chosenEnv,
      ...membership,
    });
    await lifecycle.restart(tab, call.id);
    // Set only after the restart, or the old exit would trigger a second relaunch.
    tab.save({ restart: plan.restart });
  } else {
    if (tab) await services.tabWorktrees.close([tab], true);
    const member = { ...plan, ...membership };
    if (worktree)
      ({ tab, warning } = await services.tabWorktrees.open(member, call, { setUpCommand: seat.worktreeSetup }));
    else tab = await lifecycle.open(member, call);
  }
  if (isShell && prompt)
    await enqueuer.send({ selector: { name: tab.id }, content: { as: 'whatever-runs', text: prompt } }, call);
  return { tab, outcome: 'started', warning };
}

export const takeSeat = (services: TeamServices, seating: Seating, call: Call): Promise<Seated> =>
  (seating.seat.host ? seatHost : seatMember)(services, seating, call);
