import {
  accessSync,
  closeSync,
  constants,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  statSync,
} from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { CsError } from '../../protocol/errors.js';
import { userId } from '../../protocol/paths.js';
import { outOfReach, unless } from './expected.js';

export const readText = (file: string): string | undefined => unless(outOfReach, () => readFileSync(file, 'utf8'));

export const listDir = (dir: string): string[] => unless(outOfReach, () => readdirSync(dir)) ?? [];

/** A missing path raises no error here, as making one costs far more than the system call. */
export const statOf = (path: string) => unless(outOfReach, () => statSync(path, { throwIfNoEntry: false }));

export const modifiedAt = (file: string): number => statOf(file)?.mtimeMs ?? 0;

export const isDirectory = (path: string): boolean => statOf(path)?.isDirectory() ?? false;

export function readRange(file: string, start: number, length: number): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(descriptor, bytes, 0, length, start));
  } finally {
    closeSync(descriptor);
  }
}

/** Whoever could write in a folder of sockets could pose as the daemon. */
export function checkPrivateDir(dir: string): void {
  const stats = lstatSync(dir);
  const parentOwner = statSync(dirname(dir)).uid;
  if (!stats.isDirectory() || stats.uid !== userId() || stats.mode & 0o077 || ![0, userId()].includes(parentOwner)) {
    throw new CsError(
      'failed',
      `${dir} is not a private folder of yours; remove it, or set CS_TMUX_SOCKET to another place`,
    );
  }
}

export function makePrivateDir(dir: string): void {
  mkdirSync(dir, { recursive: true, mode: 0o700 });
}

export function findProgram(name: string, path = process.env.PATH ?? ''): string | undefined {
  return path
    .split(delimiter)
    .filter(Boolean)
    .map((dir) => join(dir, name))
    .find((file) => unless(outOfReach, () => accessSync(file, constants.X_OK) ?? statSync(file).isFile()));
}

/** A folder that holds nothing but other such folders. */
export const hasNoFiles = (dir: string): boolean =>
  isDirectory(dir) && listDir(dir).every((name) => hasNoFiles(join(dir, name)));
