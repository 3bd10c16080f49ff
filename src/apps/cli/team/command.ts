import { group, type Register } from '../support/command.js';
import { teamForm } from './form.js';
import { loadTeam, newTeam } from './start.js';
import { teamStatus } from './status.js';
import { beginTeam, openSeat } from './steps.js';
import { stopTeam } from './stop.js';

export const team: Register = (parent) => {
  const team = group(parent, 'team', {
    summary: 'Start and stop a crew of agents; alone, it opens a form',
    remote: true,
  });
  for (const register of [newTeam, loadTeam, teamStatus, stopTeam, openSeat, beginTeam]) register(team);
  team.helpCommand(true).allowExcessArguments().action(teamForm);
};
