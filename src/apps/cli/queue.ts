import { shortfall } from '../../client/receipts.js';
import type { MessageView } from '../../protocol/views.js';
import {
  type BlockingOptions,
  type Command,
  type CommonOptions,
  clientOf,
  giveUpSignal,
  group,
  leaf,
  type Register,
  report,
  type SelectorOptions,
  withBlocking,
  withSelector,
} from './support/command.js';
import { note, table } from './support/output.js';
import { failWith, noteHold } from './support/sending.js';

const EXCERPT = 48;

const stateOf = ({ state, hold, reason }: MessageView) => ((hold ?? reason) ? `${state} (${hold ?? reason})` : state);

function rowOf(message: MessageView): string[] {
  const { id, tab, from, text } = message;
  const shown = JSON.stringify(text.slice(0, EXCERPT)).slice(1, -1);
  return [id, tab, from, stateOf(message), text.length > EXCERPT ? `${shown}…` : shown];
}

/** Another party's text must not drive the reader's terminal. */
const harmless = (text: string) => text.replace(/[^\P{Cc}\t\n]/gu, (char) => JSON.stringify(char).slice(1, -1));

function describe(message: MessageView): string[] {
  const { id, tab, from, queued_at, delivered_at, text, reply } = message;
  const facts = Object.entries({
    id,
    tab,
    from,
    state: stateOf(message),
    queued: queued_at,
    delivered: delivered_at ?? '-',
  });
  return [table(facts), '', harmless(text), ...(reply === null ? [] : ['', 'Reply:', harmless(reply)])];
}

export const queue: Register = (parent) => {
  const queue = group(parent, 'queue', {
    summary: 'See what is waiting and why, and what became of a message',
    remote: true,
  });

  withSelector(leaf(queue, 'list', { summary: 'List the waiting messages, in the order they will go', remote: true }))
    .option('--done', 'also the receipts of the last seven days')
    .action(async (options: SelectorOptions & { done?: boolean }, command: Command) => {
      const selector = { name: options.tabName, group: options.tabGroup };
      const { messages } = await clientOf(command).call('queue.list', { selector, done: options.done });
      report(
        options,
        { messages },
        messages.length > 0 ? table([['ID', 'TAB', 'FROM', 'STATE', 'TEXT'], ...messages.map(rowOf)]) : [],
      );
      if (messages.length === 0 && !options.json) note('no messages');
    });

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
      const { messages } = await clientOf(command).call(
        'queue.wait',
        { ids: [id], until, maxHoldMs: options.maxHold },
        { signal },
      );
      for (const message of messages) report(options, message, options.reply ? (message.reply ?? []) : message.state);
      failWith(messages.map((message) => shortfall(message, until)));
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
