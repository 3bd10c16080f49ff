import { statfsSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { refusedBySystem, unless } from '../../base/system/expected.js';
import { toWireError } from '../../protocol/errors.js';
import type { Task } from './task.js';

const PASSING =
  /Unable to create '.*\.lock'|another git holds|cannot lock|could not lock|no space|disk is full|ENOSPC|quota|failed to sign|cannot be written|did not end|timed out|cannot run git|EAGAIN|ENOMEM|EMFILE/i;
const NEARLY_FULL_BYTES = 4 * 1024 * 1024;

function isNearlyFull(path: string | undefined): boolean {
  const space = path && unless(refusedBySystem, () => statfsSync(path));
  return !!space && space.bavail * space.bsize < NEARLY_FULL_BYTES;
}

export const isDiskFull = ({ workspace, work }: Task): boolean =>
  [workspace, work?.worktree, tmpdir()].some(isNearlyFull);

/** Whether an error is a temporary one of the machine, which is waited out instead of failing the task. */
export const isPassing = (error: unknown, task: Task): boolean =>
  PASSING.test(toWireError(error).message) || isDiskFull(task);
