import { CsError } from '../../../protocol/errors.js';
import { type Command, clientOf, leaf, type Register } from '../support/command.js';
import { type OneTabOptions, onlyOneGroup, onlyOneTab } from '../support/naming.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

export const adopt: Register = (parent) =>
  leaf(parent, 'adopt [pane]', {
    summary: 'Make a tab of a running pane, without disturbing it',
    details: "The default is the caller's pane. Adopting again renames.",
    examples: ['cs t adopt --tab-name=@@Me', 'cs t adopt %3 -t @@Reviewer', 'cs t adopt --all'],
    remote: true,
  })
    .option('-t, --tab-name <name>', 'its name (default: after its program)', onlyOneTab)
    .option('-g, --tab-group <group>', 'its group (default: "default")', onlyOneGroup)
    .option('--all', 'every pane that runs an agent')
    .action(
      async (
        pane: string | undefined,
        options: OneTabOptions & { tabGroup?: string; all?: boolean },
        command: Command,
      ) => {
        const { all, tabName: name, tabGroup: group } = options;
        if (all && (pane || name))
          throw new CsError('usage', '--all names the panes itself; pass it without a pane or --tab-name');
        const { tabs } = await clientOf(command).call('tabs.adopt', { pane, all, name, group });
        report(
          options,
          all ? { tabs } : tabs[0],
          tabs.map((tab) => tab.name),
        );
        if (tabs.length === 0) note('no pane runs an agent that is not a tab already');
      },
    );
