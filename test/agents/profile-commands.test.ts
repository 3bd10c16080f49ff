import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, ROOT } from '../support/index.js';

const saved = (agent) => JSON.parse(readFileSync(join(ROOT, `test/lab/saved/${agent}.json`), 'utf8'));

test('the profiles are listed, and one that is shown can be put in the config as it is', async () => {
  const world = newWorld();
  const names = (await world.json('profile', 'list')).map(({ name }) => name);
  expect(names.sort()).toEqual([
    'claude',
    'codex',
    'copilot',
    'gemini',
    'kilo',
    'kimi',
    'opencode',
    'pi',
    'qwen',
    'standin',
  ]);
  const shown = await world.cs('profile', 'show', 'kilo');
  world.config(shown.replaceAll('agents.kilo', 'agents.copy'));
  expect(parse(await world.cs('profile', 'show', 'copy')).agents.copy).toEqual(parse(shown).agents.kilo);
  expectRefusal(await world.run(['profile', 'show', 'claud']), 1, /did you mean "claude"/);
});

test('check names the rule that an altered screen breaks', async () => {
  const world = newWorld();
  const check = (agent, state, edit) => {
    const observed = saved(agent)[state];
    const rows = observed.screen.split('\n');
    const file = world.file('screen.json', JSON.stringify({ ...observed, screen: edit(rows, observed.cursor.y) }));
    return world.run(['profile', 'check', agent, '--screen', file]);
  };
  const inRow = (offset, from, to) => (rows, y) => rows.with(y + offset, rows[y + offset].replace(from, to)).join('\n');
  const anywhere = (from, to) => (rows) => rows.join('\n').replace(from, to);
  for (const [agent, state, edit, rule] of [
    ['copilot', 'idle', inRow(0, '❯', '»'), 'screen.prompt'],
    ['copilot', 'idle', inRow(-1, /─/g, '='), 'screen.top'],
    ['kimi', 'draft', inRow(1, '╰', '└'), 'screen.bottom'],
    ['pi', 'busy', anywhere(/[⠁-⣿]/g, '+'), 'screen.busy_above'],
  ]) {
    expect(await check(agent, state, (rows) => rows.join('\n'))).toMatchObject({ exitCode: 0 });
    expect(await check(agent, state, edit)).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining(`agents.${agent}.${rule}`),
    });
  }
  expectRefusal(
    await world.run(['profile', 'check', 'pi', '--screen', world.file('x', '{}')]),
    2,
    /explain NAME --save/,
  );
});

test('explain saves what check reads', async () => {
  const world = newWorld();
  const { agent } = await world.standin('A');
  const file = join(world.root, 'saved.json');
  await world.cs('explain', 'A', '--save', file);
  expect(JSON.parse(readFileSync(file, 'utf8'))).toMatchObject({ agent, composer: 'empty', activity: 'idle' });
  expect(await world.cs('profile', 'check', agent, '--screen', file)).toMatch(/^ok .*\nok /);
  expect((await world.run(['profile', 'check', 'claude', '--screen', file])).exitCode).toBe(1);
});

test('a skill replaces an earlier one of ours, and no other file', async () => {
  const world = newWorld();
  const file = await world.cs('skill', 'install', 'claude');
  expect(readFileSync(file, 'utf8').trim()).toBe((await world.cs('skill')).trim());
  expect(await world.cs('skill', 'install', 'claude')).toBe(file);
  world.file(file, 'mine');
  expectRefusal(await world.run(['skill', 'install', 'claude']), 1, /not written by cs/);
  expect(readFileSync(file, 'utf8')).toBe('mine');
});

test('a profile with no screen rules serves a program that reads lines', async () => {
  const world = newWorld();
  world.config('[agents.liner]\nquiet = "300ms"\n');
  const bot = world.file(
    'liner',
    '#!/bin/sh\nwhile printf "> " && read -r line; do echo "$line" | wc -w; done\n',
    0o755,
  );
  await world.open('A', '--command', bot);
  expect(await world.cs('ask', 'A', '--from', 'me', 'hello')).toMatch(/^ *3$/);
});
