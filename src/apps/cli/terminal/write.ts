import type { Client } from '../../../client/client.js';
import { CsError } from '../../../protocol/errors.js';
import { STREAM_CHUNK_BYTES } from '../../../protocol/limits.js';
import type { Selector } from '../../../protocol/methods/define.js';
import { randomId } from '../../../protocol/text.js';
import { type Command, clientOf, giveUpSignal, leaf, type Register } from '../support/command.js';
import { readStdinText } from '../support/input.js';
import { type SelectorOptions, takeSelector, withSelector } from '../support/naming.js';
import { report } from '../support/result.js';
import { type MessageOptions, sendAndReport, WAIT_FLAG, withMessageFlags } from '../support/sending.js';

interface Options extends SelectorOptions, MessageOptions {
  stdin?: boolean;
  submit?: string;
}

async function streamStdin(client: Client, selector: Selector, options: Options): Promise<void> {
  const stored = (['now', 'ttl', 'coalesce', 'dedupeKey'] as const).some((flag) => options[flag] !== undefined);
  if (stored)
    throw new CsError(
      'usage',
      'a stream is not stored, so --now, --ttl, --coalesce and --dedupe-key do not apply; add --submit, or drop them',
    );
  const signal = giveUpSignal(options, 'the rest of the stream was not sent');
  signal.addEventListener('abort', () => process.stdin.destroy(signal.reason));
  const request = { selector, stream: randomId(), maxHoldMs: options.maxHold };
  // An empty chunk checks the selector before any input has come.
  await client.call('queue.stream', { ...request, base64: '' }, { signal });
  try {
    for await (const input of process.stdin as AsyncIterable<Buffer>) {
      for (let at = 0; at < input.length; at += STREAM_CHUNK_BYTES) {
        await client.call(
          'queue.stream',
          { ...request, base64: input.toString('base64', at, at + STREAM_CHUNK_BYTES) },
          { signal, once: true },
        );
      }
    }
  } finally {
    // The last bytes may have been what ended the tab.
    await client.call('queue.stream', request).catch(() => {});
  }
  report(options, { messages: [] }, []);
}

export const write: Register = (parent) =>
  withMessageFlags(
    withSelector(
      leaf(parent, 'write [words...]', {
        summary: 'Queue exact bytes for a tab, or with --submit a text and its Enter',
        details: 'Without --submit no newline is added.',
        examples: [
          "cs t w -t build $'make test\\n'",
          "cs t w -t @@Worker --submit claude '/compact'",
          'tail -f events.log | cs t w -t viewer --stdin',
        ],
        remote: true,
      }).usage('[options] (<name> | -t <name> | -g <group>) [text]'),
    )
      .option('--stdin', 'stream standard input; with --submit, read it to the end first')
      .option('--submit <agent>', 'an agent from `cs profile list`, auto or shell')
      .option(...WAIT_FLAG),
  ).action(async (words: string[], options: Options, command: Command) => {
    const { stdin, submit } = options;
    const [selector, [text, ...excess]] = takeSelector(options, words, stdin ? 0 : 1);
    if (excess.length > 0 || (stdin ? text !== undefined : text === undefined && submit === undefined)) {
      throw new CsError('usage', 'pass the text as one argument, or --stdin, but not both');
    }
    const client = clientOf(command);
    if (submit !== undefined) {
      const submitted = stdin ? (await readStdinText()).replace(/\r?\n$/, '') : (text ?? '');
      return sendAndReport(client, selector, { as: 'verbatim', text: submitted, submit }, options);
    }
    if (text === undefined) return streamStdin(client, selector, options);
    // Node has already replaced whatever was not UTF-8.
    if (text.includes('\ufffd'))
      throw new CsError('usage', 'an argument cannot carry bytes that are not UTF-8; pipe them to --stdin');
    return sendAndReport(client, selector, { as: 'raw', base64: Buffer.from(text).toString('base64') }, options);
  });
