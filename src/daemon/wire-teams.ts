import { inBackground } from '../base/system/diagnostics.js';
import { releaseWorktree } from '../core/tabs/in-worktree.js';
import { planLoad, planNew, teamDir } from '../features/teams/plan.js';
import { Teams } from '../features/teams/teams.js';
import type { Handlers } from '../protocol/handlers.js';
import type { teamMethods } from '../protocol/methods/team.js';
import type { Core } from './core.js';

export function wireTeams(core: Core): Handlers<typeof teamMethods> {
  const { registry, config } = core;
  const teams = new Teams(core);
  registry.removed.on(({ tab }) => inBackground(`releasing the worktree of ${tab.id}`, releaseWorktree(tab, registry)));
  return {
    async 'team.new'({ callerEnv, ...team }, call) {
      const plan = await planNew(team, { caller: call.caller, callerEnv, config: config.read() });
      return teams.start(plan, callerEnv, call);
    },
    async 'team.load'({ dir, callerEnv }, call) {
      const plan = await planLoad(dir, { caller: call.caller, callerEnv, config: config.read() });
      return teams.start(plan, callerEnv, call);
    },
    'team.stop': ({ dir }, call) => teams.stop(teamDir(dir, call.caller)),
    'team.open': (seating, call) => teams.open({ ...seating, dir: teamDir(seating.dir, call.caller) }, call),
    'team.begin': ({ dir }, call) => teams.begin(teamDir(dir, call.caller)),
  };
}
