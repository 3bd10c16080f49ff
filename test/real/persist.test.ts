// The agents wait between their own retries, so they run side by side.
import { test } from 'vitest';
import { signalProcess } from '../../src/base/system/processes.js';
import {
  ALL_AGENTS,
  HARMLESS_CALL,
  labWorld,
  modelEvents,
  newMark,
  raiseLimit,
  release,
  requestsWith,
  turnsWith,
  untilTurns,
  wordsInConversation,
} from '../support/lab.mjs';
import { until } from '../support/world.mjs';

const LONG_MS = 300_000;

async function agentIn(onTestFinished, agent, ...flags) {
  const world = labWorld({ CLAUDE_CODE_MAX_RETRIES: '0' });
  onTestFinished(() => world.destroy());
  await world.open('A', '--command', agent, ...flags);
  await world.cs('t', 'wait', '-t', 'A');
  return world;
}

const receiptOf = (world) => async () => (await world.json('queue', 'list', '--done')).messages.at(-1);

/** The inner processes may end with the outer one, before their own turn comes. */
async function killAgent(world) {
  for (const pid of await world.pidsOf('A')) signalProcess(pid, 'SIGKILL');
}

/** `trouble` befalls an `ask --persist`, which must end with a reply of the model's and one receipt. */
async function seeThrough(world, expect, text, trouble, turns = 2) {
  const before = (await world.json('queue', 'list', '--done')).messages.length;
  const asking = world.run(['ask', 'A', '--persist', text]);
  await trouble();
  const { exitCode, stdout, stderr } = await asking;
  expect(exitCode, stderr).toBe(0);
  expect(modelEvents().map(({ said }) => said)).toContain(stdout);
  const { messages } = await world.json('queue', 'list', '--done');
  expect(messages.slice(before)).toMatchObject([{ state: 'answered', reply: stdout, turns, shared: false }]);
}

test.concurrent.for(ALL_AGENTS)(
  '%s: --persist through a kill and a lost server, and then --fresh',
  async (agent, { expect, onTestFinished }) => {
    const world = await agentIn(onTestFinished, agent, ...(agent === 'codex' ? [] : ['--restart']));
    const mark = newMark();
    const inTurn = async (word) => {
      await untilTurns(`${mark}_${word}`, 1);
      await until(async () => (await receiptOf(world)()).seen_by_model);
    };
    await seeThrough(world, expect, `${mark}_killed [[await ${mark}-1]]`, async () => {
      await inTurn('killed');
      await killAgent(world);
      release(`${mark}-1`);
    });
    await seeThrough(world, expect, `${mark}_lost [[await ${mark}-2]]`, async () => {
      await inTurn('lost');
      await world.killServer();
      await world.cs('restore');
      release(`${mark}-2`);
    });
    expect(wordsInConversation(mark)).toEqual(['killed', 'lost']);

    const [fresh, next] = [newMark(), newMark()];
    const id = await world.cs('poke', 'A', '--fresh', `${fresh} [[say Afresh.]]`);
    await world.cs('ask', 'A', next);
    expect(await world.json('queue', 'show', id)).toMatchObject({
      reply: 'Afresh.',
      reply_source: 'transcript',
      turns: 1,
    });
    expect(requestsWith(fresh).filter((request) => request.includes(`${mark}_`))).toEqual([]);
    expect([turnsWith(fresh)[0].history, turnsWith(next)[0].history]).toEqual([0, 1]);
  },
);

test.concurrent('gemini: --persist through an outage, which gemini retries by itself', async ({
  expect,
  onTestFinished,
}) => {
  const world = await agentIn(onTestFinished, 'gemini');
  const mark = newMark();
  const lift = raiseLimit('gemini', { mark, kind: 'outage' });
  await seeThrough(world, expect, `${mark}_task`, () => untilTurns(mark, 2).then(lift), 1);
  expect(wordsInConversation(mark)).toEqual(['task']);
});

// The slowest come first.
const TROUBLES = [
  ...['opencode', 'codex', 'claude'].flatMap((agent) => ['hourly', 'outage'].map((kind) => [agent, kind])),
  ['gemini', 'hourly'],
];

test.concurrent.for(TROUBLES)(
  '%s: --persist through a refusal (%s)',
  async ([agent, kind], { expect, onTestFinished }) => {
    const world = await agentIn(onTestFinished, agent);
    const mark = newMark();
    const lift = raiseLimit(agent, { mark, kind });
    await seeThrough(world, expect, `${mark}_task ${HARMLESS_CALL[agent]}`, async () => {
      // The next try after an outage is only 5 s away, and would not wait for a slow test to see it.
      await untilTurns(mark, 1);
      await world.cs('queue', 'pause', 'A');
      const waitsAgain = async () => {
        const { state, turns } = await receiptOf(world)();
        return state === 'queued' && turns === 1;
      };
      await until(waitsAgain, 'the message to wait for its next try', LONG_MS);
      lift();
      await world.cs('queue', 'resume', 'A');
    });
    expect(wordsInConversation(mark)).toEqual(['task']);
  },
);

const ROUNDS = Number(process.env.PERSIST_ROUNDS ?? 2);

// Claude and codex start quickly, so they get most of the rounds.
test.concurrent.for([
  ['claude', 2],
  ['codex', 2],
  ['claude', 2],
  ['codex', 2],
  ['gemini', 0.5],
  ['opencode', 0.5],
])(
  '%s: round after round of kills and lost servers',
  { timeout: 400_000 + 120_000 * ROUNDS },
  async ([agent, share], { expect, onTestFinished }) => {
    const world = await agentIn(onTestFinished, agent, '--restart');
    for (let round = 0; round < share * ROUNDS; round++) {
      const mark = newMark();
      const trouble = async () => {
        await untilTurns(mark, 1);
        await until(async () => (await receiptOf(world)()).seen_by_model);
        await (round % 4 === 3 ? world.killServer().then(() => world.cs('restore')) : killAgent(world));
        release(mark);
      };
      await seeThrough(world, expect, `${mark}_task [[await ${mark}]]`, trouble).catch(async (cause) => {
        const facts = [
          await world.cs('queue', 'list', '--done', '--limit', '2'),
          await world.screen((await world.tab('A')).pane),
        ];
        throw new Error([`round ${round}`, ...facts].join('\n'), { cause });
      });
      expect(turnsWith(mark).filter(({ text }) => text.includes(`${mark}_task`))).toHaveLength(1);
      if (round % 10 === 9) await world.cs('t', 'restart', '-t', 'A');
    }
  },
);
