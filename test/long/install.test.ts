import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, ROOT } from '../support/index.js';
import { expectTheFirstExampleToRun, freshCopy, installAsTheReadmeSays } from '../support/install.js';

const pack = (cwd) => execa('npm', ['pack', '--silent', '--prefer-offline'], { cwd });

const SOURCES = {
  'npm pack': async (copy) => join(copy, (await pack(copy)).stdout.split('\n').at(-1)),
  'a git URL': async (copy) => `git+file://${copy}`,
};

test.for(Object.keys(SOURCES))('installed from %s, the first example runs', async (source) => {
  const world = newWorld();
  const copy = await freshCopy(world);
  await installAsTheReadmeSays(world, await SOURCES[source](copy), world.root);
  // Packing has set the copy up already, which `npm start` would otherwise do.
  if (source === 'npm pack') {
    const options = { cwd: copy, env: { ...world.env, NO_UPDATE_NOTIFIER: '1' }, extendEnv: false };
    expect((await execa('npm', ['start'], options)).stdout).toMatch(/stand-in[\s\S]*@@Tester +@@Coder +answered/);
  }
  rmSync(copy, { recursive: true });
  await expectTheFirstExampleToRun(world);
});

test('a cs that is not built says how to build it', async () => {
  const world = newWorld();
  const copy = join(world.root, 'copy');
  const run = () => execa(process.execPath, [join(copy, 'bin/cs.cjs'), 't', 'list'], { reject: false });
  cpSync(join(ROOT, 'bin'), join(copy, 'bin'), { recursive: true });
  expectRefusal(await run(), 1, /not built; install it again with the command in .*copy\/README\.md/);
  cpSync(join(ROOT, 'scripts'), join(copy, 'scripts'), { recursive: true });
  expectRefusal(await run(), 1, `not built; run \`npm run prepare\` in ${copy}`);
});
