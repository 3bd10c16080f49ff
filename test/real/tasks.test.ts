import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../support/index.js';
import { labWorld, NINE, personSubmits, raiseLimit, turnsWith } from '../support/lab.mjs';
import { isRunning } from '../support/stopped.js';
import { endOf, filesOn, inMain, POOL, textIn, untilIn } from '../tasks/support.js';
import { withCheckout } from '../teams/support.js';
import { addAgents, crewOfAgents, script } from './task-support.js';

test.for(NINE)('%s does a task in a worktree with no dialog, mends it, and leaves nothing running', async (agent) => {
  const world = await crewOfAgents({ A: agent });
  const server = `setsid sh -c 'echo $$ >${world.root}/pid; exec sleep 600' >/dev/null 2>&1 </dev/null & sleep 1`;
  const mark = script([
    `[[do echo broken >work; sh ${world.file('server', server)}]] [[say Done.]]`,
    '[[do echo mended >work]] [[say Mended.]]',
  ]);
  const { messages } = await world.json(
    'ask',
    'A',
    '--branch',
    'one',
    '--check',
    'grep mended work',
    '--max-hold',
    '40s',
    `Do ${mark}.`,
  );
  expect(messages).toMatchObject([{ reply: 'Mended.', turns: 2, worktree: null }]);
  expect(messages[0].flags.filter(({ detail }) => !/^it left sleep running/.test(detail))).toEqual([]);
  expect([
    filesOn(world, 'cs/one'),
    isRunning(Number(textIn(world.root, 'pid'))),
    inMain(world, 'status', '--porcelain'),
  ]).toEqual([['work'], false, '']);
  expect((await world.json('history', 'one')).turns.map(({ reply }) => reply)).toEqual(['Done.', 'Mended.']);
  await world.untilTab('A', { cwd: world.work, state: 'idle' });
});

test('a task that a person denies something goes on to its check after their next turn', async () => {
  const world = await crewOfAgents({ A: 'claude ' });
  const mark = script(['[[do touch denied]]', '[[do touch allowed]] [[say As you wish.]]']);
  const id = await world.cs('poke', 'A', '--branch', 'one', '--check', 'test -e allowed', `Do ${mark}.`);
  const { pane } = await world.untilTab('A', { state: 'blocked' });
  await world.tmux('send-keys', '-t', pane, 'Escape');
  await world.untilTab('A', { hold: 'interrupted' });
  await personSubmits(world, 'A', 'Call it allowed.');
  const { id: dialog } = await until(async () => (await world.json('dialog', 'list'))[0]);
  await world.cs('dialog', 'answer', dialog, '1');
  expect(await endOf(world, id)).toMatchObject({ state: 'answered', reply: 'As you wish.' });
});

test.for(['hourly', 'outage'])(
  'a task moves from an agent that meets %s trouble before it has done anything',
  async (kind) => {
    const world = await crewOfAgents({ one: 'claude' }, { CLAUDE_CODE_MAX_RETRIES: '0' });
    const mark = script(['[[do echo once >>work]]']);
    onTestFinished(raiseLimit('claude', { mark, kind, seconds: 5 * 3600 }));
    await world.cs('poke', ...POOL, '--branch', 'night', '--each', world.file('tasks.txt', `${mark} a\n${mark} b`));
    await until(() => turnsWith(mark)[0]?.end);
    if (kind === 'hourly') await world.untilTab('one', { hold: 'rate-limit' });
    await addAgents(world, { two: 'claude', other: 'codex' });
    expect(await world.cs('queue', 'wait', '-g', 'crew')).toBe('2 of 2 succeeded');
    expect([1, 2].map((number) => inMain(world, 'show', `cs/night-${number}:work`))).toEqual(['once', 'once']);
    // The limit is the account's, so the second claude spends nothing to learn of it.
    if (kind === 'hourly') expect(turnsWith(mark).filter(({ agent }) => agent === 'claude')).toHaveLength(1);
  },
);

test('work that has begun moves after handover_after, with what there is and a note', async () => {
  const world = await crewOfAgents({ one: 'claude', other: 'codex' }, { CLAUDE_CODE_MAX_RETRIES: '0' });
  world.config('handover_after = "5s"');
  const mark = script([
    `[[do sh ${world.file('act', `test -e first && exec touch second; touch first; until test -e ${world.root}/go; do sleep 0.1; done`)}]]`,
  ]);
  await world.cs('queue', 'pause', 'other');
  const id = await world.cs('poke', ...POOL, '--branch', 'one', `Do ${mark}.`);
  await untilIn(world, id, 'first');
  onTestFinished(raiseLimit('claude', { mark }));
  world.file('go', '');
  await world.cs('queue', 'resume', 'other');
  expect(await endOf(world, id)).toMatchObject({ state: 'answered', tab: 'other' });
  expect([filesOn(world, 'cs/one'), turnsWith(mark).at(-1).text]).toEqual([
    ['first', 'second'],
    expect.stringContaining('was begun before'),
  ]);
});

test('a project that gemini was told not to trust is not trusted for it in a worktree', async () => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  world.work = join(world.root, 'project');
  mkdirSync(world.work);
  const rules = world.file('trust.json', JSON.stringify({ [world.work]: 'DO_NOT_TRUST' }));
  await withCheckout(world).open('A', '--env', `GEMINI_CLI_TRUSTED_FOLDERS_PATH=${rules}`, '--command', 'gemini');
  await world.untilTab('A', { state: 'idle' });
  await world.cs('poke', 'A', '--branch', 'one', 'never typed');
  expect((await until(async () => (await world.json('dialog', 'list'))[0])).text).toMatch(/trust/);
});

test("claude's background command is ended, it may then finish, and it cannot leave for another worktree", async () => {
  const world = await crewOfAgents({ A: 'claude' });
  const call = JSON.stringify({
    command: `echo $$ >${world.root}/pid; touch early; sleep 600; touch late`,
    run_in_background: true,
  });
  const first = `[[tool EnterWorktree {"name":"side"}]] [[tool Bash ${call}]] [[do until test -e early; do sleep 0.1; done]]`;
  const mark = script([first], '[[do touch finished]]');
  const receipt = await endOf(world, await world.cs('poke', 'A', '--branch', 'one', '--tries', '1', `Do ${mark}.`));
  expect(receipt).toMatchObject({ state: 'answered', turns: 2, worktree: null, flags: [{ kind: 'strays' }] });
  expect([isRunning(Number(textIn(world.root, 'pid'))), filesOn(world, 'cs/one')]).toEqual([
    false,
    ['early', 'finished'],
  ]);
});

test("opencode2's background git command is not taken for one of its snapshots", async () => {
  const world = await crewOfAgents({ A: 'opencode2' });
  inMain(world, 'config', 'alias.generate', '!echo half >out; sleep 600');
  const call = JSON.stringify({ command: 'git generate', background: true });
  const mark = script(
    [`[[tool shell ${call}]] [[do until test -s out; do sleep 0.1; done]] [[say Waiting for it.]]`],
    '[[do echo whole >out]]',
  );
  const receipt = await endOf(world, await world.cs('poke', 'A', '--branch', 'one', `Do ${mark}.`));
  expect(receipt).toMatchObject({ state: 'answered', turns: 2, flags: [{ kind: 'strays' }] });
  expect(inMain(world, 'show', 'cs/one:out')).toBe('whole');
});
