import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';

const read = (world, ...flags) => world.json('t', 'log', '-t', 'a', ...flags.map(String));

const readFrom = (world, cursor, count) =>
  until(async () => {
    const result = await read(world, '--from-byte', cursor);
    return result.lines.length >= count && result;
  });

test("a cursor holds across a restart and the daemon's death", async () => {
  const world = newWorld();
  await world.open('a', '--command', 'echo run >>runs; echo "run $(grep -c . runs)"; exec cat');
  const first = await readFrom(world, 0, 1);
  expect(first).toEqual({ lines: ['run 1'], nextByte: 7, truncated: false, pending: '', missed: 0, continues: false });
  await world.cs('t', 'restart', '-t', 'a');
  await world.killDaemon();
  expect(await readFrom(world, first.nextByte, 1)).toMatchObject({ lines: ['run 2'], nextByte: 14 });
  expect(await read(world)).toMatchObject({ lines: ['run 1', 'run 2'], nextByte: 14 });
  expect(await read(world, '--from-byte', 0, '--limit', 3)).toMatchObject({
    lines: ['run'],
    truncated: true,
    continues: true,
  });
  expect(await world.run(['t', 'log', '-t', 'a', '--from-byte', '7'])).toMatchObject({
    stdout: 'run 2',
    stderr: 'cs: next is --from-byte 14',
  });
  expectRefusal(
    await world.run(['t', 'log', '-t', 'a', '--from-byte', '15']),
    2,
    /past the end of the log of "a" \(14\)/,
  );
  expectRefusal(await world.run(['t', 'log', '-t', 'a', '--limit', '262145']), 2, /limit: .*262144/);
});

test('a cursor holds across rotation, and one that is too old is told what it missed', async () => {
  const world = newWorld();
  world.config('log_keep_mib = 0.05');
  // Each line is 100 bytes as the terminal sends it.
  await world.open('a', '--command', "seq -f '%098.0f' 0 199999; exec cat");
  await until(async () => (await read(world)).nextByte === 20_000_000);
  const recent = await read(world, '--from-byte', 19_950_000);
  expect(recent.missed).toBe(0);
  expect(recent.lines.map(Number)).toEqual(Array.from({ length: 500 }, (_, index) => 199_500 + index));
  const old = await read(world, '--from-byte', 100);
  expect(old.missed).toBeGreaterThan(0);
  expect(Number(old.lines[1])).toBe(Math.floor((100 + old.missed) / 100) + 1);
});

test("--follow prints each line once through the daemon's death, and ends with the program", async () => {
  const world = newWorld();
  const command = 'seq 1 3; until [ -e go ]; do sleep 0.05; done; seq 4 6; printf end';
  await world.open('a', '--command', command);
  const following = world.run(['t', 'log', '-t', 'a', '--follow', '--from-byte', '0']);
  await new Promise((resolve) => following.stdout.once('data', resolve));
  await world.killDaemon();
  world.file('work/go', '');
  expect(await following).toMatchObject({ exitCode: 0, stdout: '1\n2\n3\n4\n5\n6\nend' });
});
