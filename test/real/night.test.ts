import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readJsonLines, until } from '../support/index.js';
import { labWorld, newMark, raiseLimit } from '../support/lab.mjs';

test('limits, a dialog, a loop and an agent that keeps dying are each told once, and are in the report', async () => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const file = join(world.root, 'notified');
  world.config(`notify_command = 'cat >> ${file}'\nloop_limit = 2`);
  const told = () => readJsonLines(file).flatMap((one) => [one, ...one.others]);
  const untilTold = (count) => until(() => told().length >= count, `${count} notifications`, 180_000);

  await world.open('crashy', '--restart', '--command', world.file('bad/claude', '#!/bin/sh\nexit 3\n', 0o755));
  for (const [name, command] of Object.entries({ timed: 'claude-pro', broke: 'codex', asker: 'claude' }))
    await world.open(name, '--command', command);
  await Promise.all([world.standin('ping'), world.standin('pong')]);
  await world.cs('ask', 'asker', 'count [[usage 23400]] [[say Counted.]]');

  const mark = newMark();
  onTestFinished(raiseLimit('claude', { mark }));
  onTestFinished(raiseLimit('codex', { mark, kind: 'credits' }));
  for (const name of ['timed', 'timed', 'timed', 'broke', 'broke']) await world.cs('poke', name, `work ${mark}`);
  await world.cs('poke', 'asker', '[[run touch night]]');
  await world.cs('poke', 'ping', '[[do for i in 1 2 3; do cs poke pong thanks; done]]');
  await world.cs('poke', 'pong', '[[do for i in 1 2 3; do cs poke ping thanks; done]]');
  await untilTold(5);
  const segment = '#[reverse] 3 need you, 2 looping, 1 failed #[noreverse] 1 limited, 5 queued';
  await until(async () => (await world.tmux('show', '-gv', '@cs-status')).startsWith(segment), segment);

  await world.killDaemon();
  const report = (await world.cs('report')).replace(/\s+/g, ' ');
  expect(report).toContain('5 tabs need you, 1 failed, 7 left');
  expect(report).toMatch(
    /timed 1 under way for \S+, 2 waiting, until (\w+ )?\d\d:\d\d: the agent has met a usage limit/,
  );
  expect(report).toMatch(/ timed [^a-z]*~/);
  expect(report).toMatch(/ 23k\/\d+ count .* → Counted\./);

  // Whatever the new daemon repeated would be told before this.
  await world.standin('last');
  await world.cs('poke', 'last', '[[fail 500]]');
  await until(() => told().some(({ tab }) => tab.name === 'last'));
  expect(
    told()
      .map(({ summary }) => summary.replace(/ \(also .*/, '').replace(/^p.ng/, 'one'))
      .sort(),
  ).toEqual([
    '1 message to last failed in work: the turn ended in an API error',
    expect.stringMatching(/^asker is waiting at a dialog in work: .*touch night.*proceed\?$/),
    expect.stringMatching(/^broke has met a usage limit in work: only you can lift it/),
    'crashy keeps dying in work: cs has given up restarting it (exit 3)',
    'one is held at a loop in work: agents keep sending each other messages',
    expect.stringMatching(/^timed has met a usage limit in work: it lasts until .*\d\d:\d\d$/),
  ]);
});
