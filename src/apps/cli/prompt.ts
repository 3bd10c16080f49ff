import { CsError } from '../../protocol/errors.js';
import { type AttachOptions, storeAttachments, withAttach } from './support/attachments.js';
import { type Command, clientOf, leaf, type Register } from './support/command.js';
import { type OneTabOptions, TAB_NAME, tabIfAny } from './support/naming.js';
import { report } from './support/result.js';

interface Options extends OneTabOptions, AttachOptions {
  client?: string;
  pane?: string;
}

export const prompt: Register = (parent) =>
  withAttach(
    leaf(parent, 'prompt [name]', {
      summary: 'Open Rich Prompt, a markdown editor over the bottom of a tab',
      details:
        'With no name it is for the active pane, which is adopted if need be. Alt+Enter or Ctrl+S submits through the queue, and Esc hides it. With --attach no editor opens: the file is added to the draft.',
      examples: ['cs prompt @@Worker', 'ssh box cs prompt @@Worker --attach - < screenshot.png'],
    }),
  )
    .option(...TAB_NAME)
    .option('--client <name>', 'the tmux client to open it on (for key bindings)')
    .option('--pane <id>', 'the pane to open it for (for key bindings)')
    .action(async (given: string | undefined, options: Options, command: Command) => {
      const name = tabIfAny(options, given);
      const client = clientOf(command);
      if (!options.attach) {
        const editor = process.env.VISUAL || process.env.EDITOR || undefined;
        const opened = await client.call('prompt.open', { name, client: options.client, pane: options.pane, editor });
        return report(options, opened, []);
      }
      if (name === undefined) throw new CsError('usage', "--attach needs the tab's name; see `cs terminal list`");
      const paths = (await storeAttachments(client, { name }, options.attach, true)).map(({ path }) => path);
      report(options, { paths }, paths);
    });
