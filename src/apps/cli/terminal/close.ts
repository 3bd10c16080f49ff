import {
  type Command,
  clientOf,
  leaf,
  type Register,
  type SelectorOptions,
  selectorOf,
  withSelector,
} from '../support/command.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

export const close: Register = (parent) =>
  withSelector(
    leaf(parent, 'close', {
      summary: 'End tabs, and discard their queues, logs and draft folders',
      details: 'An adopted pane is only let go of.',
      examples: ['cs t close -g reviewers'],
      remote: true,
    }),
  )
    .option('--kill', 'end an adopted pane too')
    .action(async (options: SelectorOptions & { kill?: boolean }, command: Command) => {
      const { tabs, notes = [] } = await clientOf(command).call('tabs.close', {
        selector: selectorOf(options),
        kill: options.kill,
      });
      notes.forEach(note);
      report(
        options,
        { tabs },
        tabs.map((tab) => tab.name),
      );
    });
