import { type Command, clientOf, leaf, type Register, wholeNumber } from '../support/command.js';
import { type OneTabOptions, TAB_NAME, theTab } from '../support/naming.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

interface Options extends OneTabOptions {
  lines?: number;
  ansi?: boolean;
}

export const scrollback: Register = (parent) =>
  leaf(parent, 'scrollback [name]', {
    summary: "Print a tab's history and screen, with wrapped lines joined",
    examples: ['cs t scrollback -t build --lines 50'],
    remote: true,
  })
    .option(...TAB_NAME)
    .option('--lines <count>', 'only the last lines', wholeNumber)
    .option('--ansi', 'keep colours and styles')
    .action(async (given: string | undefined, options: Options, command: Command) => {
      const { lines, ansi } = options;
      const name = theTab(options, given);
      const { text, alternateScreen } = await clientOf(command).call('tabs.scrollback', { name, lines, ansi });
      if (alternateScreen) {
        note(
          `"${name}" is on the alternate screen, which has no history; \`cs ask\` gives whole replies, and \`cs terminal log\` all output`,
        );
      }
      report(options, { text, alternate_screen: alternateScreen }, text);
    });
