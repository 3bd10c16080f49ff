import type { Client } from '../../../client/client.js';
import { CsError } from '../../../protocol/errors.js';
import type { Send } from '../../../protocol/methods/queue.js';
import { type AttachOptions, attachTo, withAttach } from './attachments.js';
import type { Command } from './command.js';
import { readStdinText } from './input.js';
import { type MessageOptions, withMessageFlags } from './sending.js';
import { type TermOptions, withTermFlags } from './terms.js';

export interface ProseOptions extends MessageOptions, AttachOptions, TermOptions {
  tabGroup?: string;
}

export const withProseFlags = (command: Command): Command =>
  withTermFlags(
    withMessageFlags(
      withAttach(
        command
          .usage('[options] (<name> | -g <group>) <text>')
          .option('-g, --tab-group <group>', 'every agent of a group')
          .option('--persist', 'see it through a usage limit, an API error, a crash and a reboot')
          .option('--no-persist', 'do not, though the config says so')
          .option('--fresh', 'start a new conversation first'),
      ),
    ),
  );

/** Reads `(NAME | -g GROUP) TEXT`, as `poke` and `ask` take it. */
export async function proseOf(
  words: string[],
  options: ProseOptions,
  client: Client,
): Promise<Pick<Send, 'selector' | 'content'>> {
  const selector = options.tabGroup === undefined ? { name: words[0] } : { group: options.tabGroup };
  const rest = options.tabGroup === undefined ? words.slice(1) : words;
  if (rest.length === 0)
    throw new CsError(
      'usage',
      "a tab's name (or -g GROUP) and a text are needed; pass - to read the text from standard input",
    );
  const typed = rest.join(' ');
  if (typed === '-' && options.attach?.includes('-'))
    throw new CsError('usage', 'standard input can be the text or an attachment, not both');
  const text = typed === '-' ? (await readStdinText()).trimEnd() : typed;
  return { selector, content: { as: 'poke', text: await attachTo(text, client, selector, options) } };
}
