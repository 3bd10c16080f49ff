import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { AGENTS, labWorld, newMark, turnsWith } from '../support/lab.mjs';
import { until } from '../support/world.mjs';

describe.each(AGENTS)('%s, three in one directory', (agent) => {
  let world;
  const mark = newMark();
  const idle = (name) => world.untilTab(name, { agent, state: 'idle', queue_depth: 0 });
  const answered = (word) => until(() => turnsWith(`${mark}_${word}`)[0]?.end, `the reply to ${word}`, 120_000);

  /** The words of this test that the model was sent together with `word`, which are that conversation's history. */
  async function historyWith(word) {
    await answered(word);
    const requests = readFileSync(join(process.env.LAB_ROOT, 'requests.jsonl'), 'utf8').split('\n');
    const [fullest] = requests.filter((line) => line.includes(`${mark}_${word}`)).sort((a, b) => b.length - a.length);
    return [...new Set(fullest.match(new RegExp(`(?<=${mark}_)[a-z0-9]+`, 'g')))];
  }

  async function poke(name, word) {
    await world.cs('poke', name, `${mark}_${word}`);
    return historyWith(word);
  }

  /** As a person would: `cs` never sees the text. */
  async function type(name, text) {
    const { pane } = await idle(name);
    await world.tmux('send-keys', '-t', pane, '-l', text);
    await until(async () => (await world.json('explain', name)).hold === 'draft', `${text} in the composer`);
    await until(async () => {
      if ((await world.json('explain', name)).hold !== 'draft') return true;
      await world.tmux('send-keys', '-t', pane, 'Enter');
    }, `${text} to be submitted`);
  }

  async function say(name, word) {
    await type(name, `${mark}_${word}`);
    await answered(word);
  }

  async function recordOf(name) {
    const [{ state_dir }, { session_id }] = await Promise.all([world.daemon(), world.tab(name)]);
    return JSON.parse(readFileSync(join(state_dir, 'tabs', `${session_id}.json`), 'utf8'));
  }

  async function clear(name) {
    const { id } = await until(async () => {
      const { conversation } = await recordOf(name);
      return conversation.id && conversation;
    });
    await type(name, '/clear');
    await until(async () => (await recordOf(name)).conversation.id !== id, 'the cleared conversation to be left');
  }

  beforeAll(async () => {
    world = labWorld();
    await world.open('Poked', '--command', `${agent} ${agent === 'gemini' ? '-i ' : ''}'${mark}_launch please'`);
    await world.open('Typed', '--command', agent, '-g', 'crew');
    await world.open('ByHand');
    await world.cs('t', 'w', '-t', 'ByHand', '--submit', 'shell', agent);
  });
  afterAll(() => world.destroy());

  test('with no turn yet, --resume simply starts again', async () => {
    await idle('Typed');
    await world.cs('t', 'restart', '-t', 'Typed', '--resume');
    await say('Typed', 'cleared');
    expect(await historyWith('cleared')).toEqual(['cleared']);
  });

  test("--resume continues the tab's own conversation, though another is newer, and repeats no first prompt", async () => {
    await answered('launch');
    expect(await poke('Poked', 'p1')).toEqual(['launch', 'p1']);
    await say('ByHand', 'h1');
    await clear('Typed');
    await say('Typed', 't1');
    await world.cs('t', 'restart', '-t', 'Poked', '--resume');
    expect(await poke('Poked', 'p2')).toEqual(['launch', 'p1', 'p2']);
    expect(turnsWith(`${mark}_launch`)).toHaveLength(1);
  });

  test('after a shutdown, each has its conversation and its queue', async () => {
    await world.tmux('copy-mode', '-t', (await idle('Typed')).pane);
    await world.cs('poke', 'Typed', `${mark}_t2`);
    await world.untilTab('Typed', { hold: 'copy-mode' });
    await idle('Poked');
    process.kill((await world.daemon()).pid, 'SIGTERM');
    await world.killServer();

    const { tabs } = await world.json('restore');
    expect(tabs.map(({ name, group, resumed }) => [name, group, resumed])).toEqual([
      ['Poked', 'default', true],
      ['Typed', 'crew', true],
      ['ByHand', 'default', true],
    ]);
    expect(await historyWith('t2')).toEqual(['t1', 't2']);
    expect(await poke('Poked', 'p3')).toEqual(['launch', 'p1', 'p2', 'p3']);
    await idle('ByHand');
    expect(await poke('ByHand', 'h2')).toEqual(['h1', 'h2']);
  });

  test('what /clear has just left is not resumed, nor anything by a plain restart', async () => {
    await clear('Typed');
    await world.cs('t', 'restart', '-t', 'Typed', '--resume');
    expect(await poke('Typed', 't3')).toEqual(['t3']);
    await idle('Typed');
    await world.cs('t', 'restart', '-t', 'Typed');
    expect(await poke('Typed', 't4')).toEqual(['t4']);
  });
});
