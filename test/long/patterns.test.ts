import { expect, test } from 'vitest';
import { expectRefusal, newWorld } from '../support/index.js';

const withRule = (pattern) => `[agents.standin.screen]\nmode = '${pattern}'\n`;

async function expectOnlyThatProfileToFail(world) {
  const cause = /agents\.standin\.screen\.mode: the pattern .* takes too long/;
  expectRefusal(await world.run(['poke', 'A', 'refused']), 1, cause);
  const doctor = await world.run(['doctor']);
  expect([doctor.exitCode, doctor.stdout]).toEqual([1, expect.stringMatching(cause)]);
  await world.open('sh');
  expect(await world.cs('t', 'exec', '-t', 'sh', 'echo alive')).toBe('alive');

  world.config('');
  await world.cs('poke', 'A', '--wait', 'mended');
  expect(world.prompts('A')).toEqual(['[from tester] mended ']);
}

test('a pattern that backtracks without end is an error for its profile alone', async () => {
  const world = newWorld();
  await world.standin('A');
  world.config(withRule(String.raw`^(\w+\s?)+$`));
  await expectOnlyThatProfileToFail(world);
});

test('so is one that only a screen brings out', async () => {
  const world = newWorld();
  const { pane } = await world.standin('A');
  world.config(withRule('[»] (ж+)+$'));
  expect(await world.cs('doctor')).not.toContain('takes too long');
  await world.tmux('send-keys', '-t', pane, `${'ж'.repeat(60)}!`);
  await world.untilTab('A', { state: 'unknown' });
  await world.tmux('send-keys', '-t', pane, 'C-u');
  await expectOnlyThatProfileToFail(world);
});
