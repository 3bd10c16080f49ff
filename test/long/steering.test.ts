import { readFileSync } from 'node:fs';
import { join } from 'shlex';
import { expect, test } from 'vitest';
import { CS, expectRefusal, newWorld, readJsonLines, until } from '../support/index.js';

const texts = (world, name = 'A') => world.prompts(name).map((text) => text.replace(/^\[from \w+\] /, '').trim());
const reasonsIn = (file) => readJsonLines(file).map(({ reason }) => reason);
const waiting = async (world) => (await world.json('queue', 'list')).messages;

async function pausedWith(world, ...words) {
  await world.standin('A');
  await world.cs('queue', 'pause', '-t', 'A');
  const ids = [];
  for (const word of words) ids.push(await world.cs('poke', 'A', ...word.split(' ')));
  return ids;
}

test('a paused queue is edited, reordered and thinned out, and stays so through a daemon kill', async () => {
  const world = newWorld();
  const [a, b, c, d, e, f] = await pausedWith(world, 'a', 'b', 'c', 'd', 'e', '--now f');
  await world.cs('queue', 'move', c, '--first');
  await world.cs('queue', 'move', f, '--before', b);
  await world.cs('queue', 'move', a, '--last');
  await world.cs('queue', 'edit', b, 'two', 'words');
  const editor = world.file('editor', '#!/bin/sh\nprintf "\\357\\273\\277%s2\\r\\n" "$(cat "$1")" >"$1"\n', 0o755);
  await world.run(['queue', 'edit', c], { env: { EDITOR: editor } });
  expect(await world.cs('queue', 'cancel', d, e)).toBe(`${d}\n${e}`);

  const before = await waiting(world);
  for (const [args, code, cause] of [
    [['queue', 'cancel', a, 'mnosuch'], 1, /no message "mnosuch"/],
    [['queue', 'move', a], 2, /--first/],
    [['queue', 'move', a, '--before', d], 1, /is cancelled/],
    [['queue', 'edit', d, 'late'], 1, /cannot be edited/],
    [['queue', 'edit', a, ' '], 2, /empty/],
    [['queue', 'wait', a, '-t', 'A'], 2, /ids/],
    [['poke', 'A', '--at', '2020-01-01T00:00', 'x'], 2, /in the past/],
    [['poke', 'A', '--at', '25:00', 'x'], 2, /HH:MM/],
  ])
    expectRefusal(await world.run(args), code, cause);
  await world.killDaemon();
  expect(await waiting(world)).toEqual(before);
  expect(before.map(({ hold }) => hold)).toEqual(Array(4).fill('paused'));

  await world.cs('queue', 'resume', 'A');
  await world.cs('queue', 'wait', a, b, '--reply');
  expect(texts(world)).toEqual(['c2', 'f', 'two words', 'a']);
});

test('an edit that races delivery wins whole or is refused, and a late one keeps its text', async () => {
  const world = newWorld();
  const ids = await pausedWith(world, ...Array(6).fill('old'));
  const [edits] = await Promise.all([
    Promise.all(ids.map((id) => world.run(['queue', 'edit', id, 'new']))),
    world.cs('queue', 'resume', 'A'),
  ]);
  await world.cs('queue', 'wait', '-t', 'A');
  expect(texts(world)).toEqual(edits.map(({ exitCode }) => (exitCode === 0 ? 'new' : 'old')));

  const id = await world.cs('poke', 'A', '--in', '1h', 'old');
  const cs = join([process.execPath, CS, '-C', world.work]);
  const slow = `#!/bin/sh\necho mine >"$1"; ${cs} queue retry ${id}; ${cs} queue wait ${id}\n`;
  const { exitCode, stderr } = await world.run(['queue', 'edit', id], {
    env: { EDITOR: world.file('slow', slow, 0o755), TMPDIR: world.root },
  });
  expect([exitCode, readFileSync(stderr.match(/your text is in (\S+)\)/)[1], 'utf8')]).toEqual([1, 'mine\n']);
});

