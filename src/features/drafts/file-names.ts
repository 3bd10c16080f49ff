import { extname } from 'node:path';

/** Leaves room, within a file name's 255 bytes, for two names and a number. */
const MOST_BYTES = 110;

const percentEncoded = (char: string) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;

/** A tab's name as one path component that is neither hidden nor a way out of its folder. */
export function asFileName(name: string): string {
  const chars = [...name.replace(/^\.|[/\\\p{Cc}]/gu, percentEncoded)];
  while (Buffer.byteLength(chars.join('')) > MOST_BYTES) chars.pop();
  return chars.join('');
}

/** `shot.png`, `shot-2.png`, `shot-3.png` and so on. */
export function* numberedNames(name: string, extension = extname(name)): Generator<string, never> {
  yield name;
  const stem = name.slice(0, name.length - extension.length);
  for (let number = 2; ; number++) yield `${stem}-${number}${extension}`;
}
