import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { CsError, errorCode } from '../../protocol/errors.js';
import { MAX_FILE_BYTES } from './limits.js';

const CAUSES: Record<string, string> = {
  ENOENT: 'there is no such file',
  ENOTDIR: 'there is no such file',
  EISDIR: 'it is a directory',
  EACCES: 'permission is denied',
};

/** Reads a team file or a brief, and no more of it than shows that it is too long. */
export async function readLimited(file: string): Promise<Buffer> {
  const bytes = await buffer(createReadStream(file, { end: MAX_FILE_BYTES })).catch((error: Error) => {
    throw new CsError(
      'failed',
      `cannot read ${file}: ${CAUSES[errorCode(error) ?? ''] ?? error.message}; check the path`,
    );
  });
  if (bytes.length <= MAX_FILE_BYTES) return bytes;
  throw new CsError('failed', `${file} is over the limit of 1 MiB; shorten it, and refer to other files for the rest`);
}
