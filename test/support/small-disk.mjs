import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { CS } from './world.mjs';

const UNSHARE = ['--map-root-user', '--mount'];

export const canMount = execaSync('unshare', [...UNSHARE, 'true'], { reject: false }).exitCode === 0;

/**
 * Opens a world's first tab, so that its daemon and tmux start in a mount namespace in which `dir` is a small file system.
 * Returns the path of a file with which to fill that.
 */
export async function openOnSmallDisk(world, dir, size, flags) {
  const script = `mkdir "$0" && mount -t tmpfs -o size=${size} none "$0" && exec "$@"`;
  const open = [process.execPath, CS, 't', 'n', ...flags];
  await execa('unshare', [...UNSHARE, 'sh', '-c', script, dir, ...open], {
    env: world.env,
    extendEnv: false,
    cwd: world.work,
  });
  return join(`/proc/${await world.tmux('display', '-p', '#{pid}')}/root`, dir, 'filler');
}
