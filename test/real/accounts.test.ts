// A lost login, a reply that breaks off and a model that does not answer, through queues and pools.
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { HALF_A_REPLY } from '../lab/faults.mjs';
import { readJsonLines, until } from '../support/index.js';
import {
  AGENTS,
  labWorld,
  modelEvents,
  newMark,
  profileOf,
  raiseFault,
  turnsWith,
  untilTurns,
  wordsInConversation,
} from '../support/lab.mjs';
import { POOL, tasksFile } from '../tasks/support.js';
import { expectEveryFault, sceneFor } from './faults.js';

function newWorld(onTestFinished, config = '') {
  const world = labWorld({ CLAUDE_CODE_MAX_RETRIES: '0' });
  onTestFinished(() => world.destroy());
  const file = join(world.root, 'told');
  world.config(`notify_command = 'cat >> ${file}'\n${config}`);
  return { world, told: () => readJsonLines(file).flatMap((first) => [first, ...first.others]), mark: newMark() };
}

const answersTo = (mark) => turnsWith(mark).filter(({ end }) => end?.outcome === 'done');

test.for(['claude', 'codex'])(
  '%s: no fault of the vendor gives a wrong text, or passes in silence',
  async (agent, { onTestFinished }) => expectEveryFault(await sceneFor(agent, onTestFinished)),
);

test('a token that another process has renewed costs one restart, and nobody is told', async ({
  expect,
  onTestFinished,
}) => {
  const { world, told, mark } = newWorld(onTestFinished);
  await world.open('A', '--command', 'claude');
  await world.cs('ask', 'A', `${mark}_earlier`);
  const before = await world.pidOf('A');
  // The mock refuses this prompt, and not the request to carry on.
  const receipt = (await world.json('ask', 'A', '--persist', `${mark}_task [[fault 401]]`)).messages[0];
  expect(receipt).toMatchObject({ state: 'answered', turns: 2, detail: null });
  expect(await world.pidOf('A')).not.toBe(before);
  expect(wordsInConversation(mark)).toEqual(['earlier', 'task']);
  expect([(await world.tab('A')).hold, told()]).toEqual([null, []]);
});

test('behind a lost login nothing fails, an ask exits 1, the account is told once, and signing in ends it', async ({
  expect,
  onTestFinished,
}) => {
  const { world, told, mark } = newWorld(onTestFinished);
  const home = join(world.root, 'claude');
  mkdirSync(home);
  copyFileSync(join(process.env.HOME, '.claude.json'), join(home, '.claude.json'));
  world.env.CLAUDE_CONFIG_DIR = home;
  const lift = raiseFault('claude', mark, '401');
  for (const name of ['A', 'B']) {
    await world.open(name, '--command', 'claude');
    await world.cs('poke', name, '--persist', `${mark}_${name.toLowerCase()}`);
  }
  await world.cs('poke', 'A', `${mark}_behind`);
  await until(async () => (await world.json('status')).needs.length === 2, 'both to need a person', 120_000, 500);
  expect(await world.cs('status')).toMatch(/is signed out: .*token has expired[\s\S]*`claude\s+auth\s+login`/);
  expect(await world.run(['ask', 'A', `${mark}_asked`])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('signed-out'),
  });
  await until(() => told().length > 0);
  await world.killDaemon();

  lift();
  writeFileSync(join(home, '.credentials.json'), '{}');
  await world.cs('queue', 'wait', '-t', 'A', '-t', 'B', '--timeout', '2m');
  const { messages } = await world.json('queue', 'list', '--done');
  expect(messages.map(({ state, reason }) => reason ?? state).sort()).toEqual([
    'answered',
    'answered',
    'answered',
    'signed-out',
  ]);
  expect(wordsInConversation(mark)).toEqual(['a', 'behind']);
  expect(told().map(({ summary }) => summary)).toEqual([expect.stringContaining('is signed out')]);
});

