// What the contract leaves out, for the agents that the longer suites of test/real do not cover.
import { expect, test } from 'vitest';
import { idle, runSteps, textsWith } from '../real/contract.js';
import { labWorld, newMark, release, turnsWith, untilTurns } from '../support/lab.mjs';

const WITHOUT_ASKING = {
  copilot: 'copilot --yolo',
  qwen: 'qwen --yolo',
  pi: 'pi',
  kimi: 'kimi --auto',
  kilo: 'kilo --auto',
};

async function checked({ world }) {
  await world.cs('profile', 'check', (await world.tab('A')).agent, '-t', 'A');
}

async function subagent({ world, agent }) {
  if (agent !== 'pi') expect(await world.cs('ask', 'A', '[[subagent 4000]]')).toBe('Final report.');
}

async function longTool({ world }) {
  const mark = newMark();
  const asked = world.cs('ask', 'A', `${mark} [[do sleep 6]]`);
  const [{ turn }] = await untilTurns(mark, 1);
  expect([await world.cs('ask', 'A', '[[say Next.]]'), await asked]).toEqual(['Next.', `Reply ${turn}.`]);
}

async function secondPrompt({ world }) {
  const mark = newMark();
  const first = world.json('ask', 'A', `${mark} [[await ${mark}]] [[say First.]]`);
  await untilTurns(mark, 1);
  const id = await world.cs('poke', 'A', '--now', '--wait', `${mark}_now [[say Second.]]`);
  release(mark);
  const receipts = [(await first).messages[0], await world.json('queue', 'wait', id, '--reply')];
  expect(receipts.map(({ reply, shared }, at) => shared || reply === ['First.', 'Second.'][at])).toEqual([true, true]);
  expect(textsWith(`${mark}_now`)).toHaveLength(1);
}

async function interrupted({ world }) {
  const mark = newMark();
  const asked = world.run(['ask', 'A', '--timeout', '40s', `${mark} [[await ${mark}]]`]);
  await untilTurns(mark, 1);
  await world.cs('t', 'keys', '-t', 'A', 'Escape');
  if (['copilot', 'kilo'].includes((await world.tab('A')).agent)) await world.cs('t', 'keys', '-t', 'A', 'Escape');
  expect(await asked).toMatchObject({ exitCode: 1, stdout: '', stderr: expect.stringContaining('interrupted') });
  // Some hand the prompt back, and some send it again with the next.
  release(mark);
  const [{ id }] = (await world.json('queue', 'list', '--done', '--limit', '1')).messages;
  if ((await world.json('explain', 'A')).signals.composer !== 'empty')
    await world.cs('t', 'restart', '-t', 'A', '--resume');
  const reply = await world.cs('ask', 'A', '--timeout', '1m', `[[say After ${id}.]]`);
  expect([
    `After ${id}.`,
    ...turnsWith(mark)
      .slice(1)
      .map(({ end }) => end.said),
  ]).toContain(reply);
}

async function smallPane({ world, pane }) {
  await world.tmux('resize-window', '-t', pane, '-x', '44', '-y', '20');
  const words = Array.from({ length: 100 }, (_, at) => `word${at}`).join(' ');
  expect(await world.cs('ask', 'A', '--timeout', '40s', `${words} [[sleep 4000]] [[say Small.]]`)).toBe('Small.');
  await world.tmux('resize-window', '-t', pane, '-x', '120', '-y', '40');
}

async function twoInOneFolder({ world, agent }) {
  await world.open('B', '-g', 'default', '--command', WITHOUT_ASKING[agent]);
  await world.cs('t', 'wait', '-t', 'B', '--timeout', '1m');
  const { messages } = await world.json('ask', '-g', 'default', '--max-hold', '20s', 'the same [[sleep 500]]');
  expect(new Set(messages.map(({ reply }) => reply)).size).toBe(2);
  for (const { tab, reply } of messages) await world.untilScreen((await world.tab(tab)).pane, reply);
}

test.for(Object.keys(WITHOUT_ASKING))('%s gives each message its own reply', async (agent, { onTestFinished }) => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const { pane } = await world.open('A', '--command', WITHOUT_ASKING[agent]);
  await idle(world);
  await runSteps({ world, agent, pane }, [
    checked,
    subagent,
    longTool,
    secondPrompt,
    smallPane,
    twoInOneFolder,
    interrupted,
  ]);
});
