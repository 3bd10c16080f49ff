import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openDash } from '../support/dashboard.mjs';
import { newWorld, until } from '../support/index.js';

async function dashOf(world, options = {}) {
  const dash = await openDash(world, options);
  onTestFinished(() => dash.close());
  return dash;
}

const inOrder = (...parts) => new RegExp(parts.join('[^]*'));

test('a paused queue is edited and reordered, and goes on as it was left', async () => {
  const world = newWorld();
  await world.standin('A');
  const dash = await dashOf(world);
  await dash.press('P');
  await dash.shows(inOrder('A +standin +idle.* paused', 'R resume'));
  const long = `three ${'and more '.repeat(1000)}end`;
  const ids = [];
  for (const text of ['one', 'two', long]) ids.push(await world.cs('poke', 'A', '--from', 'me', text));
  await world.cs('poke', 'A', '--in', '2h', 'later');
  await dash.press('m');
  await dash.shows(inOrder(String.raw`▸ queued \(paused\).*one`, 'two', 'three', String.raw`\(scheduled\).*later`));
  await dash.type('jjj');
  await dash.shows(/held for (2h00m|1h59m) more/);
  await dash.type('ckKKe');
  await dash.shows(`Edit ${ids[2]}`);
  await dash.type(', edited\x13');
  await dash.shows(inOrder('▸.*three', 'one', 'two', 'Edited'));
  await dash.type('jJ');
  await world.cs('queue', 'edit', ids[1], 'second');
  await dash.shows(inOrder('three', 'second', '▸.*one'));

  // An edit that loses the race is refused, and its text is still there.
  await dash.type('e too late');
  await dash.shows('one too late');
  await world.cs('queue', 'cancel', ids[0]);
  await dash.press('C-s');
  await dash.shows(inOrder('one too late', 'cannot be edited'));
  await dash.press('Escape');
  await dash.shows('Messages to A');
  await dash.press('q', 'R');
  await dash.shows('Resumed');
  await world.cs('t', 'wait', '-t', 'A');
  expect(world.prompts('A')).toEqual([`[from me] ${long}, edited `, '[from me] second ']);
});

test('marks stay until the failure or the reply has been shown', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.standin('B');
  const dash = await dashOf(world, { columns: 200 });
  await world.cs('ask', 'A', 'test it [[say All **green**.]]');
  await world.cs('poke', 'B', '[[fail 500]]');
  await dash.shows(inOrder('1 failed · 1 unread', 'A .* unread', 'B .* failed', 'Last reply: All green'));
  await dash.press('l');
  await dash.shows(inOrder('Last reply of A', 'To: .*test it', '\n All green.'));
  await dash.press('q', 'j', 'l');
  await dash.shows(inOrder('1 failed *\n', 'B has no recent reply'));
  await dash.press('m');
  await dash.shows('failed (api-error)');
  await until(async () => (await world.tmux('show', '-gv', '@cs-status')) === '2 idle');
});

test('a dialog is answered only after a pause, and never once it has given way to another', async () => {
  const world = newWorld();
  await world.standin('A');
  const file = join(world.root, 'ran');
  const dash = await dashOf(world);
  await world.cs('poke', 'A', '[[ask First?]]');
  await world.cs('poke', 'A', `[[run touch ${file}]]`);
  await dash.shows(inOrder('A .*dialog', 'd dialog'));
  await dash.press('a');
  await dash.shows('No survey is open');
  // Keys that come before the dialog is drawn must not close the tab.
  await dash.type('dxy');
  await dash.shows(inOrder('A asks', 'First', String.raw`❯ \[1\] Yes`));
  await dash.type('x1');
  await world.cs('t', 'keys', '-t', 'A', 'n');
  await dash.shows('This dialog has closed');
  await dash.press('1', 'Enter', 'Escape');
  await dash.shows(inOrder('A .*dialog', 'May I run touch'));
  await dash.press('d');
  await dash.shows(inOrder('May I run touch', String.raw`❯ \[1\] Yes`));
  await dash.press('1');
  await dash.shows('Answered A: Yes');
  await until(() => existsSync(file));
  expect(world.events('A').flatMap(({ key }) => key ?? [])).toEqual(['n', '\r']);
});
