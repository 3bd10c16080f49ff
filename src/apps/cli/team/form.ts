import { CsError } from '../../../protocol/errors.js';
import { type Command, clientOf } from '../support/command.js';
import { reportTeam } from './report.js';
import { startTeam } from './start.js';

/** What `cs terminal team` does alone. */
export async function teamForm(_options: unknown, command: Command): Promise<void> {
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
