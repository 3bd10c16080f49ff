import { type Command, clientOf, leaf, type Register } from '../support/command.js';
import { type SelectorOptions, takeSelector, withSelector } from '../support/naming.js';
import { report } from '../support/result.js';

export const keys: Register = (parent) =>
  withSelector(
    leaf(parent, 'keys <key...>', {
      summary: 'Press named keys now, past the queue and the gate',
      details: 'This is the way to interrupt, or to answer a dialog on purpose.',
      examples: ['cs t keys -t @@Worker Escape', 'cs t keys build C-c'],
      remote: true,
    }).usage('[options] (<name> | -t <name> | -g <group>) <key...>'),
  ).action(async (words: string[], options: SelectorOptions, command: Command) => {
    const [selector, keys] = takeSelector(options, words);
    report(options, await clientOf(command).call('tabs.keys', { selector, keys }), []);
  });
