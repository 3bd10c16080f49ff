// Conda-forge has no bash 3.2, which macOS ships. This is its 4.4 made to report 3.2 and to know nothing of PS0.
// Like 3.2, it does not ask for bracketed paste. It does not show that the hooks keep to the syntax of 3.2.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld } from '../support/index.js';
import { installed } from './conda.js';

async function oldBash(version) {
  const bin = await installed('bash=4.4');
  const world = newWorld({ env: { SHELL: join(bin, 'bash') } });
  world.file('home/.bashrc', 'PS1="\\W: "');
  if (version === '3.2') {
    const program = readFileSync(world.env.SHELL, 'latin1')
      .replaceAll('\x004.4\0', '\x003.2\0')
      .replaceAll('PS0\0', 'PS_\0');
    // It finds its libraries by its own path.
    world.env.SHELL = world.file(join(bin, '../imitation/bash'), Buffer.from(program, 'latin1'), 0o755);
  }
  return world;
}

test.each(['3.2', '4.4'])('bash %s is ready at its prompt, runs execs and keeps a draft', async (version) => {
  const world = await oldBash(version);
  const { pane } = await world.open('sh');
  const exec = (command) => world.run(['t', 'exec', '-t', 'sh', '--timeout', '20s', command]);
  const reported = await exec('echo $BASH_VERSION');
  expect(reported).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(`^${version}`) });
  const codes = [];
  for (const command of ['set -e', 'cd /usr', 'false', 'set -e; false; echo no', 'echo alive'])
    codes.push((await exec(command)).exitCode);
  expect(codes).toEqual([0, 0, 1, 1, 0]);

  await world.tmux('send-keys', '-t', pane, '-l', 'read answer');
  await world.untilScreen(pane, 'usr: read answer');
  await world.cs('t', 'w', '-t', 'sh', '--submit', 'shell', 'queued');
  await world.untilTab('sh', { hold: 'draft' });
  expectRefusal(await exec('true'), 125, /half-typed/);
  await world.tmux('send-keys', '-t', pane, 'Enter');
  await world.untilScreen(pane, /^queued\nusr:$/m);
  expect((await exec('echo $answer')).stdout).toBe('queued');
});
