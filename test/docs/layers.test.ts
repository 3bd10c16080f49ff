import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { newWorld, ROOT } from '../support/index.js';

const check = (...args) =>
  execa(process.execPath, [join(ROOT, 'scripts/check-layers.mjs'), ...args], { reject: false });

test('the check of the layers names an upward import, a sideways one, a circle and a stray folder', async () => {
  const world = newWorld();
  const imports = {
    'base/up': '../core/tabs/a',
    'client/across': '../terminal/log',
    'terminal/log': '../base/up',
    'core/tabs/a': '../queue/b',
    'core/queue/c': '../tabs/d',
    'work/tasks/stages/f': '../flags/g',
    'work/tasks/flags/h': '../stages/i',
    'core/tabs/j': '../../work/tasks/k',
    'stray/e': './e',
  };
  for (const [file, imported] of Object.entries(imports))
    world.file(`src/${file}.ts`, `import type { X } from '${imported}.js';`);
  const { exitCode, stderr } = await check(join(world.root, 'src'));
  expect([exitCode, ...stderr.split('\n').sort()]).toEqual([
    1,
    'base/up.ts imports core/tabs/a.ts, which is not below it',
    expect.stringMatching(/^circle: core\/\w+ -> core\/\w+ -> core\/\w+$/),
    'circle: stray/e.ts -> stray/e.ts',
    expect.stringMatching(/^circle: work\/tasks\/\w+ -> /),
    'client/across.ts imports terminal/log.ts, which is not below it',
    'core/tabs/j.ts imports work/tasks/k.ts, which is not below it',
    'stray/e.ts is in no layer',
  ]);
});

test('it names each way in which core takes the time without its clock', async () => {
  const world = newWorld();
  const uses = ['Date.now', 'new Date()', 'pause', 'performance.now', 'setTimeout'];
  const code = 'Date.now(); new Date(); await pause(1); performance.now(); setTimeout(go, 1);';
  world.file('src/core/own.ts', code);
  world.file('src/core/given.ts', '// Not Date.now().\nawait clock.pause(1); new Date(clock.wall());');
  world.file('src/daemon/free.ts', code);
  const { exitCode, stderr } = await check(join(world.root, 'src'));
  expect([exitCode, ...stderr.split('\n')]).toEqual([
    1,
    ...uses.map((use) => `core/own.ts uses ${use}, and not the injected clock`),
  ]);
});
