// These agents retry for minutes before they give up, so they run side by side.
import { test } from 'vitest';
import { signalProcess } from '../../src/base/system/processes.js';
import {
  labWorld,
  modelEvents,
  newMark,
  personSubmits,
  raiseLimit,
  release,
  turnsWith,
  untilTurns,
  wordsInConversation,
} from '../support/lab.mjs';
import { until } from '../support/world.mjs';

const LONG_MS = 360_000;
const FIVE = ['kimi', 'kilo', 'copilot', 'pi', 'qwen'];

async function opened(onTestFinished, agent, ...flags) {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  await world.open('A', '--command', agent, ...flags);
  await world.cs('t', 'wait', '-t', 'A', '--timeout', '3m');
  return { world, mark: newMark() };
}

const untilLimited = (world) => until(async () => (await world.tab('A')).resumes_at, 'the limit', LONG_MS);

/** Kilo drops an answer that failed, so the next one follows two prompts. */
const carriedOn = (agent) => ({ state: 'answered', turns: 2, ...(agent !== 'kilo' && { shared: false }) });

async function goOn(world, lift) {
  lift();
  await world.cs('queue', 'resume', 'A');
  await world.cs('queue', 'wait', '-t', 'A');
  return (await world.json('queue', 'list', '--done')).messages;
}

test.concurrent.for(FIVE.filter((agent) => agent !== 'qwen'))(
  '%s: the queue waits for the stated reset, and then runs once and in order',
  { timeout: 2 * LONG_MS },
  async (agent, { expect, onTestFinished }) => {
    const { world, mark } = await opened(onTestFinished, agent);
    const lift = raiseLimit(agent, { mark, kind: 'stated', seconds: 3000 });
    await world.cs('poke', 'A', '--persist', `${mark}_0`);
    for (const word of [1, 2]) await world.cs('poke', 'A', `${mark}_${word} [[say Did ${word}.]]`);
    expect(Date.parse(await untilLimited(world)) - Date.now()).toBeGreaterThan(2_000_000);
    expect(turnsWith(`${mark}_1`)).toEqual([]);
    expect(await goOn(world, lift)).toMatchObject([
      carriedOn(agent),
      { reply: 'Did 1.', turns: 1 },
      { reply: 'Did 2.', turns: 1 },
    ]);
    expect(wordsInConversation(mark)).toEqual(['0', '1', '2']);
  },
);

test.concurrent('qwen: it is busy for as long as it retries at a limit', async ({ expect, onTestFinished }) => {
  const { world, mark } = await opened(onTestFinished, 'qwen');
  const lift = raiseLimit('qwen', { mark, kind: 'stated' });
  for (const word of [0, 1]) await world.cs('poke', 'A', `${mark}_${word} [[say Did ${word}.]]`);
  // After 28 quick requests it pauses for a minute.
  await until(() => turnsWith(`${mark}_0`).length > 28, 'the pause to be over', LONG_MS);
  expect(await world.tab('A')).toMatchObject({ state: 'busy', queue_depth: 1 });
  expect(await goOn(world, lift)).toMatchObject([{ reply: 'Did 0.' }, { reply: 'Did 1.' }]);
  expect(wordsInConversation(mark)).toEqual(['0', '1']);
});

test.concurrent("pi: a limit that a person's own prompt meets holds the queue", async ({ expect, onTestFinished }) => {
  const { world, mark } = await opened(onTestFinished, 'pi');
  const lift = raiseLimit('pi', { mark, kind: 'stated' });
  await personSubmits(world, 'A', `${mark}_hand`);
  await untilTurns(mark, 1);
  await world.cs('poke', 'A', `${mark}_held [[say Held.]]`);
  await untilLimited(world);
  expect(turnsWith(`${mark}_held`)).toEqual([]);
  expect(await goOn(world, lift)).toMatchObject([{ reply: 'Held.', turns: 1 }]);
});

test.concurrent.for([...FIVE, 'claude', 'opencode'])(
  '%s: with no money left, the queue waits for a person',
  async (agent, { expect, onTestFinished }) => {
    const { world, mark } = await opened(onTestFinished, agent);
    const lift = raiseLimit(agent, { mark, kind: 'credits' });
    await world.cs('poke', 'A', '--persist', `${mark}_0 [[await ${mark}]]`);
    await world.cs('poke', 'A', `${mark}_1 [[say Did 1.]]`);
    release(mark);
    expect(await world.untilTab('A', { hold: 'rate-limit' })).toMatchObject({ resumes_at: null });
    expect(turnsWith(`${mark}_1`)).toEqual([]);
    expect(await goOn(world, lift)).toMatchObject([carriedOn(agent), { reply: 'Did 1.' }]);
    expect(wordsInConversation(mark)).toEqual(['0', '1']);
  },
);

test.concurrent.for(FIVE)('%s: --persist through a kill in mid-turn', async (agent, { expect, onTestFinished }) => {
  const { world, mark } = await opened(onTestFinished, agent, '--restart');
  const id = await world.cs('poke', 'A', '--persist', `${mark}_killed [[await ${mark}]]`);
  await untilTurns(mark, 1);
  for (const pid of await world.pidsOf('A')) signalProcess(pid, 'SIGKILL');
  release(mark);
  const receipt = await world.json('queue', 'wait', id, '--reply');
  expect(receipt).toMatchObject(carriedOn(agent));
  expect(modelEvents().map(({ said }) => said)).toContain(receipt.reply);
  expect(wordsInConversation(mark)).toEqual(['killed']);
});
