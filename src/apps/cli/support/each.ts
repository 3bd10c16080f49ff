import type { Client } from '../../../client/client.js';
import { CsError } from '../../../protocol/errors.js';
import { MAX_BATCH_BYTES } from '../../../protocol/limits.js';
import { giveUpSignal } from './command.js';
import { readTextFile, sourceOf } from './input.js';
import { selectorOf, selects } from './naming.js';
import { note } from './output.js';
import { type ProseOptions, withPanesAdopted } from './prose.js';
import { report } from './result.js';
import { sendOptionsOf, waitAndReport } from './sending.js';
import { termsOf } from './terms.js';

/** `cs poke --each`. `words` may hold only the tab's name. */
export async function sendEach(
  client: Client,
  file: string,
  words: string[],
  options: ProseOptions & { jsonl?: boolean },
): Promise<void> {
  const { json, wait } = options;
  if (words.length !== (selects(options) ? 0 : 1))
    throw new CsError('usage', "--each takes the texts from its file; give only a tab's name, or -g GROUP --any");
  const request = {
    ...(await termsOf(options)),
    text: await readTextFile(file, MAX_BATCH_BYTES, 'split it'),
    selector: await withPanesAdopted(selectorOf(options, words), client),
    source: sourceOf(file),
    receipts: json,
    awaits: wait,
    jsonl: options.jsonl ?? /\.jsonl$/i.test(file),
  };
  const { ids, messages, repeated, warnings } = await client.call('queue.sendEach', {
    ...request,
    ...sendOptionsOf(options),
  });
  report(options, { messages }, ids);
  if (repeated > 0)
    note(
      `queued ${ids.length - repeated} of ${ids.length}, as the rest have a receipt; a new --dedupe-key queues all of them again`,
    );
  for (const warning of warnings) note(`warning: ${warning}`);
  if (wait)
    await waitAndReport(client, ids, options, {
      until: 'delivery',
      signal: giveUpSignal(options, 'the messages stay queued'),
    });
}
