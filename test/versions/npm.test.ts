import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { newWorld, ROOT } from '../support/index.js';
import { expectTheFirstExampleToRun, freshCopy, installAsTheReadmeSays } from '../support/install.js';
import { pathWith } from './conda.js';

/** A PATH with that major version of npm, whichever one came with the Node. */
async function pathWithNpm(major, node) {
  const [PATH, prefix] = [await pathWith(node), join(ROOT, '.cache/versions', `npm-${major}`)];
  const programs = join(prefix, 'node_modules/.bin');
  if (!existsSync(join(programs, 'npm')))
    await execa('npm', ['install', '--prefix', prefix, `npm@${major}`], { env: { PATH } });
  return `${programs}:${PATH}`;
}

describe.each([
  [10, 'nodejs=22'],
  [11, 'nodejs=24'],
  [12, 'nodejs=26'],
])("the README's command, on npm %i and %s,", (major, node) => {
  test.for(['a clone', 'a git URL'])('installs from %s', async (source) => {
    const PATH = await pathWithNpm(major, node);
    expect((await execa('npm', ['--version'], { env: { PATH } })).stdout).toMatch(new RegExp(`^${major}\\.`));
    const world = newWorld({ env: { PATH } });
    const copy = await freshCopy(world);
    if (source === 'a clone') await installAsTheReadmeSays(world, '.', copy, PATH);
    else await installAsTheReadmeSays(world, `git+file://${copy}`, world.root, PATH);
    rmSync(copy, { recursive: true });
    await expectTheFirstExampleToRun(world);
  });
});
