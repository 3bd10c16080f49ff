import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { PROBE } from '../../src/protocol/text.js';
import { expectRefusal, until } from '../support/index.js';
import { labWorld, newMark, turnsWith } from '../support/lab.mjs';
import { CONFIG, expectSafe, unknownAgent } from './learning.js';

const LEARN = ['profile', 'learn', 'new', '-t', 'A'];

test('cline gets nothing until it is learned, and is then safe', async ({ onTestFinished }) => {
  const scene = await unknownAgent('cline', onTestFinished);
  const { world, pane, config } = scene;
  await world.untilTab('A', { agent: 'cline', state: 'unknown' });
  const mark = newMark();
  expectRefusal(
    await world.run(['t', 'write', '-t', 'A', '--submit', 'shell', mark]),
    1,
    /no profile.*`cs profile learn cline -t A`/,
  );
  for (const send of [
    ['poke', 'A'],
    ['t', 'write', '-t', 'A', '--submit', 'claude'],
  ])
    expect((await world.run([...send, mark])).stderr).toMatch(/held \(unrecognized\)/);
  expect(await world.cs('explain', 'A')).toMatch(/none for cline[\s\S]*cs profile learn/);
  await world.cs('queue', 'clear', 'A');
  expect(await world.run(LEARN)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/this types.*\n.*pass --yes/),
  });

  const interrupted = world.run([...LEARN, '--yes']);
  await world.untilScreen(pane, PROBE);
  interrupted.kill('SIGKILL');
  await until(async () => !(await world.screen(pane)).includes(PROBE[0]), 'the probe to be erased');

  await world.cs('t', 'keys', '-t', 'A', 'x', 'Left');
  await until(
    async () => (await world.run([...LEARN, '--yes'])).stderr.includes('not empty'),
    'the draft to be refused',
  );
  await world.untilScreen(pane, /❯ x *\n/);
  await world.cs('t', 'keys', '-t', 'A', 'Right', 'BSpace');
  expect([config(), turnsWith(mark)]).toEqual([CONFIG, []]);
  await expectSafe(scene);
});

test('cn, whose caret does not follow typing, is refused', async ({ onTestFinished }) => {
  const { world, pane, config } = await unknownAgent('cn', onTestFinished);
  expect(await world.run([...LEARN, '--yes'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/cannot make this agent safe.*caret/),
  });
  expect([config(), await world.screen(pane)]).toEqual([CONFIG, expect.stringContaining('Ask anything')]);
});

test.for(['kimi', 'qwen'])(
  '%s: a profile with no screen rules approves no dialog, and gives no screen for a reply',
  async (agent, { onTestFinished }) => {
    const world = labWorld();
    onTestFinished(() => world.destroy());
    world.config(`[agents.quiet]\nprogram = '${agent}'\nquiet = "800ms"\n`);
    const { pane } = await world.open('A', '--command', agent);
    await world.untilScreen(pane, /[│\n] ?> /);
    expectRefusal(await world.run(['ask', 'A', 'hello']), 1, /no-reply-seen/);
    const mark = newMark();
    await world.cs('poke', 'A', `[[run touch ${mark}]]`);
    await world.untilScreen(pane, /1\. (Yes|Approve)/);
    expect((await world.run(['ask', 'A', '--now', '--timeout', '6s', 'y'])).exitCode).not.toBe(0);
    expect(existsSync(join(world.work, mark))).toBe(false);
  },
);

test('check passes an installed agent, and names the rule that an update would break', async ({ onTestFinished }) => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  expect(await world.cs('profile', 'check', 'pi')).toMatch(/^(ok .*\n){5}ok +a long paste is known$/);
  world.config(`[agents.pi]\nreplace = ["screen.paste_label"]\nscreen.paste_label = 'other'`);
  expect(await world.run(['profile', 'check', 'pi'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('agents.pi.screen.paste_label fails'),
  });
  expect(await world.tab('pi')).toBeUndefined();
});
