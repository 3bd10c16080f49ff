import { appendFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isCsError } from '../../protocol/errors.js';
import { refusedBySystem, unless } from './expected.js';

const LARGEST_LOG = 1024 * 1024;

let logFile: string | undefined;

export function logTo(stateDir: string): void {
  logFile = join(stateDir, 'daemon.log');
}

/** Never throws: a full disk is one of the things it reports. */
export function report(what: string, error?: unknown): void {
  const detail = error instanceof Error && !isCsError(error) ? error.stack : error;
  const line = `${new Date().toISOString()} ${what}${detail === undefined ? '' : `: ${detail}`}\n`;
  const file = logFile;
  if (!file) return void process.stderr.write(line);
  unless(refusedBySystem, () => statSync(file).size > LARGEST_LOG && renameSync(file, `${file}.old`));
  unless(refusedBySystem, () => appendFileSync(file, line, { mode: 0o600 }));
}

/** For work that nobody awaits. */
export function inBackground(what: string, work: Promise<unknown>): void {
  work.catch((error) => report(what, error));
}
