import { existsSync, rmSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { pause } from '../../base/system/async.js';
import { modifiedAt } from '../../base/system/files.js';
import { directoryOf, filesBeingWritten, processesAmong, programName } from '../../base/system/processes.js';
import { isWithin } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';

const PATIENCE_MS = 20_000;
/** A program other than git may hold a lock without keeping it open, though not for this long. */
const LEFT_BEHIND_MS = 120_000;

/** git closes its lock file while a hook or an editor runs, so any git running in the worktree may own the lock. */
async function isLeftBehind(lock: string, worktree: string): Promise<boolean> {
  const ageMs = Date.now() - modifiedAt(lock);
  if (ageMs > uptime() * 1000) return true;
  if (ageMs < LEFT_BEHIND_MS) return false;
  const processes = await processesAmong();
  for (const { pid } of processes.filter((entry) => programName(entry) === 'git')) {
    const directory = await directoryOf(pid);
    if (directory && isWithin(directory, worktree)) return false;
  }
  return !(await filesBeingWritten(processes.map(({ pid }) => pid))).includes(lock);
}

/** Waits for the locks of one task's worktree, and throws if they stay. Only one whose owner is gone is removed. */
export async function outlastLocks(gitDir: string, worktree: string, signal?: AbortSignal): Promise<void> {
  const deadline = performance.now() + PATIENCE_MS;
  for (const lock of ['index.lock', 'HEAD.lock'].map((name) => join(gitDir, name))) {
    if (existsSync(lock) && (await isLeftBehind(lock, worktree))) rmSync(lock, { force: true });
    while (existsSync(lock)) {
      signal?.throwIfAborted();
      if (performance.now() > deadline)
        throw new CsError('failed', `another git holds ${lock}; if none is running, remove that file`);
      await pause(100, signal);
    }
  }
}
