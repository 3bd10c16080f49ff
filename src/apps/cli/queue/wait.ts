import { answerOf, shortfall } from '../../../client/receipts.js';
import { CsError } from '../../../protocol/errors.js';
import type { Progress } from '../../../protocol/methods/steering.js';
import type { MessageView } from '../../../protocol/views.js';
import {
  type BlockingOptions,
  type Command,
  clientOf,
  giveUpSignal,
  leaf,
  type Register,
  withBlocking,
} from '../support/command.js';
import { type SelectorOptions, selectorOf, selects, withSelector } from '../support/naming.js';
import { note, writeError } from '../support/output.js';
import { fail, report } from '../support/result.js';
import { waitAndReport } from '../support/sending.js';
import { progressLine } from './progress.js';

const MOST_NAMED = 100;

interface Options extends SelectorOptions, BlockingOptions {
  reply?: boolean;
}

async function forMessages(ids: string[], options: Options, command: Command): Promise<void> {
  const until = options.reply ? 'reply' : 'delivery';
  const signal = giveUpSignal(options, `\`cs queue show ${ids[0]}\` says where it stands`);
  const { messages, error } = await waitAndReport(clientOf(command), ids, options, { until, signal });
  const said = (message: MessageView) => (error ? [] : options.reply ? (answerOf(message) ?? []) : message.state);
  const [only] = messages;
  if (ids.length === 1 && only) return report(options, process.exitCode ? { ...only, messages } : only, said(only));
  const labelled = (message: MessageView) =>
    [said(message)].flat().map((text) => (options.reply ? `## ${message.id}\n${text}` : `${message.id} ${text}`));
  report(options, { messages }, messages.flatMap(labelled));
}

async function forTabs(names: string[], options: Options, command: Command): Promise<void> {
  const client = clientOf(command);
  const selector = selectorOf(options, names);
  const signal = giveUpSignal(options, 'the work goes on, and `cs queue list` shows what is left');
  const { isTTY } = process.stderr;
  // Turns wrapping off for the line, since a name may be wider than measured.
  const onEvent = (progress: Progress) => {
    if (isTTY) writeError(`\r\x1b[K\x1b[?7l${progressLine(progress, process.stderr.columns || 80)}\x1b[?7h`);
  };
  const { since } = await client.call('queue.progress', { selector }, { signal });
  const { messages, failedBefore } = await client
    .call('queue.drain', { selector, since, maxHoldMs: options.maxHold }, { signal, onEvent })
    .finally(() => isTTY && writeError('\r\x1b[K'));
  const failed = messages.filter(({ state, reason }) => reason || !['answered', 'delivered'].includes(state));
  report(options, { messages }, `${messages.length - failed.length} of ${messages.length} succeeded`);
  for (const message of failedBefore) note(`before this wait, ${shortfall(message, 'reply')?.message ?? message.id}`);
  // Exit 1, also for a limit: 69 would ask for all of it to be sent again.
  for (const message of failed.slice(0, MOST_NAMED))
    fail(new CsError('failed', shortfall(message, 'reply')?.message ?? message.id));
  if (failed.length > MOST_NAMED)
    note(`${failed.length - MOST_NAMED} more did not succeed; \`cs report\` has them all`);
}

/** A word that looks like a message's id is one. */
const namesTab = async (name: string, command: Command) =>
  !/^m[a-z0-9]{9}$/.test(name) &&
  clientOf(command)
    .call('tabs.get', { name })
    .then(Boolean, () => false);

export const waitForQueue: Register = (parent) =>
  withBlocking(
    withSelector(
      leaf(parent, 'wait [ids...]', {
        summary: 'Block until messages are delivered, or until some tabs have nothing left to do',
        details: 'It exits 1 if a message is never delivered or, with tabs, if any that it waited for did not succeed.',
        examples: ['cs queue wait -g crew; cs report'],
        remote: true,
      }).usage('[options] (<ids...> | <names...> | -t <name> | -g <group>)'),
    ),
  )
    .option('--reply', 'with ids: wait for their turns to end, and print the replies')
    .action(async (ids: string[], options: Options, command: Command) => {
      if (selects(options) === ids.length > 0 || (selects(options) && options.reply))
        throw new CsError('usage', "give messages' ids (with --reply, if you like), or --tab-name or --tab-group");
      const isForTabs = selects(options) || (!options.reply && (await namesTab(ids[0] ?? '', command)));
      return isForTabs ? forTabs(ids, options, command) : forMessages(ids, options, command);
    });
