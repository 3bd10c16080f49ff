// An earlier release of cs, built from this repository's history.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from './world.mjs';

/** The last release with each earlier state format. */
const COMMITS = { 1: '3d78a3c', 2: '74a215b' };

/** The path of its `cs`. It is built once, into .cache. */
export async function releasedCs(format = 1) {
  const commit = COMMITS[format];
  const dir = join(ROOT, '.cache', `release-${commit}`);
  if (!existsSync(dir)) {
    if ((await execa('git', ['cat-file', '-e', commit], { cwd: ROOT, reject: false })).failed)
      throw new Error(`this clone lacks commit ${commit}; run \`git fetch --unshallow\``);
    mkdirSync(join(ROOT, '.cache'), { recursive: true });
    const building = mkdtempSync(`${dir}-`);
    await execa('sh', ['-ec', 'git archive "$0" | tar -x -C "$1"', commit, building], { cwd: ROOT });
    symlinkSync(join(ROOT, 'node_modules'), join(building, 'node_modules'));
    await execa(process.execPath, ['scripts/build.mjs'], { cwd: building });
    // Another test file may have built it meanwhile.
    if (existsSync(dir)) rmSync(building, { recursive: true });
    else renameSync(building, dir);
  }
  return join(dir, 'bin/cs.cjs');
}
