// What must hold of every agent, as steps on one tab, since starting an agent takes longer than any step.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { until } from '../support/index.js';
import { newMark, release, turnsWith, untilTurns } from '../support/lab.mjs';

export const textsWith = (mark) => turnsWith(mark).map(({ text }) => text.trim());

export const idle = (world) => world.cs('t', 'wait', '-t', 'A', '--timeout', '2m', '--max-hold', '30s');

/** For long enough that a message which was going to be typed would have been. */
async function expectHeld(world, holds) {
  const { exitCode, stderr } = await world.run(['t', 'wait', '-t', 'A', '--max-hold', '3s', '--timeout', '60s']);
  expect([exitCode, stderr]).toEqual([4, expect.stringMatching(`held \\((${holds})\\)`)]);
}

export async function silentTurn({ world }) {
  const mark = newMark();
  await world.cs('poke', 'A', `${mark} first [[await ${mark}]]`);
  await untilTurns(mark, 1);
  await world.cs('poke', 'A', `${mark} second [[stream 3000]]`);
  await world.cs('poke', 'A', `${mark} third`);
  expect((await world.run(['t', 'wait', '-t', 'A', '--timeout', '5s'])).exitCode).toBe(124);
  expect(await world.tab('A')).toMatchObject({ state: 'busy', queue_depth: 2 });
  release(mark);
  await idle(world);
  const turns = turnsWith(mark);
  expect(turns.map(({ text, end }) => `${text.split(' ')[3].trim()} ${end?.outcome}`)).toEqual([
    'first done',
    'second done',
    'third done',
  ]);
  const { delivered_at } = (await world.json('queue', 'list', '--done', '--limit', '1')).messages[0];
  expect(Date.parse(delivered_at)).toBeGreaterThan(turns[1].end.time);
}

export async function drafts({ world, pane }) {
  for (const draft of ['half', 'a\nb\n']) {
    const mark = newMark();
    await world.tmux('set-buffer', '--', draft, ';', 'paste-buffer', '-d', '-p', '-r', '-t', pane);
    await until(async () => (await world.json('explain', 'A')).signals.composer === 'holds a draft', 'the draft');
    await world.cs('poke', 'A', mark);
    await expectHeld(world, 'draft');
    expect(await world.screen(pane)).not.toContain(mark);
    // As many keys as it has characters, since one more would meet the message.
    for (const _ of draft) await world.cs('t', 'keys', '-t', 'A', 'BSpace');
    await idle(world);
    expect(textsWith(mark)).toEqual([`[from tester] ${mark}`]);
  }
}

export async function dialog({ world, learned }) {
  const mark = newMark();
  await world.cs('poke', 'A', `[[run touch ${mark}]]`);
  await until(
    async () => (await world.tab('A')).state === 'blocked' || (learned && (await world.tab('A')).state === 'unknown'),
    'the dialog',
  );
  await world.cs('poke', 'A', '--now', `y 1 ${mark}_later`);
  await expectHeld(world, learned ? 'dialog|unrecognized' : 'dialog');
  expect((await world.run(['t', 'write', '-t', 'A', '--submit', 'shell', 'y'])).exitCode).toBe(1);
  expect(existsSync(join(world.work, mark))).toBe(false);
  await world.cs('queue', 'clear', 'A');
  if (learned) return;

  const [{ id, text, options }] = await until(async () => {
    const dialogs = await world.json('dialog', 'list');
    return dialogs[0]?.options.length > 1 && dialogs;
  });
  expect(text).toContain(mark);
  await world.cs('dialog', 'answer', id, `${options.findIndex((label) => /^(Yes|Allow|Approve)/.test(label)) + 1}`);
  await idle(world);
  expect(existsSync(join(world.work, mark))).toBe(true);
}

/** Runs the steps in turn. A failure names its step, and shows the tab. */
export async function runSteps(scene, steps) {
  const { world, pane } = scene;
  for (const step of steps)
    await step(scene).catch(async (cause) => {
      const facts = [world.run(['queue', 'list', '--done', '--limit', '4']), world.run(['explain', 'A'])];
      const said = (await Promise.all(facts)).map(({ stdout }) => stdout);
      throw new Error([step.name, ...said, await world.screen(pane)].join('\n'), { cause });
    });
}
