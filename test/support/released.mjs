// An earlier release of cs, built from this repository's history.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from './world.mjs';

/** The last release with state format 1. */
const COMMIT = '3d78a3c';

/** The path of its `cs`. It is built once, into .cache. */
export async function releasedCs() {
  const dir = join(ROOT, '.cache', `release-${COMMIT}`);
  if (!existsSync(dir)) {
    if ((await execa('git', ['cat-file', '-e', COMMIT], { cwd: ROOT, reject: false })).failed)
      throw new Error(`this clone lacks commit ${COMMIT}; run \`git fetch --unshallow\``);
    mkdirSync(join(ROOT, '.cache'), { recursive: true });
    const building = mkdtempSync(`${dir}-`);
    await execa('sh', ['-ec', 'git archive "$0" | tar -x -C "$1"', COMMIT, building], { cwd: ROOT });
    symlinkSync(join(ROOT, 'node_modules'), join(building, 'node_modules'));
    await execa(process.execPath, ['scripts/build.mjs'], { cwd: building });
    // Another test file may have built it meanwhile.
    if (existsSync(dir)) rmSync(building, { recursive: true });
    else renameSync(building, dir);
  }
  return join(dir, 'bin/cs.cjs');
}
