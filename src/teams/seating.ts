// Gives one seat of a plan its tab.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { ConfigFile } from '../config/config.js';
import { CsError } from '../protocol/errors.js';
import type { Call } from '../protocol/handlers.js';
import type { Outcome, Seat } from '../protocol/methods/team.js';
import type { Sending } from '../queue/sending.js';
import type { Adoption } from '../tabs/adoption.js';
import { bareShell } from '../tabs/command-line.js';
import { closeTabs, openInWorktree } from '../tabs/in-worktree.js';
import type { Lifecycle } from '../tabs/lifecycle.js';
import { nameInUse, planTab } from '../tabs/plan.js';
import type { TabRegistry } from '../tabs/registry.js';
import { callerTab, lookAt, tabsOfWorkspace } from '../tabs/select.js';
import type { Tab } from '../tabs/tab.js';
import { workspaceOf } from '../tabs/workspace.js';
import type { Tmux } from '../tmux/tmux.js';
import { CONFIG_FILE } from './plan.js';

export interface TeamServices {
  tmux: Tmux;
  config: ConfigFile;
  registry: TabRegistry;
  lifecycle: Lifecycle;
  adoption: Adoption;
  sending: Sending;
}

export interface Seating {
  dir: string;
  seat: Seat;
  callerEnv?: Record<string, string>;
}

interface Seated {
  tab: Tab;
  outcome: Outcome;
}

async function tabNamed(name: string, registry: TabRegistry, call: Call): Promise<Tab | undefined> {
  const [seen] = await lookAt(tabsOfWorkspace(registry, call).filter((tab) => tab.name === name));
  return seen?.tab;
}

/** A tab that others know as an agent, or as part of a team, keeps its name. */
function mayBecomeHost({ record, status }: Tab, workspace: string): boolean {
  return record.workspace === workspace && !record.team && !record.command && !status.agent;
}

async function seatHost(services: TeamServices, { dir, seat, callerEnv }: Seating, call: Call): Promise<Seated> {
  const { registry, lifecycle, adoption, config } = services;
  const { name, group } = seat;
  const team = { dir, host: true };
  const present = await tabNamed(name, registry, call);
  if (present?.record.team && !present.record.team.host) throw nameInUse(name);
  if (present) {
    present.save({ team });
    return { tab: present, outcome: 'running' };
  }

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
  const { registry, lifecycle, config, sending } = services;
  const { dir, seat, callerEnv } = seating;
  const { name, group, command, preset, env, mcpEnv, position, worktree = false } = seat;
  const present = await tabNamed(name, registry, call);
  if (present) checkIsMember(present, seating);
  if (present && !present.record.exit) {
    present.save({ team: { ...present.record.team, dir, position } });
    return { tab: present, outcome: present.record.requestId === call.id ? 'started' : 'running' };
  }

  const { prompt, ...plan } = planTab({ name, group, command, preset, env, callerEnv }, call.caller, config.read());
  const isShell = !plan.command || bareShell(plan.command);
  const identity = isShell ? undefined : [seat.identity, prompt].filter(Boolean).join('\n\n') || undefined;
  const membership = { mcpEnv, team: { dir, position, identity } };
  let tab = present;
  if (tab && !tab.record.adopted && worktree === (tab.record.worktree !== undefined)) {
    // In place, so that its log and draft stay; and as the file has it now, which may have been put right.
    tab.save({ group, command: plan.command, harness: plan.harness, env: plan.env, ...membership });
    await lifecycle.restart(tab, call.id);
  } else {
    if (tab) await closeTabs(services, [tab], true);
    const member = { ...plan, ...membership };
    tab = await (worktree ? openInWorktree(services, member, call) : lifecycle.open(member, call));
  }
  if (isShell && prompt)
    await sending.send({ selector: { name: tab.id }, content: { as: 'whatever-runs', text: prompt } }, call);
  return { tab, outcome: 'started' };
}

export const takeSeat = (services: TeamServices, seating: Seating, call: Call): Promise<Seated> =>
  (seating.seat.host ? seatHost : seatMember)(services, seating, call);
