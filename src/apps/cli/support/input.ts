import { createReadStream } from 'node:fs';
import { CsError, errorCode, isCsError } from '../../../protocol/errors.js';
import { MAX_MESSAGE_BYTES } from '../../../protocol/limits.js';
import { readingInput } from './deadline.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'you may not read it',
};

export const whyUnreadable = (error: unknown): string => CAUSES[errorCode(error) ?? ''] ?? String(error);

export const sourceOf = (file: string): string => (file === '-' ? 'standard input' : file);

/** Gives up as soon as it is over `limit` bytes, since it may be a pipe that never ends. */
async function readUpTo(file: string, limit: number, remedy: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of file === '-' ? process.stdin : createReadStream(file)) {
    size += chunk.length;
    const most = limit < 2 ** 20 ? `${limit / 2 ** 10} KiB` : `${limit / 2 ** 20} MiB`;
    if (size > limit) throw new CsError('usage', `${sourceOf(file)} is over the limit of ${most}; ${remedy}`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

export const readStdin = (limit = MAX_MESSAGE_BYTES, remedy = 'save it to a file and send the path'): Promise<Buffer> =>
  readingInput(() => readUpTo('-', limit, remedy));

export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new CsError('usage', `${source} is not UTF-8 text; convert it, for example with iconv`);
  }
}

export const readStdinText = async (): Promise<string> => decodeText(await readStdin(), 'standard input');

/** `-` is standard input. */
export async function readTextFile(file: string, limit: number, remedy: string): Promise<string> {
  try {
    return decodeText(await (file === '-' ? readStdin(limit, remedy) : readUpTo(file, limit, remedy)), sourceOf(file));
  } catch (error) {
    if (isCsError(error)) throw error;
    throw new CsError('failed', `cannot read ${file}: ${whyUnreadable(error)}; name a file that you can read`);
  }
}
