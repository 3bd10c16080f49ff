import { Option } from 'commander';
import { shortfall } from '../../../client/receipts.js';
import {
  type BlockingOptions,
  type Command,
  clientOf,
  giveUpSignal,
  leaf,
  type Register,
  type SelectorOptions,
  selectorOf,
  withBlocking,
  withSelector,
} from '../support/command.js';
import { note } from '../support/output.js';
import { report } from '../support/result.js';

interface Options extends SelectorOptions, BlockingOptions {
  exit?: boolean;
  match?: string;
}

export const wait: Register = (parent) =>
  withBlocking(
    withSelector(
      leaf(parent, 'wait', {
        summary: 'Block until every selected tab is idle with an empty queue, or has exited',
        examples: ['cs t wait -g workers --timeout 1h', "cs t wait -t server --match 'listening on \\d+'"],
        remote: true,
      }),
    ),
  )
    .addOption(new Option('--exit', 'wait for its program to exit instead').conflicts('match'))
    .option('--match <regex>', "wait for a match in what it has printed since cs's last write instead")
    .action(async (options: Options, command: Command) => {
      const request = {
        selector: selectorOf(options),
        exit: options.exit,
        match: options.match,
        maxHoldMs: options.maxHold,
      };
      const signal = giveUpSignal(options, '`cs explain NAME` says what a tab is doing');
      const { tabs, failed = [] } = await clientOf(command).call('tabs.wait', request, { signal });
      report(options, { tabs }, []);
      for (const message of failed) note(shortfall(message, 'reply')?.message ?? message.id);
    });
