import { statSync, watch } from 'node:fs';
import { join } from 'node:path';
import { outOfReach, refusedBySystem, unless } from '../../base/system/expected.js';
import { listDir, readRange } from '../../base/system/files.js';
import { templatePath } from '../../base/system/installation.js';

interface Extent {
  /** The offset of the oldest byte still kept. */
  start: number;
  /** The offset of the next byte to come. */
  end: number;
  writtenAt: number;
}

/** One tab's raw output, addressed by offset from its first byte. templates/log-sink.sh writes it. */
export class OutputLog {
  constructor(readonly dir: string) {}

  sinkArgv(keepMib: number): string[] {
    const segmentBytes = String(Math.ceil(keepMib * 1024 * 1024));
    // At tmux's own priority the sink competes with it for a core, and a flood takes up to 40% longer.
    // At the lowest, the log is 100 ms late on a busy machine.
    return ['nice', '-n', '7', '/bin/sh', templatePath('log-sink.sh'), this.dir, segmentBytes];
  }

  extent(starts = this.segmentStarts()): Extent {
    const newest = starts.at(-1) ?? 0;
    const stats = statSync(this.fileAt(newest), { throwIfNoEntry: false });
    return { start: starts[0] ?? 0, end: newest + (stats?.size ?? 0), writtenAt: stats?.mtimeMs ?? 0 };
  }

  /** Up to `limit` bytes from `from`. When those are no longer kept, it reads from the later `start` it returns. */
  read(from: number, limit: number): { start: number; bytes: Buffer } {
    const starts = this.segmentStarts();
    let start = from;
    let length = 0;
    const parts: Buffer[] = [];
    for (const [index, segment] of starts.entries()) {
      if (length >= limit || start + length >= (starts[index + 1] ?? Number.POSITIVE_INFINITY)) continue;
      if (length === 0) start = Math.max(start, segment);
      const part = unless(outOfReach, () => readRange(this.fileAt(segment), start + length - segment, limit - length));
      if (!part && length > 0) break;
      if (part) length += part.length;
      if (part) parts.push(part);
    }
    return { start, bytes: Buffer.concat(parts) };
  }

  /**
   * A subscription for `pause`, which wakes when the log has grown past `offset`.
   * Watching only while someone waits is what keeps a flood from costing anything.
   */
  grownPast(offset: number): (wake: () => void) => () => void {
    return (wake) => {
      const watching = (path: string) => unless(refusedBySystem, () => watch(path, wake).on('error', wake));
      // The folder first, so that a segment that begins after the listing wakes it too.
      const ofFolder = watching(this.dir);
      const starts = this.segmentStarts();
      // macOS reports a folder's changes late, so the file is watched as well.
      const watchers = [ofFolder, watching(this.fileAt(starts.at(-1) ?? 0))];
      if (this.extent(starts).end > offset) wake();
      return () => {
        for (const watcher of watchers) watcher?.close();
      };
    };
  }

  private fileAt(start: number): string {
    return join(this.dir, String(start));
  }

  private segmentStarts(): number[] {
    const names = listDir(this.dir).filter((name) => /^\d+$/.test(name));
    return names.map(Number).sort((a, b) => a - b);
  }
}
