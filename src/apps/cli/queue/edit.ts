import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Client } from '../../../client/client.js';
import { CsError, isCsError, withSuffix } from '../../../protocol/errors.js';
import type { MessageView } from '../../../protocol/views.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register } from '../support/command.js';
import { readStdinText } from '../support/input.js';
import { report } from '../support/result.js';

async function inEditor(client: Client, id: string): Promise<MessageView> {
  const before = await client.call('queue.show', { id });
  if (before.state !== 'queued')
    throw new CsError('failed', `${id} is ${before.state}, so it cannot be edited; only a waiting message can`);
  if (before.text.includes('\r'))
    throw new CsError('failed', `${id} has an Enter in it, which an editor would lose; give the new text after the id`);
  const { runEditor } = await import('../../../base/system/editor.js');
  const file = join(mkdtempSync(join(tmpdir(), 'cs-')), `${id}.md`);
  writeFileSync(file, `${before.text}\n`);
  try {
    const code = await runEditor(file);
    if (code !== 0) throw new CsError('failed', `the editor ended with ${code ?? 'a signal'}, so ${id} is unchanged`);
    const saved = new TextDecoder().decode(readFileSync(file));
    const text = saved.replace(/\r\n?/g, '\n').replace(/\n$/, '');
    const after = saved === `${before.text}\n` ? before : await client.call('queue.edit', { id, text });
    rmSync(dirname(file), { recursive: true });
    return after;
  } catch (error) {
    throw isCsError(error) ? withSuffix(error, `(your text is in ${file})`) : error;
  }
}

export const editMessage: Register = (parent) =>
  leaf(parent, 'edit <id> [words...]', {
    summary: "Replace a waiting message's text",
    details:
      'With no text it opens $EDITOR, and a text of - reads standard input. It is refused once typing has begun.',
    remote: true,
  }).action(async (id: string, words: string[], options: CommonOptions, command: Command) => {
    const client = clientOf(command);
    const text = words.join(' ') === '-' ? (await readStdinText()).trimEnd() : words.join(' ');
    report(options, await (words.length > 0 ? client.call('queue.edit', { id, text }) : inEditor(client, id)), id);
  });
