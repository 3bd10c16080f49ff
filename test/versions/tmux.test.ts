import { expect, test } from 'vitest';
import { newWorld } from '../support/index.js';
import { pathWith } from './conda.js';

test.each(['tmux=3.4', 'tmux'])('%s runs a command in a tab', async (spec) => {
  const world = newWorld({ env: { PATH: await pathWith(spec) } });
  await world.open('A');
  expect(await world.cs('t', 'exec', '-t', 'A', 'echo ok')).toBe('ok');
});
