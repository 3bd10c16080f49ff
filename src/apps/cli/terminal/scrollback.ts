import {
  type Command,
  type CommonOptions,
  clientOf,
  leaf,
  type Register,
  TAB_NAME,
  wholeNumber,
} from '../support/command.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

interface Options extends CommonOptions {
  tabName: string;
  lines?: number;
  ansi?: boolean;
}

export const scrollback: Register = (parent) =>
  leaf(parent, 'scrollback', {
    summary: "Print a tab's history and screen, with wrapped lines joined",
    examples: ['cs t scrollback -t build --lines 50'],
    remote: true,
  })
    .requiredOption(...TAB_NAME)
    .option('--lines <count>', 'only the last lines', wholeNumber)
    .option('--ansi', 'keep colours and styles')
    .action(async (options: Options, command: Command) => {
      const { tabName: name, lines, ansi } = options;
      const { text, alternateScreen } = await clientOf(command).call('tabs.scrollback', { name, lines, ansi });
      if (alternateScreen) {
        note(
          `"${name}" is on the alternate screen, which has no history; \`cs ask\` gives whole replies, and \`cs terminal log\` all output`,
        );
      }
      report(options, { text, alternate_screen: alternateScreen }, text);
    });
