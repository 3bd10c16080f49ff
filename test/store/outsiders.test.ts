// What else happens on the machine while the daemon runs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test, vi } from 'vitest';
import { Topic } from '../../src/base/system/async.js';
import { newWorld, until } from '../support/index.js';

test('the sqlite3 tool beside the daemon loses nothing', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.cs('queue', 'pause', 'A');
  const before = await world.cs('poke', 'A', 'before');
  const sqlite = (sql) =>
    world.daemon().then(({ state_dir }) => execa('sqlite3', [join(state_dir, 'messages.db'), sql], { reject: false }));
  for (const sql of ['.tables', 'pragma wal_checkpoint(truncate)', 'delete from messages', 'vacuum']) await sqlite(sql);
  const after = await world.cs('poke', 'A', 'after');
  await world.killDaemon();
  expect((await world.json('queue', 'list')).messages.map(({ id }) => id)).toEqual([before, after]);
});

test.runIf(process.platform === 'linux')(
  "when systemd ends a login's processes, tmux starts the daemon again",
  async () => {
    const world = newWorld();
    world.env.XDG_STATE_HOME = join(world.root, "it's #{state} here");
    await world.standin('A');
    await world.cs('poke', 'A', '--in', '2s', 'after the logout');
    const { pid } = await world.daemon();
    const supervisor = Number(readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ')[1]);
    for (const signal of ['SIGTERM', 'SIGHUP']) process.kill(-supervisor, signal);
    await until(() => world.prompts('A').length === 1);
    expect((await world.daemon()).pid).not.toBe(pid);
  },
);

test('a listener that throws keeps an event from no other', () => {
  const quiet = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const [topic, heard] = [new Topic(), []];
  topic.on(() => JSON.parse('{'));
  topic.on((value) => heard.push(value));
  topic.emit(1);
  quiet.mockRestore();
  expect(heard).toEqual([1]);
});
