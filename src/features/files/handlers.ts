import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { outOfReach, unless } from '../../base/system/expected.js';
import { isDirectory } from '../../base/system/files.js';
import { isWithin, rootOf } from '../../core/tabs/workspace.js';
import { CsError, isCsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import { MAX_FILE_BYTES, MAX_LISTED_FILES, MAX_MATCHES } from '../../protocol/limits.js';
import type { FileEntry, fileMethods } from '../../protocol/methods/files.js';
import { canonical } from '../../protocol/paths.js';
import { randomId } from '../../protocol/text.js';

/** Where `path` really leads, which must be inside `root`. It need not exist. */
export function confine(root: string, path: string): string {
  const refuse = (cause: string) =>
    new CsError('forbidden', `"${path}" ${cause}; name a path inside the workspace ${root}`);
  if (path.split('/').includes('..')) throw refuse('has ".." in it');
  const wanted = resolve(root, path);
  const real = canonical(wanted);
  if (!isWithin(real, root)) throw refuse(isWithin(wanted, root) ? 'leads out by a symlink' : 'is outside');
  // A symlink left after resolving is dangling, and writing through it could create a file anywhere.
  for (let part = real; part !== root; part = dirname(part)) {
    const stats = unless(outOfReach, () => lstatSync(part));
    if (stats?.isSymbolicLink()) throw refuse('is behind a broken symlink');
    if (stats && part !== real && !stats.isDirectory())
      throw new CsError(
        'failed',
        `${relative(root, part)} is not a directory; name a path that does not go through it`,
      );
  }
  return real;
}

const NOT_ENTERED = ['.git', 'node_modules'];
const SHOWN_CHARACTERS = 300;

const versionOf = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex').slice(0, 16);

function locate(path: string, { caller }: Pick<Call, 'caller'>): { root: string; file: string; shown: string } {
  const root = rootOf(caller);
  const file = confine(root, path);
  return { root, file, shown: relative(root, file) || '.' };
}

function contentOf(file: string, shown: string): Buffer | undefined {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) throw new CsError('failed', `${shown} is not a regular file; name one that is`);
  if (stats && stats.size > MAX_FILE_BYTES)
    throw new CsError('failed', `${shown} is over the limit of ${MAX_FILE_BYTES >> 20} MiB; use a command in a shell`);
  return stats && readFileSync(file);
}

const unsearchable = (error: unknown) => isCsError(error) || outOfReach(error);

const missing = (shown: string) => new CsError('failed', `${shown} does not exist; list_files shows what does`);

/** The temporary name is random, as any fixed one could be a file of the user's. */
function replaceFile(file: string, shown: string, bytes: Buffer): void {
  const temporary = join(dirname(file), `.cs-${randomId()}`);
  const mode = statSync(file, { throwIfNoEntry: false })?.mode;
  // A rename ignores the file's own permissions, so they are checked here.
  if (mode !== undefined && (mode & 0o222) === 0)
    throw new CsError('failed', `${shown} is read-only, so nothing was written; make it writable first`);
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(temporary, bytes, { flag: 'wx', mode, flush: true });
    if (mode !== undefined) chmodSync(temporary, mode);
    renameSync(temporary, file);
  } finally {
    rmSync(temporary, { force: true });
  }
}

/** Never follows a symlink. */
async function* walk(root: string, dir: string, recursive: boolean): AsyncGenerator<FileEntry> {
  const entries = await readdir(dir, { withFileTypes: true }).catch(() => []);
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(dir, entry.name);
    yield { path: relative(root, path), type: entry.isFile() ? 'file' : entry.isDirectory() ? 'directory' : 'other' };
    if (recursive && entry.isDirectory() && !NOT_ENTERED.includes(entry.name)) yield* walk(root, path, true);
  }
}

function characterStart(bytes: Buffer, offset: number, step: 1 | -1): number {
  let at = Math.min(offset, bytes.length);
  while (((bytes[at] ?? 0) & 0xc0) === 0x80) at += step;
  return at;
}

export const fileHandlers: Handlers<typeof fileMethods> = {
  'files.read'({ path, fromByte, limit }, call) {
    const { file, shown } = locate(path, call);
    const bytes = contentOf(file, shown);
    if (!bytes) throw missing(shown);
    if (!isUtf8(bytes)) throw new CsError('failed', `${shown} is not UTF-8 text; use a command in a shell`);
    const from = characterStart(bytes, fromByte, -1);
    const nextByte = Math.max(characterStart(bytes, from + limit, -1), characterStart(bytes, from + 1, 1));
    const content = bytes.subarray(from, nextByte).toString();
    const size = bytes.length;
    return { path: shown, content, version: versionOf(bytes), size, nextByte, truncated: nextByte < size };
  },

  'files.write'({ path, content, ifVersion }, call) {
    const { file, shown } = locate(path, call);
    const bytes = Buffer.from(content);
    const current = contentOf(file, shown);
    const written = call.resent && current?.equals(bytes);
    if (!written && ifVersion !== undefined && ifVersion !== (current ? versionOf(current) : 'new')) {
      const cause = ifVersion === 'new' ? 'already exists' : 'has changed since it was read';
      throw new CsError('failed', `${shown} ${cause}, so nothing was written; read it again`);
    }
    if (!written) replaceFile(file, shown, bytes);
    return { path: shown, version: versionOf(bytes), size: bytes.length };
  },

  async 'files.list'({ path, recursive = false }, call) {
    const { root, file, shown } = locate(path, call);
    if (!isDirectory(file)) throw new CsError('failed', `${shown} is not a directory; name one that is`);
    const entries: FileEntry[] = [];
    for await (const entry of walk(root, file, recursive)) {
      if (entries.length === MAX_LISTED_FILES) return { entries, truncated: true };
      entries.push(entry);
    }
    return { entries, truncated: false };
  },

  async 'files.search'({ path, query, ignoreCase }, call) {
    const { root, file, shown } = locate(path, call);
    if (!statSync(file, { throwIfNoEntry: false })) throw missing(shown);
    const fold = (text: string) => (ignoreCase ? text.toLowerCase() : text);
    const matches: { path: string; line: number; text: string }[] = [];
    for await (const entry of isDirectory(file) ? walk(root, file, true) : [{ path: shown, type: 'file' }]) {
      await new Promise(setImmediate);
      call.signal.throwIfAborted();
      const bytes =
        entry.type === 'file' ? unless(unsearchable, () => contentOf(join(root, entry.path), '')) : undefined;
      if (!bytes || bytes.includes(0)) continue;
      for (const [index, line] of new TextDecoder().decode(bytes).split(/\r?\n/).entries()) {
        const at = fold(line).indexOf(fold(query));
        if (at < 0) continue;
        if (matches.length === MAX_MATCHES) return { matches, truncated: true };
        const from = line.length > SHOWN_CHARACTERS ? Math.max(0, at - SHOWN_CHARACTERS / 3) : 0;
        matches.push({ path: entry.path, line: index + 1, text: line.slice(from, from + SHOWN_CHARACTERS) });
      }
    }
    return { matches, truncated: false };
  },
};
