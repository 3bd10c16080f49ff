// What follows a vendor's fault, where it is not the whole account's, or a person steps in.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { readJsonLines, until } from '../support/index.js';
import { labWorld, modelEvents, newMark, raiseFault, turnsWith } from '../support/lab.mjs';
import { POOL, tasksFile } from '../tasks/support.js';

function newWorld(onTestFinished, config = '') {
  const world = labWorld({ CLAUDE_CODE_MAX_RETRIES: '0' });
  onTestFinished(() => world.destroy());
  const file = join(world.root, 'told');
  world.config(`notify_command = 'cat >> ${file}'\n${config}`);
  return { world, told: () => readJsonLines(file), mark: newMark() };
}

test('a message that is cancelled behind a lost login is withdrawn before the next', async ({
  expect,
  onTestFinished,
}) => {
  const { world, mark } = newWorld(onTestFinished);
  await world.open('A', '--command', 'claude');
  const lift = raiseFault('claude', mark, '401');
  const id = await world.cs('poke', 'A', '--persist', `${mark}_cancelled`);
  await until(async () => (await world.json('status')).needs.length === 1, 'a need', 120_000, 500);
  await world.cs('queue', 'cancel', id);
  expect(await world.tab('A')).toMatchObject({ queue_depth: 0 });
  lift();
  await world.cs('queue', 'resume', 'A');
  await world.cs('ask', 'A', `${mark}_next`);
  const withdrawal = modelEvents().find(({ text }) => text?.includes(`(${id}) got no answer, and is cancelled`));
  const [next] = turnsWith(`${mark}_next`);
  expect(withdrawal.turn).toBeLessThan(next.turn);
  expect(next.earlier).toBeUndefined();
});

test('a task that a firewall blocks fails alone, and signs nobody out', async ({ expect, onTestFinished }) => {
  const { world, told, mark } = newWorld(onTestFinished);
  for (const agent of ['claude', 'pi']) {
    await world.open(agent, '-g', 'crew', '--command', agent);
    raiseFault(agent, `${mark}_blocked`, 'blocked');
  }
  const texts = ['blocked', 'a', 'b', 'c'].map((word) => ({ text: `${mark}_${word}` }));
  await world.cs('poke', ...POOL, '--fresh', '--each', tasksFile(world, ...texts));
  const states = async () => (await world.json('queue', 'list', '--done', '-g', 'crew')).messages;
  await until(async () => (await states()).filter(({ state }) => state === 'answered').length === 3, 'three', 120_000);
  expect(await world.cs('ask', ...POOL, '--fresh', '--timeout', '5m', '[[say Later.]]')).toBe('Later.');
  expect(told().filter(({ summary }) => /signed out/.test(summary))).toEqual([]);
});

test('no answer is told once, also to a new daemon', async ({ expect, onTestFinished }) => {
  const { world, told } = newWorld(onTestFinished, '[agents.claude]\nno_answer = "3s"\n');
  await world.open('A', '--command', 'claude');
  await world.cs('poke', 'A', '[[fault hang]]');
  await until(() => told().length === 1);
  await world.killDaemon();
  await world.untilTab('A', { hold: 'faulty' });
  // A later notification shows that the earlier one is not on its way again.
  await world.open('B', '--command', 'claude');
  await world.cs('poke', 'B', '[[fault hang]]');
  await until(() => told().some(({ tab }) => tab.name === 'B'));
  expect(told().map(({ reason, tab }) => `${reason} ${tab.name}`)).toEqual(['hold A', 'hold B']);
});

test('opencode2: each option of a permission can be chosen, and a rejected turn is interrupted', async ({
  expect,
  onTestFinished,
}) => {
  const { world, mark } = newWorld(onTestFinished);
  await world.open('A', '--command', 'opencode2');
  const answer = async (word, option) => {
    const id = await world.cs('poke', 'A', `[[run mkdir ${mark}_${word}]]`);
    const dialog = await until(async () => (await world.json('dialog', 'list'))[0], 'a dialog', 120_000);
    await world.cs('dialog', 'answer', dialog.id, option);
    await world.run(['queue', 'wait', id, '--reply']);
    return existsSync(join(world.work, `${mark}_${word}`));
  };
  expect([await answer('rejected', '3'), await answer('allowed', '2')]).toEqual([false, true]);
  expect((await world.json('history', 'A')).turns.map(({ outcome }) => outcome)).toEqual(['interrupted', 'answered']);
});
