import { linkSync, renameSync, rmSync } from 'node:fs';
import { connect, type Server } from 'node:net';
import { join } from 'node:path';
import { listDir } from '../base/system/files.js';
import { errorCode } from '../protocol/errors.js';

function answers(socket: string): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = connect(socket, () => resolve(!!probe.destroy()));
    // A full backlog also means that something is listening.
    probe.on('error', (error) => resolve(errorCode(error) === 'EAGAIN'));
  });
}

const generations = (dir: string) =>
  listDir(dir)
    .flatMap((name) => name.match(/^lock\.(\d+)$/)?.[1] ?? [])
    .map(Number);

/**
 * Makes this the one daemon of `dir`, or returns undefined because another is.
 *
 * The lock is a hard link to the daemon's listening socket, so the kernel says at once whether its holder lives: no
 * timestamps, no pids that come round again. A dead holder's link is never reused; its successor makes the next number.
 * The returned function puts the socket where clients look for it.
 */
export async function takeLock(server: Server, dir: string): Promise<((socket: string) => void) | undefined> {
  const own = join(dir, `${process.pid}.sock`);
  const lock = (generation: number) => join(dir, `lock.${generation}`);
  rmSync(own, { force: true });
  await new Promise<void>((resolve, reject) => server.once('error', reject).listen(own, resolve));

  for (;;) {
    const newest = Math.max(0, ...generations(dir));
    if (newest > 0 && (await answers(lock(newest)))) {
      rmSync(own);
      return undefined;
    }
    try {
      linkSync(own, lock(newest + 1));
    } catch (error) {
      if (errorCode(error) === 'EEXIST') continue;
      throw error;
    }
    // A slow starter may have made a number that was used and tidied away meanwhile.
    if (Math.max(...generations(dir)) > newest + 1) continue;
    for (const old of generations(dir)) if (old <= newest) rmSync(lock(old), { force: true });
    return (socket) => renameSync(own, socket);
  }
}
