// These wait for real resets and retries, so they run side by side.
import { rmSync } from 'node:fs';
import { test } from 'vitest';
import {
  ALL_AGENTS,
  labWorld,
  newMark,
  personSubmits,
  raiseLimit,
  release,
  turnsWith,
  wordsInConversation,
} from '../support/lab.mjs';
import { until } from '../support/world.mjs';

const LONG_MS = 300_000;

async function agentAtWork(onTestFinished, command, limit) {
  const world = labWorld({ CLAUDE_CODE_MAX_RETRIES: '0' });
  onTestFinished(() => world.destroy());
  await world.open('A', '--command', command);
  await world.cs('t', 'wait', '-t', 'A');
  const mark = newMark();
  const lift = raiseLimit(command.replace('-pro', ''), { mark, ...limit });
  const untilLimited = () => until(async () => (await world.tab('A')).resumes_at, 'the limit to be known', LONG_MS);
  return { world, mark, lift, untilLimited };
}

const QUOTED = "API Error: 429. You've hit your usage limit. Usage limit reached, resets 9:55am";

const TEN = Array.from({ length: 10 }, (_, index) => `${index + 1}`);

test.concurrent.for(['claude-pro', 'claude', 'codex', 'gemini', 'opencode'])(
  '%s: ten messages wait out a limit, and then run once and in order',
  async (command, { expect, onTestFinished }) => {
    const continues = command === 'claude-pro';
    const { world, mark, lift, untilLimited } = await agentAtWork(onTestFinished, command, {
      kind: 'stated',
      seconds: continues ? 60 : 3000,
    });
    const first = await world.cs('poke', 'A', `${mark}_0 [[await ${mark}]]`);
    const waiting = [];
    for (const word of TEN) waiting.push(await world.cs('poke', 'A', `${mark}_${word} [[say Did ${word}.]]`));
    release(mark);
    await untilLimited();
    if (command === 'gemini') {
      const [{ id, options }] = await world.json('dialog', 'list');
      await world.cs('dialog', 'answer', id, `${options.indexOf('Stop') + 1}`);
    }
    const receipt = () => world.json('queue', 'show', first);
    await until(async () => continues === ((await receipt()).state === 'delivered'));
    const { resumes_at } = await world.untilTab('A', { hold: 'rate-limit' });
    if (!continues) expect(Date.parse(resumes_at) - Date.now()).toBeGreaterThan(2_000_000);
    await world.killDaemon();
    const asked = await world.run(['ask', 'A', '--json', `${mark}_asked`]);
    expect([asked.exitCode, JSON.parse(asked.stdout).messages[0].seen_by_model]).toEqual([69, false]);
    if (!continues) {
      await world.killServer();
      await world.cs('restore');
      await world.untilTab('A', { state: 'idle', hold: 'rate-limit', resumes_at });
    }

    lift();
    const liftedAt = Date.now();
    if (!continues) await world.cs('queue', 'resume', 'A');
    await world.cs('queue', 'wait', '-t', 'A');
    const turns = turnsWith(`${mark}_`).filter(({ text }) => !text.includes(`${mark}_0`));
    expect(turns.map(({ end }) => end.said)).toEqual(TEN.map((word) => `Did ${word}.`));
    expect(turns[0].time).toBeGreaterThan(continues ? Date.parse(resumes_at) - 10_000 : liftedAt);
    for (const [index, id] of waiting.entries())
      expect(await world.json('queue', 'show', id)).toMatchObject({ reply: `Did ${TEN[index]}.`, shared: false });
    // Gemini takes a prompt that was refused back out of the conversation.
    const seen = command !== 'gemini';
    expect(wordsInConversation(mark)).toEqual(seen ? ['0', ...TEN] : TEN);
    const outcome = continues ? { state: 'answered', turns: 1 } : { state: 'failed', reason: 'rate-limit' };
    expect(await receipt()).toMatchObject({ ...outcome, seen_by_model: seen });
  },
);

test.concurrent.for(ALL_AGENTS)(
  "%s: a reply that quotes a limit's words holds nothing",
  async (agent, { expect, onTestFinished }) => {
    const { world } = await agentAtWork(onTestFinished, agent);
    const quoting = await world.cs('poke', 'A', `[[say ${QUOTED}]]`);
    expect(await world.cs('ask', 'A', '[[say Next.]]')).toBe('Next.');
    expect(await world.json('queue', 'show', quoting)).toMatchObject({ state: 'answered', reply: QUOTED });
  },
);

test.concurrent.for(['claude-pro', 'codex'])(
  '%s: a script that asks again after each exit 69 has its work done once',
  async (command, { expect, onTestFinished }) => {
    const { world, mark, lift } = await agentAtWork(onTestFinished, command, { seconds: 15 });
    let tries = 0;
    const ask = () => world.run(['ask', 'A', '--dedupe-key', `try-${++tries}`, `${mark}_task [[say Done.]]`]);
    const { exitCode, stderr } = await ask();
    expect([exitCode, /will go on.*cs queue wait m\w+ --reply/.test(stderr)]).toEqual([69, command === 'claude-pro']);
    lift();
    expect((await ask()).exitCode).toBe(69);
    // A script sleeps between its tries, and so misses the moment at which claude goes on.
    await until(async () => (await world.tab('A')).hold === null, 'the limit to end', LONG_MS);
    await world.cs('t', 'wait', '-t', 'A');
    expect(await ask()).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^(Done|Reply \d+)\.$/) });
    // The script is run again, and reaches the same key.
    tries--;
    expect((await ask()).exitCode).toBe(0);
    expect(turnsWith(mark).map(({ end }) => end.outcome)).toEqual(
      command === 'codex' ? ['limited', 'done'] : ['limited'],
    );
    expect((await world.json('history', 'A')).turns.filter(({ outcome }) => outcome === 'answered')).toHaveLength(1);
  },
);

