import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { attach, PNG, PROMPT_SHOWN } from '../people/support.js';
import { AGENTS, labWorld, newMark, turnsWith, untilTurns } from '../support/lab.mjs';

test.each(AGENTS)('prompts and a poke reach a busy %s in the order sent, with an image that opens', async (agent) => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const mark = newMark();
  const { pane, cwd } = await world.open('A', '--command', agent);
  const person = await attach(world, pane, { columns: 120, rows: 40 });
  await world.cs('prompt', 'A');
  await person.shows(PROMPT_SHOWN);

  await world.cs('poke', 'A', `${mark} first [[sleep 8000]]`);
  await untilTurns(mark, 1);
  await person.type(`${mark} second\rof two lines\x13`);
  await person.shows('1 queued');
  await world.cs('poke', 'A', `${mark} third`);
  await person.type(`${mark} fourth`);
  await person.paste(world.file('shot.png', PNG));
  await person.press('M-Enter');
  await person.shows(/busy · 3 queued/);

  await untilTurns(mark, 4);
  await world.cs('t', 'wait', '-t', 'A', '--max-hold', '60s');
  const turns = turnsWith(mark);
  expect(turns.map(({ text }) => text.match(/k\w+ (first|second\nof two lines|third|fourth)/)[1])).toEqual([
    'first',
    'second\nof two lines',
    'third',
    'fourth',
  ]);
  expect(turns.map(({ earlier, end }) => earlier ?? end?.outcome)).toEqual(['done', 'done', 'done', 'done']);
  expect(readFileSync(resolve(cwd, turns[3].text.match(/!\[\]\((.+)\)/)[1]))).toEqual(PNG);
  await world.cs('t', 'close', '-t', 'A');
});
