import { isUtf8 } from 'node:buffer';
import { readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { writeAtomically } from '../../../base/store/folder.js';
import { outOfReach, unless } from '../../../base/system/expected.js';
import { CsError } from '../../../protocol/errors.js';
import { withUnixNewlines } from '../kit/text.js';

/** Well over what a message may be, so that a draft which is too long can still be cut down. */
export const MAX_DRAFT_LENGTH = 4 * 1024 * 1024;

/** A draft on disk, which other programs may change too. */
export class DraftFile {
  private watcher: FSWatcher | undefined;
  private seen: string | undefined;

  constructor(
    readonly path: string,
    private readonly onTouched: () => void,
  ) {
    this.watch();
  }

  /** To be called again if the folder is made anew. */
  watch(): void {
    this.close();
    // The folder, as editors save by replacing the file; raw events, as chokidar drops a change that follows closely.
    this.watcher = watch(dirname(this.path), { depth: 0, ignoreInitial: true, followSymlinks: false })
      .on('ready', this.onTouched)
      .on('raw', this.onTouched)
      .on('error', () => {});
  }

  /** The file's text, if it has been written since the last read. Throws for as long as it is not text. */
  readIfChanged(): string | undefined {
    const stats = unless(outOfReach, () => statSync(this.path));
    if (!stats || this.version() === this.seen) return undefined;
    if (stats.size > 4 * MAX_DRAFT_LENGTH) throw this.unreadable('far too large for a draft');
    const version = this.version();
    const bytes = readFileSync(this.path);
    const text = isUtf8(bytes) ? new TextDecoder().decode(bytes) : undefined;
    if (text === undefined || text.includes('\0')) throw this.unreadable('not UTF-8 text');
    this.seen = version;
    return withUnixNewlines(text);
  }

  save(text: string): void {
    writeAtomically(this.path, text);
    // Forces a reread, since another program may already have replaced the file.
    this.seen = undefined;
  }

  close(): void {
    void this.watcher?.close();
  }

  private version(): string | undefined {
    const stats = unless(outOfReach, () => statSync(this.path, { bigint: true }));
    return stats && `${stats.ino} ${stats.size} ${stats.mtimeNs}`;
  }

  private unreadable(cause: string): CsError {
    return new CsError('failed', `draft.md is ${cause}, so it is left alone; fix it with Ctrl+G`);
  }
}
