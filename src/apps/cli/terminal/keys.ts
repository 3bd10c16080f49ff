import {
  type Command,
  clientOf,
  leaf,
  type Register,
  type SelectorOptions,
  selectorOf,
  withSelector,
} from '../support/command.js';
import { report } from '../support/result.js';

export const keys: Register = (parent) =>
  withSelector(
    leaf(parent, 'keys <key...>', {
      summary: 'Press named keys now, past the queue and the gate',
      details: 'This is the way to interrupt, or to answer a dialog on purpose.',
      examples: ['cs t keys -t @@Worker Escape', 'cs t keys -t build C-c'],
      remote: true,
    }),
  ).action(async (keys: string[], options: SelectorOptions, command: Command) => {
    report(options, await clientOf(command).call('tabs.keys', { selector: selectorOf(options), keys }), []);
  });
