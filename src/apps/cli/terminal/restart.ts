import { type Command, clientOf, leaf, type Register } from '../support/command.js';
import { type SelectorOptions, selectorOf, withSelector } from '../support/naming.js';
import { report } from '../support/result.js';

export const restart: Register = (parent) =>
  withSelector(
    leaf(parent, 'restart [names...]', {
      summary: 'Relaunch tabs in place, dropping their queues',
      details: "Each keeps its id, command, directory and environment, but takes your login's SSH agent and display.",
      examples: ['cs t r -t @@Worker', 'cs t r -g parser --resume'],
      remote: true,
    }),
  )
    .option('--resume', "continue each agent's own conversation")
    .option('--keep-queue', 'keep what is waiting, and carry on a message that persists')
    .action(
      async (
        names: string[],
        options: SelectorOptions & { resume?: boolean; keepQueue?: boolean },
        command: Command,
      ) => {
        const { tabs } = await clientOf(command).call('tabs.restart', {
          selector: selectorOf(options, names),
          resume: options.resume,
          keepQueue: options.keepQueue,
          callerEnv: process.env as Record<string, string>,
        });
        report(
          options,
          { tabs },
          tabs.map((tab) => tab.name),
        );
      },
    );
