import { readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withDatabase } from '../support/database.mjs';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { canMount, openOnSmallDisk } from '../support/small-disk.mjs';

test('the daemon comes back by itself, and a blocked ask carries on', async () => {
  const world = newWorld();
  await world.standin('A');
  const asking = world.run(['ask', 'A', '[[do until [ -e go ]; do sleep 0.05; done]] [[say Still here.]]']);
  await world.untilTab('A', { state: 'busy' });
  await world.cs('poke', 'A', 'after');
  await world.killDaemon();
  world.file('work/go', '');
  expect(await asking).toMatchObject({ exitCode: 0, stdout: 'Still here.' });

  await world.cs('poke', 'A', '[[do until [ -e again ]; do sleep 0.05; done]]');
  await world.cs('poke', 'A', 'unattended');
  process.kill((await world.daemon()).pid, 'SIGKILL');
  world.file('work/again', '');
  await until(() => world.prompts('A').length === 4);
});

test('a damaged record is set aside, a message with no text fails, and the rest goes on', async () => {
  const world = newWorld();
  const { pane } = await world.standin('A');
  await world.tmux('copy-mode', '-t', pane);
  const ids = [];
  for (const text of ['broken', 'textless', 'whole']) ids.push(await world.cs('poke', 'A', text));
  const { state_dir } = await world.daemon();
  await withDatabase(world, (database) => {
    database.run(`update messages set record = '{"id' where id = ?`, ids[0]);
    database.run('delete from bodies where id = ?', ids[1]);
  });
  expect((await world.json('queue', 'list')).messages.map(({ id }) => id)).toEqual(ids.slice(1));
  const { damaged } = await world.daemon();
  expect(damaged.map((file) => readFileSync(file, 'utf8'))).toEqual([expect.stringContaining('broken')]);

  await world.tmux('copy-mode', '-q', '-t', pane);
  const { exitCode, stderr } = await world.run(['queue', 'wait', ids[1]]);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/failed \(text-unreadable\).*nothing was typed/)]);
  await world.cs('t', 'wait', '-t', 'A');
  expect(world.prompts('A')).toEqual(['[from tester] whole ']);

  await withDatabase(world, () => {});
  writeFileSync(join(state_dir, 'messages.db'), 'no database'.repeat(1000));
  expect(await world.cs('ask', 'A', '[[say Still here.]]')).toBe('Still here.');
  expect((await world.daemon()).damaged).toContain(join(state_dir, 'damaged/messages.db'));
});

test('a record that cannot be read just now is not set aside', async () => {
  const world = newWorld();
  const { session_id } = await world.open('A');
  const { state_dir } = await world.daemon();
  await world.cs('daemon', 'stop');
  const [record, away] = [join(state_dir, 'tabs', `${session_id}.json`), join(world.root, 'mount')];
  renameSync(record, `${away}.later`);
  symlinkSync(away, record);
  expectRefusal(await world.run(['t', 'list']), 1, new RegExp(`cannot read ${record}`));
  renameSync(`${away}.later`, away);
  expect(await world.tab('A')).toMatchObject({ session_id });
});

test.runIf(canMount)('a full disk refuses a write, and loses nothing that was acknowledged', async () => {
  const world = newWorld();
  const state = join(world.root, 'state');
  world.env.XDG_STATE_HOME = state;
  const filler = await openOnSmallDisk(world, state, '1m', ['-t', 'A', '--command', world.standinCommand('A')]);
  const { pane } = await world.untilTab('A', { state: 'idle' });
  await world.tmux('copy-mode', '-t', pane);
  for (const text of ['one', 'two']) await world.cs('poke', 'A', text);

  expect(() => writeFileSync(filler, Buffer.alloc(2 ** 21))).toThrow('ENOSPC');
  expectRefusal(await world.run(['poke', 'A', 'refused']), 1, /disk is full.*free some space/);
  await world.killDaemon();
  expect((await world.json('queue', 'list')).messages).toMatchObject([{ text: 'one' }, { text: 'two' }]);
  await world.tmux('copy-mode', '-q', '-t', pane);
  await until(() => world.prompts('A').length > 0);
  rmSync(filler);
  await world.cs('t', 'wait', '-t', 'A');
  expect(world.prompts('A')).toEqual(['[from tester] one ', '[from tester] two ']);
});
