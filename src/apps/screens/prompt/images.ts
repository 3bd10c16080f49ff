import { execFile } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { fileURLToPath } from 'node:url';
import { shellWords } from '../../../base/shell-words.js';
import { malformed, outOfReach, unless } from '../../../base/system/expected.js';
import { findProgram, readRange } from '../../../base/system/files.js';
import {
  checkAttachmentSize,
  imageType,
  MAX_ATTACHMENT_BYTES,
  SIGNATURE_BYTES,
} from '../../../protocol/attachments.js';
import { CsError, errorCode } from '../../../protocol/errors.js';
import { expandHome } from '../../../protocol/paths.js';

export interface Image {
  fileName?: string;
  bytes: Buffer;
}

const LONGEST_DROP = 16 * 1024;
const CLIPBOARD_MS = 5000;
const CLIPBOARD_READERS = {
  'wl-paste': ['--no-newline', '--type', 'image/png'],
  xclip: ['-selection', 'clipboard', '-target', 'image/png', '-out'],
  pngpaste: ['-'],
};

const pathOf = (word: string) => (word.startsWith('file://') ? fileURLToPath(word) : expandHome(word));

/** A URL that names no local file, and a path with a NUL, are TypeErrors. */
const notAFile = (error: unknown) => outOfReach(error) || malformed(error) || error instanceof TypeError;

const isImageFile = (path: string) =>
  isAbsolute(path) && statSync(path).isFile() && imageType(readRange(path, 0, SIGNATURE_BYTES)) !== undefined;

/** The images that a paste names, if it is nothing else. Terminals drop paths bare, shell-quoted or as URLs. */
export function droppedImages(pasted: string): Image[] {
  if (pasted.length > LONGEST_DROP) return [];
  const readings = [pasted.trim().split(/[\r\n]+/), shellWords(pasted) ?? []];
  const words = readings.find((each) => each.every((word) => unless(notAFile, () => isImageFile(pathOf(word))))) ?? [];
  return words.map(pathOf).map((path) => {
    checkAttachmentSize(path, statSync(path).size);
    return { fileName: path, bytes: readFileSync(path) };
  });
}

function outputOf(program: string, args: string[]): Promise<Buffer | undefined> {
  const options = { encoding: 'buffer', maxBuffer: MAX_ATTACHMENT_BYTES + 1, timeout: CLIPBOARD_MS } as const;
  return new Promise((resolve) =>
    execFile(program, args, options, (error, stdout) =>
      // Output cut at the buffer's size is still over the image limit, and is refused for that.
      resolve(!error || errorCode(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER' ? stdout : undefined),
    ),
  );
}

export async function clipboardImage(): Promise<Image> {
  const readers = Object.entries(CLIPBOARD_READERS).filter(([program]) => findProgram(program));
  if (readers.length === 0)
    throw new CsError('failed', 'reading the clipboard needs wl-paste, xclip or pngpaste; install one, or drop a file');
  for (const [program, args] of readers) {
    const bytes = await outputOf(program, args);
    if (!bytes || !imageType(bytes)) continue;
    checkAttachmentSize('the image', bytes.length);
    return { bytes };
  }
  const tried = readers.map(([program]) => program).join(', ');
  throw new CsError('failed', `no image is on the clipboard (asked ${tried}); paste text with your terminal's own key`);
}