test('a pool finishes without a member that is signed out, and waits for a person when all are', async ({
  expect,
  onTestFinished,
}) => {
  const { world, told, mark } = newWorld(onTestFinished);
  for (const agent of AGENTS) await world.open(agent, '-g', 'crew', '--command', agent);
  await world.cs('t', 'wait', '-g', 'crew', '--timeout', '3m');
  const send = (word) => {
    const texts = Array.from({ length: 6 }, (_, at) => `${mark} ${word}${at} [[sleep 500]]`);
    return world.cs('poke', ...POOL, '--each', tasksFile(world, ...texts.map((text) => ({ text }))));
  };
  const states = async () =>
    (await world.json('queue', 'list', '--done', '-g', 'crew')).messages.map(({ state }) => state);
  const lifts = [raiseFault('claude', mark, '401')];
  await send('first');
  await world.cs('queue', 'wait', '-g', 'crew', '--timeout', '3m');
  expect(await states()).toEqual(Array(6).fill('answered'));
  expect(
    answersTo(mark)
      .map(({ text }) => text.match(/first\d/)[0])
      .sort(),
  ).toEqual([0, 1, 2, 3, 4, 5].map((at) => `first${at}`));
  await until(() => told().length > 0);
  expect(told().map(({ summary }) => summary)).toEqual([expect.stringMatching(/^claude is signed out/)]);

  lifts.push(raiseFault('codex', mark, '401'), raiseFault('gemini', mark, '403'));
  await send('second');
  await until(() => told().length === 3, 'all three to be told', 180_000);
  expect((await states()).filter((state) => state !== 'answered' && state !== 'delivered')).toContain('queued');
  for (const lift of lifts) lift();
  await world.cs('queue', 'resume', '-g', 'crew');
  await world.cs('queue', 'wait', '-g', 'crew', '--timeout', '3m');
  expect(await states()).toEqual(Array(12).fill('answered'));
  expect(told()).toHaveLength(3);
  // The prompt that claude never answered is still in its conversation.
  expect(modelEvents().some(({ agent, text }) => agent === 'claude' && /gone to another agent/.test(text))).toBe(true);
});

test('a reply that was cut off is finished, by the agent or at the request of cs', async ({
  expect,
  onTestFinished,
}) => {
  const { world, mark } = newWorld(onTestFinished);
  for (const agent of ['claude', 'codex']) await world.open(agent, '--command', agent);
  expect(await world.cs('ask', 'claude', '[[fault cut-off]]')).toBe(`${HALF_A_REPLY}Carried on.`);
  const { messages } = await world.json(
    'ask',
    'codex',
    '--persist',
    `${mark} [[fault cut-off]] [[say Half.]] [[later Whole.]]`,
  );
  expect(messages).toMatchObject([{ reply: 'Whole.', turns: 2 }]);
});

test('a stream that hangs is shown, and a message that persists goes on in a new process', async ({
  expect,
  onTestFinished,
}) => {
  const { world, told, mark } = newWorld(onTestFinished, '[agents.codex]\nno_answer = "4s"\n');
  await world.open('A', '--command', 'codex');
  // A tool that takes long is no such wait.
  expect((await world.json('ask', 'A', '--max-hold', '1s', '[[do sleep 7]]')).messages).toMatchObject([
    { state: 'answered' },
  ]);
  const id = await world.cs('poke', 'A', '--persist', `${mark} [[fault hang]]`);
  await untilTurns(mark, 1);
  await world.untilTab('A', { hold: 'faulty' });
  expect(await world.json('queue', 'wait', id, '--reply')).toMatchObject({ state: 'answered', turns: 2 });
  expect(told().map(({ summary }) => summary)).toEqual([expect.stringContaining('A gets no answer')]);
});

test.for(['claude', 'codex', 'opencode2'])(
  "%s: a subagent's request that hangs is shown too",
  async (agent, { expect, onTestFinished }) => {
    const { world } = newWorld(onTestFinished, `[agents.${profileOf(agent)}]\nno_answer = "3s"\n`);
    await world.open('A', '--command', agent);
    await world.cs('poke', 'A', '[[subagent 900000]]');
    await until(
      async () =>
        (await world.json('history', 'A')).turns.length > 0 &&
        modelEvents().some((one) => one.agent === agent && one.said === 'Started a helper.'),
    );
    await world.untilTab('A', { hold: 'faulty' });
    expect(await world.cs('status')).toContain('gets no answer');
  },
);
