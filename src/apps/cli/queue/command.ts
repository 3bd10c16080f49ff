import type { MessageView } from '../../../protocol/views.js';
import {
  type BlockingOptions,
  type Command,
  type CommonOptions,
  clientOf,
  giveUpSignal,
  group,
  leaf,
  type Register,
  withBlocking,
} from '../support/command.js';
import { harmless, table } from '../support/output.js';
import { report } from '../support/result.js';
import { noteHold, waitAndReport } from '../support/sending.js';
import { listQueue, stateOf } from './list.js';

function describe(message: MessageView): string[] {
  const { id, tab, from, queued_at, delivered_at, finished_at, seen_by_model, usage, text, reply } = message;
  const facts = Object.entries({
    id,
    tab,
    from,
    state: stateOf(message),
    queued: queued_at,
    delivered: delivered_at ?? '-',
    finished: finished_at ?? '-',
    'seen by model': typeof seen_by_model === 'boolean' ? (seen_by_model ? 'yes' : 'no') : 'unknown',
    tokens: usage ? `${usage.input} in, ${usage.output} out` : '-',
  });
  return [table(facts), '', harmless(text), ...(reply === null ? [] : ['', 'Reply:', harmless(reply)])];
}

export const queue: Register = (parent) => {
  const queue = group(parent, 'queue', {
    summary: 'See what is waiting and why, and what became of a message',
    remote: true,
  });

  listQueue(queue);

  leaf(queue, 'show <id>', { summary: "Show a message's receipt, text and reply", remote: true }).action(
    async (id: string, options: CommonOptions, command: Command) => {
      const message = await clientOf(command).call('queue.show', { id });
      report(options, message, describe(message));
    },
  );

  withBlocking(
    leaf(queue, 'wait <id>', {
      summary: 'Block until a message is delivered (exit 1 if it never will be)',
      remote: true,
    }),
  )
    .option('--reply', 'wait for its turn to end, and print the reply')
    .action(async (id: string, options: CommonOptions & BlockingOptions & { reply?: boolean }, command: Command) => {
      const until = options.reply ? 'reply' : 'delivery';
      const signal = giveUpSignal(options, `\`cs queue show ${id}\` says where it stands`);
      const { messages, error } = await waitAndReport(clientOf(command), [id], options, { until, signal });
      for (const message of messages) {
        const text = options.reply ? (message.reply ?? []) : message.state;
        report(options, process.exitCode ? { ...message, messages } : message, error ? [] : text);
      }
    });

  leaf(queue, 'cancel <id>', {
    summary: 'Take back a waiting message, or clear one that is stuck in the composer',
    remote: true,
  }).action(async (id: string, options: CommonOptions, command: Command) =>
    report(options, await clientOf(command).call('queue.cancel', { id }), id),
  );

  leaf(queue, 'retry <id>', {
    summary: 'Send again a message that did not arrive; for one stuck in the composer, only its Enter',
    remote: true,
  })
    .option('--now', 'go first, and past the holds busy, starting and unrecognized')
    .action(async (id: string, options: CommonOptions & { now?: boolean }, command: Command) => {
      const message = await clientOf(command).call('queue.retry', { id, now: options.now });
      noteHold(message);
      report(options, message, id);
    });
};
