// A state folder's `owner/` holds one empty file, named after the daemon that last took the folder.
// Taking it is a rename of that file, which only one of two rivals can do and which a full disk allows.

import { renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode } from '../../protocol/errors.js';
import { listDir, makePrivateDir, modifiedAt } from '../system/files.js';
import type { Machine } from '../system/machine.js';

export interface Owner extends Machine {
  pid: number;
  file: string;
  /** The owning daemon touches the file for as long as it runs. */
  seenAt: number;
}

const ownerDir = (stateDir: string) => join(stateDir, 'owner');

export function ownerOf(stateDir: string): Owner | undefined {
  const name = listDir(ownerDir(stateDir)).find((entry) => /^(\w+\.){3}\d+$/.test(entry));
  if (!name) return undefined;
  const [id = '', host = '', boot = '', pid] = name.split('.');
  const file = join(ownerDir(stateDir), name);
  return { id, host, boot, pid: Number(pid), file, seenAt: modifiedAt(file) };
}

/** Returns this process's file, or undefined when the folder is no longer `from`'s. */
export function becomeOwner(stateDir: string, machine: Machine, from: Owner | undefined): string | undefined {
  const name = [machine.id, machine.host, machine.boot, process.pid].join('.');
  const [dir, first] = [ownerDir(stateDir), `${ownerDir(stateDir)}.${process.pid}`];
  try {
    if (from) renameSync(from.file, join(dir, name));
    else {
      makePrivateDir(first);
      writeFileSync(join(first, name), '', { mode: 0o600 });
      renameSync(first, dir);
    }
    return join(dir, name);
  } catch (error) {
    if (['ENOENT', 'ENOTEMPTY', 'EEXIST'].includes(errorCode(error) ?? '')) return undefined;
    throw error;
  } finally {
    rmSync(first, { recursive: true, force: true });
  }
}
