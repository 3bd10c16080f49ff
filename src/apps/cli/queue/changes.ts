import { Option } from 'commander';
import type { Client } from '../../../client/client.js';
import { DAY_MS } from '../../../protocol/duration.js';
import { CsError } from '../../../protocol/errors.js';
import type { MessageView } from '../../../protocol/views.js';
import { type Command, type CommonOptions, clientOf, duration, leaf, type Register } from '../support/command.js';
import { type SelectorOptions, selectorOf, selects, withSelector } from '../support/naming.js';
import { note } from '../support/output.js';
import { fail, report } from '../support/result.js';
import { noteHold } from '../support/sending.js';

const HURRY = ['--now', 'go first, and past the holds busy and starting'] as const;

const reportMessages = (options: CommonOptions, messages: MessageView[]) =>
  report(
    options,
    { messages },
    messages.map(({ id }) => id),
  );

/** Checks every id first. The changes are then sent together, so that no message is typed between two of them. */
async function forEach(
  client: Client,
  ids: string[],
  options: CommonOptions,
  change: (id: string) => Promise<MessageView>,
): Promise<MessageView[]> {
  const [only = ''] = ids;
  if (ids.length === 1) {
    const message = await change(only);
    report(options, message, only);
    return [message];
  }
  for (const id of ids) await client.call('queue.show', { id });
  const results = await Promise.allSettled([...new Set(ids)].map(change));
  const changed = results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
  reportMessages(options, changed);
  for (const result of results) if (result.status === 'rejected') fail(result.reason);
  return changed;
}

const cancel: Register = (parent) =>
  leaf(parent, 'cancel <ids...>', {
    summary: 'Take back waiting messages, stop a task, or clear a message that is stuck in the composer',
    remote: true,
  }).action(async (ids: string[], options: CommonOptions, command: Command) => {
    const client = clientOf(command);
    await forEach(client, ids, options, (id) => client.call('queue.cancel', { id }));
  });

const retry: Register = (parent) =>
  withSelector(
    leaf(parent, 'retry [ids...]', {
      summary: 'Send again messages that did not arrive; for one stuck in the composer, only its Enter',
      details: 'A message that waits for its time is sent now.',
      examples: ['cs queue retry --failed -g crew'],
      remote: true,
    }),
  )
    .option(...HURRY)
    .option('--failed', 'every message that has failed in the selected tabs, oldest first')
    .option('--since <duration>', 'with --failed: how far back (default: 24h)', duration)
    .action(
      async (
        ids: string[],
        options: SelectorOptions & { now?: boolean; failed?: boolean; since?: number },
        command: Command,
      ) => {
        const client = clientOf(command);
        const { now, failed, since } = options;
        if (!failed && (ids.length === 0 || since !== undefined || selects(options)))
          throw new CsError('usage', "give messages' ids, or --failed with --tab-name or --tab-group");
        if (!failed)
          return (await forEach(client, ids, options, (id) => client.call('queue.retry', { id, now }))).forEach(
            noteHold,
          );
        const selector = selectorOf(options, ids);
        const { messages } = await client.call('queue.retryFailed', { selector, sinceMs: since ?? DAY_MS, now });
        if (messages.length === 0) note('nothing has failed there');
        reportMessages(options, messages);
      },
    );

const clear: Register = (parent) =>
  withSelector(
    leaf(parent, 'clear [names...]', { summary: 'Take back every waiting message of some tabs', remote: true }),
  ).action(async (names: string[], options: SelectorOptions, command: Command) => {
    const { messages } = await clientOf(command).call('queue.clear', { selector: selectorOf(options, names) });
    reportMessages(options, messages);
  });

const move: Register = (parent) =>
  leaf(parent, 'move <id>', { summary: 'Give a waiting message another place, which passes no hold', remote: true })
    .addOption(new Option('--first', 'before all others').conflicts(['last', 'before']))
    .addOption(new Option('--last', 'after all others').conflicts('before'))
    .option('--before <id>', 'just before that one')
    .action(
      async (id: string, options: CommonOptions & { first?: true; last?: true; before?: string }, command: Command) => {
        const { first, last, before } = options;
        if (!first && !last && before === undefined)
          throw new CsError('usage', 'no place is named; pass --first, --last or --before ID');
        const to = before === undefined ? (first ? 'first' : 'last') : { before };
        report(options, await clientOf(command).call('queue.move', { id, to }), id);
      },
    );

const SWITCHES = {
  pause: 'Hold what waits for some tabs; a turn under way goes on',
  resume: 'End a pause, a usage limit, a loop, or the wait after an interrupt',
};

const pauseAndResume: Register = (parent) => {
  for (const verb of ['pause', 'resume'] as const) {
    withSelector(leaf(parent, `${verb} [names...]`, { summary: SWITCHES[verb], remote: true })).action(
      async (names: string[], options: SelectorOptions, command: Command) => {
        const { tabs } = await clientOf(command).call(`queue.${verb}`, { selector: selectorOf(options, names) });
        report(
          options,
          { tabs },
          tabs.map((tab) => tab.name),
        );
      },
    );
  }
};

export const changeQueue: Register = (parent) => {
  for (const register of [cancel, retry, clear, move, pauseAndResume]) register(parent);
};
