import { type Command, clientOf, giveUpSignal, leaf, type Register, TIMEOUT } from './support/command.js';
import { filterOf, type SelectorOptions, withSelector } from './support/naming.js';
import { exitWhenUnread, print } from './support/output.js';

export const events: Register = (parent) =>
  withSelector(
    leaf(parent, 'events [names...]', {
      summary: 'Stream every change to tabs, messages and surveys, as JSON lines',
      details: 'The first line is a snapshot. It runs until it is interrupted.',
      examples: [`cs events | jq -r 'select(.event == "notification").text'`, 'cs events -g parser'],
      remote: true,
    }),
  )
    .option('--all', 'every workspace')
    .option(...TIMEOUT)
    .action(
      async (
        names: string[],
        { all, timeout, ...options }: SelectorOptions & { all?: boolean; timeout?: number },
        command: Command,
      ) => {
        exitWhenUnread(0);
        await clientOf(command).call(
          'events.watch',
          { selector: filterOf(options, names), all },
          {
            signal: giveUpSignal({ timeout }, 'later events are not shown'),
            onEvent: (change) => print(JSON.stringify(change)),
          },
        );
      },
    );
