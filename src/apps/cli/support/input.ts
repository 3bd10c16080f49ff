import { CsError } from '../../../protocol/errors.js';
import { MAX_MESSAGE_BYTES } from '../../../protocol/limits.js';
import { readingInput } from './deadline.js';

/** Reads standard input to its end, giving up as soon as it is over `limit` bytes. */
export async function readStdin(
  limit = MAX_MESSAGE_BYTES,
  remedy = 'save it to a file and send the path',
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  await readingInput(async () => {
    for await (const chunk of process.stdin) {
      size += chunk.length;
      if (size > limit)
        throw new CsError('usage', `standard input is over the limit of ${limit / 1024 / 1024} MiB; ${remedy}`);
      chunks.push(chunk);
    }
  });
  return Buffer.concat(chunks);
}

export function decodeText(bytes: Uint8Array, source: string): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new CsError('usage', `${source} is not UTF-8 text; convert it, for example with iconv`);
  }
}

export const readStdinText = async (): Promise<string> => decodeText(await readStdin(), 'standard input');
