import { CsError } from '../../protocol/errors.js';
import { type Command, clientOf, leaf, type Register } from './support/command.js';
import { note } from './support/output.js';
import { fail } from './support/result.js';

export const dash: Register = (parent) =>
  leaf(parent, 'dash', {
    summary: 'See every tab live, those that need you first, and act on them',
    details: 'It shows every workspace and node; with -C, one workspace. Press ? there for the keys.',
    silent: true,
  }).action(async (_options: unknown, command: Command) => {
    if (!process.stdin.isTTY || !process.stdout.isTTY)
      throw new CsError('failed', 'the dashboard needs a terminal; use `cs terminal list` or `cs events`');
    const { runDash } = await import('../screens/dash/main.js');
    const client = clientOf(command);
    const onLongWait = () => note('finishing what you asked for; Ctrl-C leaves now, and cancels a merge');
    for (const { text, tone } of await runDash(client, client.caller.workspace === undefined, onLongWait))
      if (tone === 'good') note(text);
      else fail(new CsError('failed', text));
  });
