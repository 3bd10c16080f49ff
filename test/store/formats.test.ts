import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FORMAT } from '../../src/protocol/version.js';
import { expectRefusal, newWorld, ROOT } from '../support/index.js';
import { connectedClient } from '../support/socket-client.mjs';
import { layOut } from './fixture.mjs';

async function worldWith(format) {
  const world = newWorld();
  await world.cs('t', 'list');
  const { state_dir } = await world.daemon();
  await world.cs('daemon', 'stop');
  rmSync(state_dir, { recursive: true });
  layOut(join(ROOT, `test/fixtures/state-${format}.json`), world, state_dir);
  return { world, stateDir: state_dir };
}

test.for(Array.from({ length: FORMAT }, (_, index) => index + 1))('state of format %i opens whole', async (format) => {
  const { world } = await worldWith(format);
  expect(await world.json('inbox')).toMatchObject([{ body: 'Ship it?', options: ['Yes'], tab: 'agent' }]);
  expect((await world.cs('restore')).split('\n').sort()).toEqual(['@@Host', '@@build', 'agent']);
  expect((await world.daemon()).damaged).toEqual([]);

  await world.cs('t', 'wait', '-t', 'agent');
  expect(await world.cs('ask', 'agent', '--dedupe-key', 'first', 'again')).toBe('An answer.');
  expect(world.prompts('agent')).toEqual(['[from tester] waiting\nin line ', 'from Rich Prompt']);
  const { messages } = await world.json('queue', 'list', '--done');
  expect(messages.map(({ state }) => state)).toEqual(['answered', 'failed', 'answered', 'answered']);

  expect(await world.cs('t', 'log', '-t', '@@build', '--from-byte', '0')).toMatch(/^built 日本語$/m);
  expect((await world.json('t', 'team', 'load', 'crew')).members).toMatchObject([{ outcome: 'running' }]);
  expect(await world.cs('share', 'list')).toMatch(/visitor.*agent.*view|visitor.*view.*agent/s);
  const client = await connectedClient(world);
  expect(await client.call('prompt.earlier', { name: 'agent', back: 1 })).toEqual({ text: 'from Rich Prompt' });
  client.close();

  const draft = join(world.work, 'Drafts/agent/draft.md');
  expect(readFileSync(draft, 'utf8')).toBe('half a thought');
  await world.cs('t', 'close', '-t', 'agent');
  expect(existsSync(draft)).toBe(false);
});

test('state from a newer cs is refused, and left as it is', async () => {
  const { world, stateDir } = await worldWith(FORMAT);
  const before = readdirSync(join(stateDir, 'tabs'));
  const file = world.file(join(stateDir, 'messages/mnewer.json'), JSON.stringify({ format: FORMAT + 1 }));
  expectRefusal(await world.run(['t', 'list']), 1, /written by a newer cs.*upgrade/);
  expect([existsSync(file), readdirSync(join(stateDir, 'tabs'))]).toEqual([true, before]);
});
