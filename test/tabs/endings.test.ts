import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newWorld } from '../support/index.js';

test("a program's last lines are kept, though it ends at once among many others", async () => {
  const world = newWorld();
  await world.open('first');
  const names = Array.from({ length: 24 }, (_, at) => `t${at}`);
  await Promise.all(names.map((name) => world.open(name, '--command', `echo "last of ${name}"; exit 3`)));
  for (const name of names) {
    const { pane } = await world.untilTab(name, { state: 'exited', exit_code: 3 });
    const shown = await world.tmux('capture-pane', '-p', '-S', '-', '-t', pane);
    expect(shown.replace(/Pane is dead.*/, '').trim()).toBe(`last of ${name}`);
  }
});

test('a program gets Ctrl-C for itself, and ends with its own status', async () => {
  const world = newWorld();
  const { pane } = await world.open('A', '--command', `trap 'echo caught' INT; echo up; sleep 600; kill -TERM $$`);
  await world.untilScreen(pane, 'up');
  await world.cs('t', 'keys', '-t', 'A', 'C-c');
  await world.untilTab('A', { state: 'exited', exit_code: 143 });
  expect(await world.cs('t', 'log', 'A')).toMatch(/caught\s*$/);
});

test('an agent that loses the race for its database is started again, and gets its message', async () => {
  const world = newWorld();
  world.config('[agents.standin]\nretry_start = true\n');
  const loser = world.file(
    'bin/standin',
    `#!/bin/sh\nmkdir ${world.root}/tried && exit 1\nexec ${world.standinCommand('A')}\n`,
    0o755,
  );
  await world.open('A', '--command', loser);
  expect(await world.cs('ask', 'A', '[[say Up.]]')).toBe('Up.');
});

test('an empty .git above a folder makes it no checkout', async () => {
  const world = newWorld();
  await world.open('A');
  mkdirSync(join(world.root, '.git'));
  expect(await world.cs('t', 'exec', 'A', 'echo found')).toBe('found');
});

test("the directory and the name of a tab's program are its own", async () => {
  const world = newWorld();
  await world.open('A', '--command', 'mkdir inner && cd inner && echo up && exec sleep 600');
  await world.untilTab('A', { cwd: `${world.work}/inner` });
  expect((await world.run(['t', 'exec', 'A', 'true'])).stderr).toMatch(/busy running sleep/);
});
