import { CsError } from '../../../protocol/errors.js';
import { type Command, type CommonOptions, clientOf, group, leaf, type Register } from '../support/command.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';
import { reportTeam } from './report.js';
import { loadTeam, newTeam, startTeam } from './start.js';
import { teamStatus } from './status.js';
import { beginTeam, openSeat } from './steps.js';

const stopTeam: Register = (parent) =>
  leaf(parent, 'stop <dir>', {
    summary: "Close a team's members",
    details: "The host, the team's folder and every worktree that holds work stay.",
    examples: ['cs terminal team stop teams/parser'],
    remote: true,
  }).action(async (dir: string, options: CommonOptions, command: Command) => {
    const { tabs, notes } = await clientOf(command).call('team.stop', { dir });
    report(
      options,
      { tabs, notes },
      tabs.map((tab) => tab.name),
    );
    notes.forEach(note);
    if (tabs.length === 0) note('no member was running');
  });

/** What `cs terminal team` does alone. */
async function teamForm(_options: unknown, command: Command): Promise<void> {
  if (command.args.length > 0)
    throw new CsError('usage', `unknown command '${command.args[0]}'; use new, load or stop`);
  if (!process.stdin.isTTY || !process.stdout.isTTY || command.optsWithGlobals().node)
    throw new CsError(
      'usage',
      'the team form needs a terminal on this machine; use `cs terminal team new`, `load` or `stop`',
    );
  const client = clientOf(command);
  const { runTeamForm } = await import('../../screens/team-form/main.js');
  const report = await runTeamForm(client, (team) => startTeam(client, team));
  if (report) reportTeam({}, report);
}

export const team: Register = (parent) => {
  const team = group(parent, 'team', {
    summary: 'Start and stop a crew of agents; alone, it opens a form',
    remote: true,
  });
  for (const register of [newTeam, loadTeam, teamStatus, stopTeam, openSeat, beginTeam]) register(team);
  team.helpCommand(true).allowExcessArguments().action(teamForm);
};