test('a scheduled message lets others pass, and waiting for a tab names what failed', async () => {
  const world = newWorld();
  const [later, soon, bad] = await pausedWith(world, '--in 1h later', '--in 0.5 soon', '[[fail 500]]', 'plain');
  expect(await world.json('queue', 'show', later)).toMatchObject({ hold: 'scheduled', resumes_at: expect.any(String) });
  await world.cs('queue', 'resume', 'A');
  await until(() => texts(world).length === 3);
  const { queued_at, delivered_at } = await world.json('queue', 'wait', soon, '--reply');
  expect(Date.parse(delivered_at) - Date.parse(queued_at)).toBeGreaterThan(450);
  expect(await world.cs('queue', 'clear', 'A')).toBe(later);

  await world.cs('queue', 'pause', 'A');
  expect(await world.cs('queue', 'retry', '--failed', '-t', 'A')).toBe(bad);
  await world.cs('poke', 'A', 'after');
  const shell = await world.open('S');
  const line = `${join([process.execPath, CS])} queue wait -t A; echo code $?`;
  await world.cs('t', 'write', '-t', 'S', '--submit', 'shell', line);
  await world.untilScreen(shell.pane, /\[\.+\] 0\/2 {2}A: paused/);
  await world.cs('queue', 'resume', 'A');
  const screen = await world.untilScreen(shell.pane, 'code 1');
  expect(screen).toMatch(
    new RegExp(
      `cs: ${bad} to "A" failed \\(api-error\\).*\n1 of 2 succeeded|1 of 2 succeeded\ncs: ${bad} to "A" failed \\(api-error\\)`,
    ),
  );

  const last = await world.cs('poke', 'A', '[[fail 500]]');
  expect(await world.run(['t', 'wait', '-t', 'A'])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining(last),
  });
});

test('--fresh clears first, with nothing in between', async () => {
  const world = newWorld();
  await pausedWith(world, 'before', '--fresh afresh', 'after');
  await world.cs('queue', 'resume', 'A');
  await world.cs('queue', 'wait', '-t', 'A');
  expect(texts(world)).toEqual(['before', 'afresh', 'after']);
  expect(await world.screen((await world.tab('A')).pane)).toMatch(/^(?!.*before).*afresh.*after/s);
});

test('an agent that dies comes back with its queue, and what cannot be traced is not sent twice', async () => {
  const world = newWorld();
  await world.open('A', '--restart', '--command', world.standinCommand('A'));
  const cut = await world.cs('poke', 'A', '--persist', '[[sleep 600000]]');
  await world.cs('poke', 'A', 'next');
  await until(() => texts(world).length === 1);
  process.kill(await world.pidOf('A'), 'SIGKILL');
  await world.untilTab('A', { state: 'exited' });
  await world.cs('ask', 'A', 'meanwhile');
  expect(texts(world)).toEqual(['[[sleep 600000]]', 'next', 'meanwhile']);
  expect(await world.json('queue', 'show', cut)).toMatchObject({ state: 'unconfirmed', reason: 'not-carried-on' });

  await world.cs('queue', 'pause', 'A');
  const kept = await world.cs('poke', 'A', 'kept');
  await world.cs('t', 'restart', '-t', 'A', '--keep-queue');
  await world.cs('queue', 'resume', 'A');
  await world.cs('queue', 'wait', kept, '--reply');
  await world.cs('t', 'write', '-t', 'A', '--submit', 'auto', '/exit');
  await world.cs('t', 'wait', '-t', 'A', '--exit');
  expectRefusal(await world.run(['poke', 'A', 'quit']), 1, /has exited/);
});

test('an agent that dies at every start ends in one notification', async () => {
  const world = newWorld();
  const [starts, told] = [world.file('starts', ''), world.file('told', '')];
  world.config(`notify_command = 'cat >>${told}'`);
  await world.open('A', '--restart', '--command', `echo >>${starts}; exit 3`);
  await world.cs('t', 'wait', '-t', 'A');
  await until(() => reasonsIn(told).length);
  expect([readFileSync(starts, 'utf8').length, reasonsIn(told)]).toEqual([5, ['exited']]);
  expectRefusal(await world.run(['t', 'new', '--restart']), 2, /is a shell/);
});

test.for([2, 3])('a ring of %i agents is held, a person is told once, and their messages still go', async (size) => {
  const world = newWorld();
  const told = world.file('told', '');
  world.config(`loop_limit = 3\nnotify_command = 'cat >>${told}'`);
  const names = ['A', 'B', 'C'].slice(0, size);
  for (const [index, name] of names.entries()) {
    world.file(
      `${name}.sh`,
      `cs poke ${names[(index + 1) % size]} '[[do sh ${world.root}/${names[(index + 1) % size]}.sh]]'`,
    );
    await world.standin(name);
  }
  await world.cs('poke', 'A', `[[do sh ${world.root}/A.sh]]`);
  await world.untilTab('B', { hold: 'loop' });
  expect(names.map((name) => texts(world, name).length)).toEqual([4, ...Array(size - 1).fill(3)]);
  expect(await world.cs('ask', 'B', '[[say Heard.]]')).toBe('Heard.');
  await until(() => reasonsIn(told).length);
  expect(reasonsIn(told)).toEqual(['loop']);
  await world.cs('queue', 'resume', 'B');
  // The message that was let go is not counted again, so it is B's sending that passes the limit next.
  await world.untilTab(names[2 % size], { hold: 'loop' });
  expect(texts(world, 'B')).toHaveLength(8);
});
