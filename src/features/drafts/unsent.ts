import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { listDir, makePrivateDir } from '../../base/system/files.js';
import { RETENTION_MS } from '../../protocol/limits.js';
import { asFileName } from './file-names.js';
import { DRAFT_FILE, type DraftFolder, entryAt, isDirect } from './folder.js';

const unsentDir = (stateDir: string) => join(stateDir, 'unsent-drafts');

/** Copies a draft that holds text, and its media, into the state folder. */
export function keepUnsent(stateDir: string, { id, name, dir, files }: DraftFolder): void {
  const isFile = (file: string) => entryAt(join(dir, file))?.isFile();
  if (!isDirect(dir) || !isFile(DRAFT_FILE) || !readFileSync(join(dir, DRAFT_FILE), 'utf8').trim()) return;
  const kept = join(unsentDir(stateDir), `${asFileName(name)}-${id}`);
  makePrivateDir(kept);
  for (const file of [...new Set([DRAFT_FILE, ...files])].filter(isFile))
    copyFileSync(join(dir, file), join(kept, file));
}

export function pruneUnsent(stateDir: string): void {
  for (const name of listDir(unsentDir(stateDir))) {
    const kept = join(unsentDir(stateDir), name);
    if (Date.now() - (entryAt(kept)?.mtimeMs ?? 0) > RETENTION_MS) rmSync(kept, { recursive: true, force: true });
  }
}
