import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';

const texts = (world, name = 'A') => world.prompts(name).map((text) => text.replace(/^\[from \w+\] /, '').trim());

/** The stand-in has no transcript, so its limit holds only while a message waits. */
async function limited(world) {
  await world.standin('A');
  await world.cs('queue', 'pause', 'A');
  await world.cs('poke', 'A', '[[fail 429]]');
  await world.cs('poke', 'A', 'waiting');
  await world.cs('queue', 'resume', 'A');
  await world.untilTab('A', { hold: 'rate-limit' });
}

test('a key that a limit turned away works afterwards, unless its text was asked again under another', async () => {
  const world = newWorld();
  await limited(world);
  const ask = async (key, text) => (await world.run(['ask', 'A', '--dedupe-key', key, text])).exitCode;
  expect([await ask('same', 'one'), await ask('same', 'one'), await ask('try-1', 'two')]).toEqual([69, 69, 69]);
  await world.cs('queue', 'resume', 'A');
  expect([await ask('same', 'one'), await ask('try-2', 'two')]).toEqual([0, 0]);
  expect([await ask('same', 'one'), await ask('try-1', 'two'), await ask('try-2', 'two')]).toEqual([0, 69, 0]);
  expect(texts(world).slice(2)).toEqual(['one', 'two']);
});

test('the text of a waiting ask cannot be changed under it', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.cs('queue', 'pause', 'A');
  const asking = world.cs('ask', 'A', '[[say No.]]');
  const { id } = await until(async () => (await world.json('queue', 'list')).messages[0]);
  expectRefusal(await world.run(['queue', 'edit', id, '[[say Yes.]]']), 1, /an ask waits/);
  await world.cs('queue', 'resume', 'A');
  expect(await asking).toBe('No.');
});

test('retry --failed sends all or nothing, and a question that was asked again only once', async () => {
  const world = newWorld();
  for (const name of ['A', 'B']) await world.standin(name);
  for (const name of ['A', 'A', 'B']) await world.run(['ask', name, '[[fail 500]]']);
  expect(await world.run(['queue', 'wait', '-t', 'A'])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/before this wait, m\w+ to "A" failed/),
  });
  await world.cs('queue', 'pause', 'A');
  await world.cs('t', 'write', '-t', 'B', '--submit', 'auto', '/exit');
  await world.cs('t', 'wait', '-t', 'B', '--exit');
  expectRefusal(await world.run(['queue', 'retry', '--failed', '-g', 'default']), 1, /"B" has exited/);
  expect((await world.json('queue', 'list')).messages).toEqual([]);
  expect(await world.cs('queue', 'retry', '--failed', '-t', 'A')).toMatch(/^m\w+$/);
});

test('an agent cannot end the hold on its own loop', async () => {
  const world = newWorld();
  world.config('loop_limit = 1');
  for (const name of ['A', 'B']) await world.standin(name);
  await world.cs('ask', 'A', '[[do cs poke B one; cs poke B two; cs queue resume B; cs poke B three]]');
  await world.untilTab('B', { state: 'idle', hold: 'loop', queue_depth: 2 });
  expect(texts(world, 'B')).toEqual(['one']);
});
