import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { rawReader, readerCommand } from '../support/reader.js';

const TRAPS = [
  ';',
  '\\;',
  '#{pid}',
  '#(true)',
  '-R',
  'Enter',
  '\x1b[201~',
  '\r\n',
  '\x03',
  '"',
  "'",
  '$HOME',
  '~',
  '日本語',
  '%1',
];

test.each(['off', 'on'])('raw writes are byte-exact, with synchronize-panes %s', async (synchronized) => {
  const world = newWorld();
  const reader = await rawReader(world, 'r');
  const siblingFile = join(world.root, 'sibling');
  await world.tmux('split-window', '-d', '-t', reader.pane, readerCommand(siblingFile));
  await until(() => readFileSync(siblingFile));
  await world.tmux('set-option', '-w', '-t', reader.pane, 'synchronize-panes', synchronized);

  let sent = Buffer.alloc(0);
  const argument = fc
    .array(fc.oneof(fc.constantFrom(...TRAPS), fc.string({ unit: 'grapheme' })), { minLength: 1 })
    .map((parts) => parts.join(''));
  const stream = fc.oneof(fc.uint8Array({ minLength: 1 }), fc.uint8Array({ minLength: 20_000, maxLength: 70_000 }));
  const property = fc.asyncProperty(fc.oneof(argument, stream), async (data) => {
    const write = ['t', 'w', '-t', 'r'];
    const result = await (typeof data === 'string'
      ? world.run([...write, '--', data])
      : world.run([...write, '--stdin'], { input: data }));
    expect(result.exitCode).toBe(0);
    sent = Buffer.concat([sent, Buffer.from(data)]);
    expect((await reader.received(sent.length)).equals(sent)).toBe(true);
  });
  await fc.assert(property, { seed: 7, numRuns: 25, endOnFailure: true });

  await world.cs('t', 'keys', '-t', 'r', 'C-a', ';', 'Enter');
  expect((await reader.received(sent.length + 3)).subarray(sent.length).toString()).toBe('\x01;\r');
  expect(readFileSync(siblingFile, 'utf8')).toBe('');
  expect(await world.tmux('display', '-p', '-t', reader.pane, '#{pane_synchronized}')).toBe(
    synchronized === 'on' ? '1' : '0',
  );
  expect(await world.tmux('list-buffers')).toBe('');
});

test('a name is exact: w-1 never reaches w-10', async () => {
  const world = newWorld();
  const ten = await rawReader(world, 'w-10');
  expectRefusal(
    await world.run(['t', 'w', '-t', 'w-1', 'x']),
    1,
    /no live terminal session matched.*did you mean "w-10"/,
  );
  const one = await rawReader(world, 'w-1');
  await world.cs('t', 'w', '-t', 'w-1', 'one');
  await world.cs('t', 'w', '-t', 'w-10', 'ten');
  expect([`${await one.received(3)}`, `${await ten.received(3)}`]).toEqual(['one', 'ten']);
});

test('a stream arrives as it is written, is not stored, and yields when idle', async () => {
  const world = newWorld();
  const reader = await rawReader(world, 'r');
  const stream = world.run(['t', 'w', '-t', 'r', '--stdin'], { stdin: 'pipe' });
  stream.stdin.write('first ');
  await reader.received(6);
  await world.cs('t', 'w', '-t', 'r', '--wait', 'between ');
  stream.stdin.end('last');
  expect((await stream).exitCode).toBe(0);
  expect(`${await reader.received(18)}`).toBe('first between last');
  expect((await world.json('queue', 'list', '--done')).messages.map(({ text }) => text)).toEqual(['between ']);
});

test('a write to a dead pane fails at once and leaves the server up', async () => {
  const world = newWorld();
  const { pane } = await world.open('gone', '--command', 'exit 7');
  await world.cs('t', 'wait', '-t', 'gone', '--exit');
  expectRefusal(await world.run(['t', 'w', '-t', 'gone', 'x']), 1, /has exited \(code 7\).*restart/);
  expectRefusal(await world.run(['t', 'w', '-t', 'gone', '--stdin'], { input: 'x' }), 1, /has exited/);
  expectRefusal(await world.run(['t', 'keys', '-t', 'gone', 'Enter']), 1, /has exited/);
  expect(await world.tmux('display', '-p', '-t', pane, '#{pane_dead}')).toBe('1');
  expect(await world.tab('gone')).toMatchObject({ state: 'exited', exit_code: 7 });
});

test("after the server restarts, nothing reaches a stranger's pane that has the old id", async () => {
  const world = newWorld();
  const { pane } = await rawReader(world, 'r');
  await world.tmux('copy-mode', '-t', pane);
  const held = await world.cs('t', 'w', '-t', 'r', 'held');
  await world.killServer();
  const file = join(world.root, 'stranger');
  expect(await world.tmux('new-session', '-d', '-P', '-F', '#{pane_id}', readerCommand(file))).toBe(pane);
  await until(() => readFileSync(file));

  for (const command of [['w', 'x'], ['keys', 'Enter'], ['restart']]) {
    expectRefusal(await world.run(['t', ...command, '-t', 'r']), 1, /no live terminal session matched/);
  }
  expectRefusal(await world.run(['queue', 'wait', held]), 1, /lost with its tmux server.*cs restore/);
  await world.run(['t', 'close', '-t', 'r']);
  await world.tmux('send-keys', '-t', pane, '-l', 'own');
  expect(await until(() => readFileSync(file, 'utf8'))).toBe('own');
});

test('a line that the terminal would cut short is not typed', async () => {
  const world = newWorld();
  await world.open('lines', '--command', 'cat >out');
  const { exitCode, stderr } = await world.run(['t', 'w', '-t', 'lines', '--wait', `${'x'.repeat(5000)}\n`]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('line-too-long')]);
  await world.cs('t', 'w', '-t', 'lines', 'short\n');
  expect(await until(() => readFileSync(join(world.work, 'out'), 'utf8'))).toBe('short\n');
});

test('a program that never goes quiet gets its message all the same', async () => {
  const world = newWorld();
  await world.open(
    'noisy',
    '--command',
    '(while sleep 0.01; do echo $RANDOM; done) & read line; echo "$line" >out; kill $!',
  );
  await world.cs('t', 'w', '-t', 'noisy', '--submit', 'shell', '--wait', 'heard');
  expect(await until(() => readFileSync(join(world.work, 'out'), 'utf8'))).toBe('heard\n');
});
