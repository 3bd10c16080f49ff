// Marks the processes of one task, so that those which detach themselves can still be found and ended.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { pause } from './async.js';
import { readText } from './files.js';
import { type Entry, hasProc, processEnvironment } from './process-table.js';
import { processesAmong, programName, signalProcess } from './processes.js';

const TO_END_MS = 2000;
const LONGEST_WAIT_MS = 10_000;
const POLL_MS = 40;

const limitFor = (id: string) => 2 ** 40 + createHash('sha1').update(id).digest().readUIntBE(0, 5);

/**
 * The line of `sh` that marks all that its script goes on to start, or with no id takes an inherited mark off.
 * A variable is lost to `env -i`, and to servers that rewrite their titles. On Linux the mark is therefore also the
 * limit on file locks, which is inherited and which the kernel does not enforce. dash calls it -w, and bash -x.
 */
export function markingLine(id: string | undefined): string {
  const variable = id ? `export CS_TASK=${id}` : 'unset CS_TASK';
  const limit = id ? limitFor(id) : 'unlimited';
  return hasProc ? `${variable}; { ulimit -S -x ${limit} || ulimit -S -w ${limit}; } 2>/dev/null` : variable;
}

function isMarked(pid: number, id: string): boolean {
  const limit = hasProc ? readText(`/proc/${pid}/limits`)?.match(/^Max file locks +(\d+)/m)?.[1] : undefined;
  return limit ? Number(limit) === limitFor(id) : processEnvironment(pid).CS_TASK === id;
}

/** A task can start these, and others then come to depend on them. */
const isShared = (entry: Entry) =>
  entry.pid === process.pid ||
  /^tmux\b/.test(programName(entry)) ||
  entry.argv.some((word) => basename(word) === 'daemon.mjs' && existsSync(join(dirname(word), 'daemon-start.cjs')));

/** Those pids, and what descends from them by way of the processes `among`. */
export function withDescendants(pids: number[], among: Entry[]): Set<number> {
  const all = new Set(pids);
  for (const pid of all) for (const child of among) if (child.parent === pid) all.add(child.pid);
  return all;
}

/** The running processes with that mark, other than tmux and `cs`'s daemon. */
export async function markedProcesses(id: string): Promise<Entry[]> {
  const marked = await processesAmong(undefined, (pid) => isMarked(pid, id));
  const shared = marked.filter(isShared).map(({ pid }) => pid);
  const spared = withDescendants(shared, marked);
  return marked.filter(({ pid }) => !spared.has(pid));
}

/** Ends what `find` gives, until it gives nothing. It is asked each time, so a pid that was freed is never signalled. */
export async function endProcesses(find: () => Promise<Entry[]>): Promise<void> {
  const asked = new Set<number>();
  const began = performance.now();
  for (let left = await find(); left.length > 0; left = await find()) {
    const waitedMs = performance.now() - began;
    if (waitedMs > LONGEST_WAIT_MS) return;
    for (const { pid } of left) {
      if (waitedMs > TO_END_MS) signalProcess(pid, 'SIGKILL');
      else if (!asked.has(pid)) signalProcess(pid, 'SIGTERM');
      asked.add(pid);
    }
    await pause(POLL_MS);
  }
}
