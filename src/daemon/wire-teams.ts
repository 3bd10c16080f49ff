import { inBackground } from '../base/system/diagnostics.js';
import { tabsOfWorkspace } from '../core/tabs/select.js';
import { planLoad, planNew, teamDir } from '../features/teams/plan.js';
import { statusOf } from '../features/teams/status.js';
import { Teams } from '../features/teams/teams.js';
import type { Handlers } from '../protocol/handlers.js';
import type { teamMethods } from '../protocol/methods/team.js';
import type { Core } from './core.js';

export function wireTeams(core: Core): Handlers<typeof teamMethods> {
  const { registry, config } = core;
  const teams = new Teams(core);
  registry.removed.on(({ tab }) => inBackground(`releasing the worktree of ${tab.id}`, core.tabWorktrees.release(tab)));
  return {
    async 'team.new'({ callerEnv, ...team }, call) {
      const plan = await planNew(team, { caller: call.caller, callerEnv, config: config.read() });
      return teams.start(plan, callerEnv, call);
    },
    async 'team.load'({ dir, callerEnv }, call) {
      const plan = await planLoad(dir, { caller: call.caller, callerEnv, config: config.read() });
      return teams.start(plan, callerEnv, call);
    },
    async 'team.status'({ dir, callerEnv }, call) {
      const setting = { caller: call.caller, callerEnv, config: config.read() };
      const dirs = dir
        ? [dir]
        : new Set(
            tabsOfWorkspace(registry, call).flatMap(({ record: { team } }) => (team && !team.host ? team.dir : [])),
          );
      const each = [...dirs].map(async (one) => statusOf(await planLoad(one, setting), registry, core, setting.config));
      return { teams: await Promise.all(each) };
    },
    'team.stop': ({ dir }, call) => teams.stop(teamDir(dir, call.caller)),
    'team.open': (seating, call) => teams.open({ ...seating, dir: teamDir(seating.dir, call.caller) }, call),
    'team.begin': ({ dir }, call) => teams.begin(teamDir(dir, call.caller)),
  };
}
