import { Option } from 'commander';
import { CsError } from '../../protocol/errors.js';
import { type Command, clientOf, leaf, type Register } from './support/command.js';
import { sendEach } from './support/each.js';
import { FLAG_GROUPS, type ProseOptions, proseOf, withProseFlags } from './support/prose.js';
import { delay, timeToCome } from './support/schedule.js';
import { sendAndReport, WAIT_FLAG } from './support/sending.js';
import { termsOf } from './support/terms.js';

export const poke: Register = (parent) =>
  withProseFlags(
    leaf(parent, 'poke [words...]', {
      summary: 'Queue a message for an agent, to go when it is free',
      details:
        'It arrives as "[from <sender>] <text>", so nothing in it is a command. A last word of - adds standard input. A pane such as %3 becomes a tab.',
      examples: [
        "cs poke @@Worker 'then run the tests'",
        "cs poke -g reviewers --wait 'look at the diff'",
        "cs poke @@Worker -- '-v is broken'",
        "cs poke -g crew --any --each tasks.txt --branch night --check 'npm test'",
      ],
      remote: true,
    }),
  )
    .optionsGroup(FLAG_GROUPS.timing)
    .option(...WAIT_FLAG)
    .addOption(new Option('--in <duration>', 'hold it for this long, while others go').argParser(delay).conflicts('at'))
    .option('--at <time>', 'hold it until HH:MM (the next one, local) or an ISO 8601 time', (text) => timeToCome(text))
    .optionsGroup(FLAG_GROUPS.tasks)
    .addOption(
      new Option('--each <file>', 'one message for each line of a file, or of standard input for -').conflicts([
        'attach',
        'coalesce',
      ]),
    )
    .option('--jsonl', 'with --each: a line is {text, key?, after?, check?, branch?}, as in a .jsonl file')
    .action(async (words: string[], options: ProseOptions & { jsonl?: boolean }, command: Command) => {
      const client = clientOf(command);
      if (options.each !== undefined) return sendEach(client, options.each, words, options);
      if (options.jsonl) throw new CsError('usage', '--jsonl is for a file of tasks; add --each FILE');
      const terms = await termsOf(options);
      const { selector, content } = await proseOf(words, options, client);
      await sendAndReport(client, selector, content, options, terms);
    });
