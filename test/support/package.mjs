import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { ROOT } from './world.mjs';

/** The tarball of the checkout as it is built. Packing the checkout itself would rebuild it under the other tests. */
export async function packBuilt(world) {
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const copy = join(world.root, 'built');
  const unwanted = ['.git', '.cache', 'node_modules'].map((name) => join(ROOT, name));
  cpSync(ROOT, copy, { recursive: true, filter: (path) => !unwanted.includes(path) && !path.includes('.cache.') });
  world.file(join(copy, 'package.json'), JSON.stringify(manifest));
  return join(copy, (await execa('npm', ['pack', '--silent'], { cwd: copy })).stdout.split('\n').at(-1));
}

/** Installs that tarball inside the world, and returns npm's prefix. */
export async function installBuilt(world) {
  const prefix = join(world.root, 'prefix');
  await execa('npm', ['install', '--global', '--offline', '--prefix', prefix, await packBuilt(world)]);
  return prefix;
}
