import { CsError } from '../../protocol/errors.js';
import { enclosingTmuxSocket } from '../../protocol/paths.js';
import { LOCAL } from '../../protocol/views.js';
import { unaliased } from '../../terminal/tmux/script.js';
import { drawnLiteral } from '../../terminal/tmux/status-line.js';
import { type Command, clientOf, leaf, type Register } from './support/command.js';
import { type OneTabOptions, TAB_NAME, tabIfAny } from './support/naming.js';
import { note } from './support/output.js';

export const attach: Register = (parent) =>
  leaf(parent, 'attach [name]', {
    summary: 'Go to a tab, from inside or outside tmux',
    details: "With no name, it goes to the workspace's first tab.",
    examples: ['cs attach @@Worker', "cs attach --node mac 'build box'"],
    silent: true,
    remote: true,
  })
    .option(...TAB_NAME)
    .action(async (name: string | undefined, options: OneTabOptions, command: Command) => {
      const client = clientOf(command);
      const { pane, tmux, socket, label } = await client.call('tabs.locate', { name: tabIfAny(options, name) });
      const nodes = options.node ? await client.call('nodes.list', {}, { node: LOCAL }) : [];
      const node = nodes.find(({ name, ssh }) => name === options.node && ssh);
      client.close();
      const inside = !node && enclosingTmuxSocket() === socket;
      if (!inside && !process.stdin.isTTY)
        throw new CsError('failed', 'attaching needs a terminal; use `cs terminal scrollback` to read a tab');
      const { spawnSync } = await import('node:child_process');
      const steps = ['select-window', 'select-pane', inside ? 'switch-client' : 'attach-session'];
      const go = steps.flatMap((step) => [';', unaliased(step), '-t', pane]).slice(1);
      if (label) {
        note(`going to ${label}`);
        go.push(';', unaliased('display-message'), '-d', '1500', `cs: ${drawnLiteral(label)} `);
      }
      if (node) {
        // ssh may not pass on a locale, without which tmux draws no UTF-8.
        process.exitCode = (await import('../../features/nodes/main.js')).runInTerminal(node, [
          tmux,
          '-u',
          '-S',
          socket,
          ...go,
        ]);
        return;
      }
      const env = inside ? process.env : { ...process.env, TMUX: undefined };
      process.exitCode = spawnSync(tmux, ['-S', socket, ...go], { stdio: 'inherit', env }).status ?? 1;
    });
