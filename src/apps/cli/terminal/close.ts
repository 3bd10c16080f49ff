import { type Command, clientOf, leaf, type Register } from '../support/command.js';
import { type SelectorOptions, selectorOf, withSelector } from '../support/naming.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

export const close: Register = (parent) =>
  withSelector(
    leaf(parent, 'close [names...]', {
      summary: 'End tabs, and discard their queues, logs and draft folders',
      details: 'An adopted pane is only let go of.',
      examples: ['cs t close build docs', 'cs t close -g reviewers'],
      remote: true,
    }),
  )
    .option('--kill', 'end an adopted pane too')
    .action(async (names: string[], options: SelectorOptions & { kill?: boolean }, command: Command) => {
      const { tabs, notes = [] } = await clientOf(command).call('tabs.close', {
        selector: selectorOf(options, names),
        kill: options.kill,
      });
      notes.forEach(note);
      report(
        options,
        { tabs },
        tabs.map((tab) => tab.name),
      );
    });
