import { appendFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../base/system/expected.js';
import { readText } from '../../base/system/files.js';
import type { GuestAction } from '../../protocol/methods/nodes.js';
import { FORMAT } from '../../protocol/version.js';

const LARGEST_FILE = 1024 * 1024;
const MOST_RECENT = 1000;

/** Every change that a guest asked for, as keys, streams and restarts leave no receipt. */
export class GuestActions {
  private readonly file: string;
  private readonly recent = new Set<string>();

  constructor(stateDir: string) {
    this.file = join(stateDir, 'guest-actions.jsonl');
  }

  /** Once for each `key`. It throws when it cannot be stored, and then the change is not made. */
  record(key: string, action: Omit<GuestAction, 'at'>): void {
    const { file, recent } = this;
    if (recent.has(key)) return;
    if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > LARGEST_FILE) renameSync(file, `${file}.old`);
    const line = JSON.stringify({ format: FORMAT, at: new Date().toISOString(), ...action });
    // The newline comes first, in case a full disk cut the last line short.
    appendFileSync(file, `\n${line}`, { mode: 0o600 });
    if (recent.size >= MOST_RECENT) recent.clear();
    recent.add(key);
  }

  /** Oldest first. */
  all(): GuestAction[] {
    const linesOf = (file: string) => readText(file)?.split('\n') ?? [];
    return [`${this.file}.old`, this.file].flatMap(linesOf).flatMap((line) => {
      const { format, ...action } = parseJson<{ format?: number }>(line) ?? {};
      return format && format <= FORMAT ? (action as GuestAction) : [];
    });
  }
}
