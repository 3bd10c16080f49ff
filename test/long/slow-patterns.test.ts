import { expect, test } from 'vitest';
import { expectRefusal, newWorld } from '../support/index.js';

const BACKTRACKS = String.raw`^(\w+\s?)+$`;

test("a profile's pattern that backtracks without end is an error for that profile alone", async () => {
  const world = newWorld();
  await Promise.all([world.standin('A'), world.open('sh')]);
  await world.untilTab('A', { state: 'idle' });
  await world.cs('queue', 'pause', '-t', 'A');
  const waiting = await world.cs('poke', 'A', 'waiting');
  world.config(`[agents.standin.screen]\nbusy_above = '${BACKTRACKS}'`);
  const cause = /agents\.standin\.screen\.busy_above: the pattern .* takes too long to match; simplify/;
  expectRefusal(await world.run(['poke', 'A', 'refused']), 1, cause);
  expect(await world.run(['doctor'])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(cause) });
  expect(await world.cs('t', 'exec', '-t', 'sh', 'echo alive')).toBe('alive');
  await world.cs('queue', 'resume', '-t', 'A');
  await world.untilTab('A', { hold: 'unrecognized' });

  world.config('');
  await world.cs('queue', 'wait', waiting, '--reply');
  expect(world.prompts('A')).toEqual(['[from tester] waiting ']);
});

test('one that is slow only on a certain screen is caught when that screen shows, and doctor names it', async () => {
  const world = newWorld();
  world.config(`[agents.standin.title]\nbusy = '^(x+x?)+$'`);
  const { pane } = await world.standin('A');
  expect(await world.cs('ask', 'A', '[[say Fine.]]')).toBe('Fine.');
  await world.tmux('select-pane', '-t', pane, '-T', `${'x'.repeat(80)}!`);
  await world.cs('explain', 'A');
  const cause = /agents\.standin\.title\.busy: the pattern .* takes too long/;
  expectRefusal(await world.run(['poke', 'A', 'refused']), 1, cause);
  expect(await world.run(['doctor'])).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(cause) });
});

test('a --match that backtracks without end is refused, and the daemon goes on', async () => {
  const world = newWorld();
  await world.open('sh');
  await world.cs('t', 'exec', '-t', 'sh', `echo ${'word '.repeat(12)}${'a'.repeat(40)}!`);
  const waited = await world.run(['t', 'wait', '-t', 'sh', '--match', `${BACKTRACKS}never`, '--timeout', '1m']);
  expectRefusal(waited, 2, /--match took over a second/);
  expect(await world.cs('t', 'exec', '-t', 'sh', 'echo alive')).toBe('alive');
});
