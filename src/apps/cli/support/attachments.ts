import { createReadStream } from 'node:fs';
import type { Client } from '../../../client/client.js';
import { checkAttachmentSize } from '../../../protocol/attachments.js';
import { CsError, isCsError } from '../../../protocol/errors.js';
import type { Selector } from '../../../protocol/methods/define.js';
import type { Result } from '../../../protocol/methods/index.js';
import { type Command, collect } from './command.js';
import { sourceOf, whyUnreadable } from './input.js';

export interface AttachOptions {
  attach?: string[];
}

export const withAttach = (command: Command): Command =>
  command.option(
    '--attach <file>',
    'store a file (- for standard input) in the draft folder, and add its path',
    collect,
  );

/** Reads a stream, since the file may be a pipe that never ends. */
async function readAttachment(file: string): Promise<Buffer> {
  const source = sourceOf(file);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
      size += chunk.length;
      checkAttachmentSize(source, size);
      chunks.push(chunk);
    }
  } catch (error) {
    if (isCsError(error)) throw error;
    throw new CsError('failed', `cannot attach ${source}: ${whyUnreadable(error)}; name a file that you can read`);
  }
  return Buffer.concat(chunks);
}

/** Stores nothing unless every file can be read. */
export async function storeAttachments(
  client: Client,
  selector: Selector,
  files: string[],
  append = false,
): Promise<Result<'drafts.attach'>[]> {
  if (files.indexOf('-') !== files.lastIndexOf('-'))
    throw new CsError('usage', 'standard input can be attached only once; name the other files');
  const contents = await Promise.all(files.map(readAttachment));
  const stored: Result<'drafts.attach'>[] = [];
  for (const [at, bytes] of contents.entries()) {
    const fileName = files[at] === '-' ? undefined : files[at];
    stored.push(await client.call('drafts.attach', { selector, fileName, base64: bytes.toString('base64'), append }));
  }
  return stored;
}

/** Stores the files of `--attach`, and returns `text` with their paths. */
export async function attachTo(
  text: string,
  client: Client,
  selector: Selector,
  { attach }: AttachOptions,
): Promise<string> {
  if (!attach) return text;
  const stored = await storeAttachments(client, selector, attach);
  return [text, ...stored.map(({ reference }) => reference)].filter(Boolean).join('\n');
}
