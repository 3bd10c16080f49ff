import { type Command, type CommonOptions, clientOf, leaf, type Register } from '../support/command.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

export const stopTeam: Register = (parent) =>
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
