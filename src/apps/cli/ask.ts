import type { Client } from '../../client/client.js';
import { answerOf } from '../../client/receipts.js';
import { HOLDS } from '../../protocol/holds.js';
import type { Selector } from '../../protocol/methods/define.js';
import type { MessageView } from '../../protocol/views.js';
import { type Command, clientOf, giveUpSignal, leaf, type Register } from './support/command.js';
import { note } from './support/output.js';
import { type ProseOptions, proseOf, withProseFlags } from './support/prose.js';
import { report } from './support/result.js';
import { noteHold, queue, waitAndReport } from './support/sending.js';
import { termsOf } from './support/terms.js';

function replies(messages: MessageView[], headed: boolean): string[] {
  const answered = messages.filter(({ state }) => state === 'answered');
  return answered.map(
    (message, index) => `${headed ? `${index > 0 ? '\n' : ''}## ${message.tab}\n` : ''}${answerOf(message)}`,
  );
}

const isToSeveral = ({ name, others }: Selector) => !name || !!others;

async function sendAsk(client: Client, words: string[], options: ProseOptions): Promise<void> {
  const request = { ...(await termsOf(options)), ...(await proseOf(words, options, client)) };
  const signal = giveUpSignal(
    options,
    'a message that was still queued has been cancelled, unless it repeats another or was begun',
  );
  const sent = await queue(client, { ...request, awaits: true, asks: true }, options);
  const ids = sent.messages.map(({ id }) => id);
  sent.messages
    .filter(({ hold }) => hold && (HOLDS[hold].needsPerson === 'always' || hold === 'paused'))
    .forEach(noteHold);

  const waiting = { until: 'reply', signal, leavesAtLimit: true, withdrawAfter: () => true } as const;
  const { messages, error } = await waitAndReport(client, ids, options, waiting);
  for (const { id, state } of error ? messages : [])
    if (state === 'queued')
      note(`${id} stays queued, so do not send it again; \`cs queue wait ${id} --reply\` waits for it`);
  if (!error) report(options, { messages }, replies(messages, isToSeveral(request.selector) && !options.any));
}

export const ask: Register = (parent) =>
  withProseFlags(
    leaf(parent, 'ask [words...]', {
      summary: 'Ask an agent, and print its reply when it is done',
      details:
        'If it gives up, a message that has not been delivered is cancelled. A usage limit exits 69, unless it persists.',
      examples: [
        "cs ask @@Worker 'which tests fail?'",
        "git diff | cs ask codex 'review this' -",
        "cs ask -g reviewers --timeout 10m --max-hold 1m 'is it safe to merge?'",
        "cs ask -g reviewers --any --choice approve,changes 'review cs/parser'",
      ],
      remote: true,
    }),
  ).action((words: string[], options: ProseOptions, command: Command) => sendAsk(clientOf(command), words, options));
