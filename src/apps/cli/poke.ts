import { Option } from 'commander';
import { type Command, clientOf, leaf, type Register } from './support/command.js';
import { type ProseOptions, proseOf, withProseFlags } from './support/prose.js';
import { delay, timeToCome } from './support/schedule.js';
import { sendAndReport, WAIT_FLAG } from './support/sending.js';

export const poke: Register = (parent) =>
  withProseFlags(
    leaf(parent, 'poke [words...]', {
      summary: 'Send prose to an agent, as a turn of its own once it is free',
      details:
        'It arrives as "[from <sender>] <text>", so nothing in it is a command. A text of - reads standard input.',
      examples: [
        "cs poke @@Worker 'then run the tests'",
        "cs poke -g reviewers --wait 'look at the diff'",
        "cs poke @@Worker -- '-v is broken'",
      ],
      remote: true,
    }),
  )
    .option(...WAIT_FLAG)
    .addOption(new Option('--in <duration>', 'hold it for this long, while others go').argParser(delay).conflicts('at'))
    .option('--at <time>', 'hold it until HH:MM (the next one, local) or an ISO 8601 time', (text) => timeToCome(text))
    .action(async (words: string[], options: ProseOptions, command: Command) => {
      const client = clientOf(command);
      const { selector, content } = await proseOf(words, options, client);
      await sendAndReport(client, selector, content, options);
    });
