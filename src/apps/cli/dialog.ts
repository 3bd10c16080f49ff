import { CUT_OFF, type DialogView, NO_OPTIONS } from '../../protocol/dialogs.js';
import {
  type Command,
  type CommonOptions,
  clientOf,
  group,
  leaf,
  type Register,
  wholeNumber,
} from './support/command.js';
import { filterOf, type SelectorOptions, withSelector } from './support/naming.js';
import { harmless, note } from './support/output.js';
import { report } from './support/result.js';

/** The bar keeps a line of the text from passing for an option, or for another dialog. */
function describe({ id, tab, workspace, text, options, descriptions, cut_off }: DialogView): string {
  const lines = [
    `${id}  ${tab}  ${workspace}`,
    text.replace(/^/gm, '  │ '),
    ...options.map((label, at) => `  [${at + 1}] ${[label, descriptions[at]].filter(Boolean).join(': ')}`),
    ...(cut_off ? [`  ${CUT_OFF}`] : []),
    ...(options.length === 0 ? [`  ${NO_OPTIONS}`] : []),
  ];
  return harmless(lines.join('\n'));
}

export const dialog: Register = (parent) => {
  const command = group(parent, 'dialog', { summary: "List and answer the agents' open dialogs", remote: true });

  withSelector(
    leaf(command, 'list [names...]', {
      summary: 'Print each open dialog, with its id and options',
      details: 'It covers every workspace; with -C, one.',
      examples: ['cs dialog list', 'cs dialog list -t @@Worker --json'],
      remote: true,
    }),
  ).action(async (names: string[], options: SelectorOptions, self: Command) => {
    const client = clientOf(self);
    const selector = filterOf(options, names);
    const { dialogs } = await client.call('dialogs.list', { selector, all: client.caller.workspace === undefined });
    report(options, dialogs, dialogs.map(describe).join('\n\n'));
    if (dialogs.length === 0 && !options.json) note('no dialog is open');
  });

  leaf(command, 'answer', {
    summary: 'Choose an option in a dialog, and print its label',
    details: 'An id is good for one showing. If that has closed, nothing is typed and it exits 1.',
    examples: ['cs dialog answer d1a2b3c4 2'],
    remote: true,
  })
    .argument('<dialog>', "the dialog's id")
    .argument('<number>', 'the option, from 1', wholeNumber)
    .action(async (id: string, number: number, options: CommonOptions, self: Command) => {
      const answered = await clientOf(self).call('dialogs.answer', { id, number });
      report(options, answered, harmless(answered.label));
    });
};