test.concurrent('a limit that outlasts its reset backs off, and the message that met it is carried on', async ({
  expect,
  onTestFinished,
}) => {
  const { world, mark, lift, untilLimited } = await agentAtWork(onTestFinished, 'codex', { seconds: 10 });
  await world.cs('poke', 'A', `${mark}_0`);
  const reset = await untilLimited();
  const second = await world.cs('poke', 'A', `${mark}_1`);
  await world.cs('poke', 'A', `${mark}_2`);
  await until(async () => (await world.tab('A')).resumes_at > reset, 'the limit to be met again', LONG_MS);
  await until(async () => (await world.json('queue', 'show', second)).hold === 'rate-limit');
  lift();
  await world.cs('queue', 'wait', '-t', 'A');
  expect(await world.json('queue', 'show', second)).toMatchObject({ state: 'answered', turns: 2 });
  expect(wordsInConversation(mark)).toEqual(['0', '1', '2']);
});

test.concurrent('a limit ends when the wall clock jumps past it, as after a sleep', async ({
  expect,
  onTestFinished,
}) => {
  // The daemon's clock is an hour behind for as long as the file is there, so the agent's need not be moved.
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const behind = world.file('behind', '');
  const slowClock = `const real = Date.now; Date.now = () => real() - (fs.existsSync('${behind}') ? 3_600_000 : 0);`;
  const preload = world.file(
    'clock.cjs',
    `const fs = require('fs'); if (/daemon/.test(process.argv[1])) { ${slowClock} }`,
  );
  world.env.NODE_OPTIONS = `--require ${preload}`;
  await world.open('A', '--command', 'codex');
  await world.cs('t', 'wait', '-t', 'A');
  const mark = newMark();
  const lift = raiseLimit('codex', { mark, seconds: 10 });
  await world.cs('poke', 'A', `${mark}_0`);
  const waiting = await world.cs('poke', 'A', `${mark}_1`);
  const { resumes_at } = await world.untilTab('A', { hold: 'rate-limit' });
  lift();
  await until(() => Date.now() > Date.parse(resumes_at) + 3000, 'the real reset', LONG_MS);
  expect(await world.json('queue', 'show', waiting)).toMatchObject({ state: 'queued', hold: 'rate-limit' });
  rmSync(behind);
  await world.cs('queue', 'wait', waiting, '--reply', '--timeout', '2m');
  expect(wordsInConversation(mark)).toEqual(['0', '1']);
});

test.concurrent('with no credits, only a person lifts the limit', async ({ expect, onTestFinished }) => {
  const { world, mark, lift } = await agentAtWork(onTestFinished, 'codex', { kind: 'credits' });
  await world.cs('poke', 'A', `${mark}_0`);
  const { id } = await until(async () => (await world.json('dialog', 'list'))[0]);
  const next = await world.cs('poke', 'A', `${mark}_1`);
  await world.cs('dialog', 'answer', id, '2');
  expect(await world.untilTab('A', { hold: 'rate-limit' })).toMatchObject({ resumes_at: null });
  expect((await world.run(['queue', 'wait', next, '--max-hold', '0.1'])).exitCode).toBe(4);
  lift();
  await world.cs('queue', 'resume', 'A');
  await world.cs('queue', 'wait', next, '--reply');
});

test.concurrent('the menu of a weekly limit is closed for a message that persists, by the option that waits', async ({
  expect,
  onTestFinished,
}) => {
  const limit = { kind: 'weekly', seconds: 200_000 };
  const { world, mark, lift } = await agentAtWork(onTestFinished, 'claude-pro', limit);
  const id = await world.cs('poke', 'A', '--persist', `${mark}_0`);
  const { resumes_at } = await world.untilTab('A', { state: 'idle', hold: 'rate-limit', queue_depth: 1 });
  expect(Date.parse(resumes_at) - Date.now()).toBeGreaterThan(190_000_000);
  lift();
  await world.cs('queue', 'resume', 'A');
  expect(await world.json('queue', 'wait', id, '--reply')).toMatchObject({ state: 'answered', turns: 2 });
});

test.concurrent("a limit that a person's own prompt meets holds the queue, and Escape calls off claude's timer", async ({
  expect,
  onTestFinished,
}) => {
  const { world, mark, lift } = await agentAtWork(onTestFinished, 'claude-pro');
  const { messages } = JSON.parse((await world.run(['ask', 'A', '--json', `${mark}_0`])).stdout);
  expect(messages).toMatchObject([{ state: 'delivered', hold: 'rate-limit' }]);
  await world.cs('t', 'keys', '-t', 'A', 'Escape');
  const ended = await world.run(['queue', 'wait', messages[0].id, '--reply', '--json', '--timeout', '60s']);
  expect(JSON.parse(ended.stdout)).toMatchObject({ state: 'failed', reason: 'rate-limit' });

  await world.open('B', '--command', 'claude');
  await world.cs('t', 'wait', '-t', 'B');
  await personSubmits(world, 'B', `${mark}_hand [[await ${mark}]]`);
  await world.untilTab('B', { state: 'busy' });
  await world.cs('poke', 'B', `${mark}_held`);
  release(mark);
  await world.untilTab('B', { hold: 'rate-limit' });
  expect(turnsWith(`${mark}_held`)).toEqual([]);
  lift();
});
