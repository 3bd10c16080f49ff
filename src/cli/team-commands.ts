import { completion } from './completion.js';
import { group, type Register } from './support/command.js';
import { teamForm } from './team/form.js';
import { loadTeam, newTeam } from './team/start.js';
import { beginTeam, openSeat } from './team/steps.js';
import { stopTeam } from './team/stop.js';

const team: Register = (parent) => {
  const team = group(parent, 'team', {
    summary: 'Start and stop a crew of agents; alone, it opens a form',
    remote: true,
  });
  for (const register of [newTeam, loadTeam, stopTeam, openSeat, beginTeam]) register(team);
  team.helpCommand(true).allowExcessArguments().action(teamForm);
};

export const teamCommands: { top: Register[]; terminal: Register[] } = { top: [completion], terminal: [team] };
