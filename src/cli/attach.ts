import { CsError } from '../protocol/errors.js';
import { enclosingTmuxSocket } from '../protocol/paths.js';
import { type Command, clientOf, leaf, type Register } from './support/command.js';

export const attach: Register = (parent) =>
  leaf(parent, 'attach [name]', {
    summary: 'Go to a tab, from inside or outside tmux',
    details: "With no name, it goes to the workspace's first tab.",
    examples: ['cs attach @@Worker'],
    silent: true,
  }).action(async (name: string | undefined, _options: unknown, command: Command) => {
    const client = clientOf(command);
    const { pane, tmux, socket } = await client.call('tabs.locate', { name });
    client.close();
    const inside = enclosingTmuxSocket() === socket;
    if (!inside && !process.stdin.isTTY)
      throw new CsError('failed', 'attaching needs a terminal; use `cs terminal scrollback` to read a tab');
    const { spawnSync } = await import('node:child_process');
    const go = [
      'select-window',
      '-t',
      pane,
      ';',
      'select-pane',
      '-t',
      pane,
      ';',
      inside ? 'switch-client' : 'attach-session',
      '-t',
      pane,
    ];
    const env = inside ? process.env : { ...process.env, TMUX: undefined };
    process.exitCode = spawnSync(tmux, ['-S', socket, ...go], { stdio: 'inherit', env }).status ?? 1;
  });
