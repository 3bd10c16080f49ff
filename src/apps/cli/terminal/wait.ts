import { Option } from 'commander';
import { shortfall } from '../../../client/receipts.js';
import {
  type BlockingOptions,
  type Command,
  clientOf,
  giveUpSignal,
  leaf,
  type Register,
  withBlocking,
} from '../support/command.js';
import { type SelectorOptions, selectorOf, withSelector } from '../support/naming.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

interface Options extends SelectorOptions, BlockingOptions {
  exit?: boolean;
  match?: string;
}

export const wait: Register = (parent) =>
  withBlocking(
    withSelector(
      leaf(parent, 'wait [names...]', {
        summary: 'Block until every selected tab is idle with an empty queue, or has exited',
        examples: ['cs t wait -g workers --timeout 1h', "cs t wait -t server --match 'listening on \\d+'"],
        remote: true,
      }),
    ),
  )
    .addOption(new Option('--exit', 'wait for its program to exit instead').conflicts('match'))
    .option('--match <regex>', "wait for a match in what it has printed since cs's last write instead")
    .action(async (names: string[], options: Options, command: Command) => {
      const request = {
        selector: selectorOf(options, names),
        exit: options.exit,
        match: options.match,
        maxHoldMs: options.maxHold,
      };
      const signal = giveUpSignal(options, '`cs explain NAME` says what a tab is doing');
      const { tabs, failed = [] } = await clientOf(command).call('tabs.wait', request, { signal });
      report(options, { tabs }, []);
      for (const message of failed) note(shortfall(message, 'reply')?.message ?? message.id);
    });
