// What someone meets in their first minutes.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { join as shellJoin } from 'shlex';
import { expect, onTestFinished, test } from 'vitest';
import { Terminal } from '../support/attached-client.mjs';
import { CS, expectRefusal, newWorld, until } from '../support/index.js';

/** Runs a shell line on a terminal, where `cs` is the built one. */
async function onTerminal(world, line) {
  const script = `cs() { ${shellJoin([process.execPath, CS])} "$@"; }; ${line}; echo "ended $?"; read _`;
  const terminal = await Terminal.open(world, ['sh', '-c', script], { columns: 160, rows: 40 });
  onTestFinished(() => terminal.close());
  return terminal;
}

const shownBy = async (world, line) => (await onTerminal(world, line)).shows(/ended \d/);

test('bare cs on a terminal says what there is and what to do next, and anywhere else stays a usage error', async () => {
  const world = newWorld();
  expect(await shownBy(world, 'cs')).toMatch(/no tabs here[\s\S]*Next: `cs new claude`[\s\S]*ended 0/);
  expect(await world.run([])).toMatchObject({
    exitCode: 2,
    stdout: '',
    stderr: expect.stringMatching(/its morning:\n +run .*\n +report [\s\S]*Every day:\n +status/),
  });

  await world.standin('A');
  expect(await world.cs('status')).toMatch(/A +standin +idle[\s\S]*Next: `cs ask A /);
  const asking = await onTerminal(world, "cs ask A '[[run touch x]]'");
  await asking.shows('"A" needs you, as the agent is showing a dialog; `cs attach A`');
  expect(await shownBy(world, 'cs')).toMatch(
    /1 tab needs you[\s\S]*NEEDS YOU\n +A +.*dialog[\s\S]*Next: `cs attach A`/,
  );
  expect(await world.json('status')).toMatchObject({ groups: { default: [{ name: 'A' }] }, needs: [{ tab: 'A' }] });

  const colourOf = async (line, word) => {
    const terminal = await onTerminal(world, line);
    await terminal.shows(word);
    return (await terminal.screen({ ansi: true })).match(new RegExp(`38;5;(\\d+)m(?:\x1b\\[[\\d;]*m)*${word}`))[1];
  };
  const seen = [colourOf('cs ls', 'blocked'), colourOf('cs dash', 'blocked'), colourOf('cs report', 'NEEDS YOU')];
  expect(new Set(await Promise.all(seen)).size).toBe(1);
});

test('cs new names the tab after its command, and keeps the words of the command apart', async () => {
  const world = newWorld();
  expect([await world.cs('new', 'cat'), await world.cs('new', 'cat'), await world.cs('new')]).toEqual([
    'cat',
    'cat-2',
    'shell',
  ]);
  await world.cs('new', '-t', 'P', '--', 'sh', '-c', 'printf "<%s>" "$@"; cat', 'sh', 'a b', '$HOME');
  await world.untilScreen((await world.tab('P')).pane, '<a b><$HOME>');
  expectRefusal(await world.run(['new', 'cat', '--command', 'cat']), 2, /given twice/);
  expect((await world.cs('ls')).match(/^ {2}\S+/gm)).toEqual(['  cat', '  cat-2', '  shell', '  P']);
});

test('a command that cannot be run exits 1 with the cause, and its tab can be read', async () => {
  const world = newWorld();
  world.file('home/.bashrc', 'alias yolo="cat -u"\nmine() { cat; }\nPATH=$PATH:~/bin\n');
  world.file('home/bin/tool', '#!/bin/sh\ncat\n', 0o755);
  world.file('work/plain', 'cat\n', 0o644);
  for (const [name, command, cause] of [
    ['a', 'claud', /code 127.*"claud" was not found; check its name/],
    ['b', 'cd /tmp && X=1 claud --resume', /"claud" was not found/],
    ['c', './plain', /code 126.*may not be run/],
    ['d', 'yolo', /yolo is a function or an alias in your rc file.*--command '\/bin\/bash -ic yolo'/],
    ['e', 'mine', /mine is a function or an alias/],
    ['f', 'tool', /tool is only on the PATH of your rc file/],
    ['read', 'claud', /"claud" was not found/],
  ]) {
    expect(await world.run(['t', 'new', '-t', name, '--command', command])).toMatchObject({
      exitCode: 1,
      stdout: name,
      stderr: expect.stringMatching(cause),
    });
  }
  expect(await world.cs('t', 'scrollback', 'read')).toContain('claud: command not found');
  expect(await world.run(['new', 'claud 2>/dev/null || exit 3'])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('ended at once (exit 3)'),
  });
  expect(await world.run(['new', '-t', 'g', '/bin/bash -ic yolo'])).toMatchObject({ exitCode: 0, stderr: '' });
});

test('a tab is named by a word or by -t, and several by repeating either', async () => {
  const world = newWorld();
  await Promise.all([world.standin('A'), world.standin('B'), world.standin('C'), world.open('sh')]);
  expect(await world.cs('ask', '-t', 'A', '-t', 'B', '[[say Hi.]]')).toBe('## A\nHi.\n\n## B\nHi.');
  expect(await world.cs('ask', '-t', 'C', 'A', '[[say Hi.]]')).toBe('Hi.');
  expect(world.prompts('C')).toEqual(['[from tester] A [[say Hi.]] ']);
  const tabsIn = async (...args) => (await world.json(...args)).messages.map(({ tab }) => tab).sort();
  expect([await tabsIn('queue', 'list', '--done', 'A', '-t', 'C'), await tabsIn('report', 'B', 'C')]).toEqual([
    ['A', 'C'],
    ['B', 'C'],
  ]);

  expect(await world.cs('t', 'exec', 'sh', 'echo', 'one')).toBe('one');
  await world.cs('t', 'write', 'sh', 'echo two$((1+1))');
  await world.cs('t', 'keys', 'sh', 'Enter');
  await world.cs('t', 'wait', 'sh', '--match', 'two2');
  for (const read of ['scrollback', 'log']) expect(await world.cs('t', read, 'sh')).toContain('two2');
  expect(await world.cs('history', '-t', 'A')).toBe(await world.cs('history', 'A'));
  expect(await world.cs('explain', '-t', 'A')).toMatch(/^A is idle/);
  expect(await world.cs('queue', 'wait', 'A', 'B')).toBe('0 of 0 succeeded');

  for (const args of [
    ['t', 'exec', '-t', 'sh', '-t', 'A', 'true'],
    ['t', 'new', '-t', 'x', '-t', 'y'],
    ['history', 'A', '-t', 'B'],
    ['attach', '-t', 'A', '-t', 'B'],
  ])
    expectRefusal(await world.run(args), 2, /for one tab/);
  expectRefusal(await world.run(['poke', '-t', 'A', '-t', 'B', '--branch', 'x', 'go']), 2, /for one agent/);
  expectRefusal(await world.run(['t', 'close', '-t', 'A', '-t', 'nope']), 1, /no live terminal session matched.*nope/);
  expect(await world.cs('t', 'close', '-t', 'A', '-t', 'B', 'sh')).toBe('A\nB\nsh');
  expect((await world.json('ls')).groups.default.map(({ name }) => name)).toEqual(['C']);
});

test('an agent in another pane is listed apart, and becomes a tab when it is asked', async () => {
  const world = newWorld();
  await world.open('sh');
  await world.tmux('new-window', '-d', 'cat');
  const pane = await world.tmux('new-window', '-dP', '-F', '#{pane_id}', '-c', world.work, world.standinCommand('S'));
  const listed = await until(async () => {
    const listing = await world.json('ls');
    return listing.panes && listing;
  });
  expect(listed).toMatchObject({
    groups: { default: [{ name: 'sh' }] },
    panes: [{ pane, agent: 'standin', cwd: world.work }],
  });
  const piped = await world.run(['t', 'l']);
  expect([piped.stdout.includes(pane), piped.stderr]).toEqual([
    false,
    expect.stringContaining(`cs terminal adopt ${pane}`),
  ]);

  for (const word of ['One.', 'Two.']) expect(await world.cs('ask', pane, `[[say ${word}]]`)).toBe(word);
  expect(await world.json('ls')).toEqual({
    groups: { default: [{ name: 'sh' }, { name: 'standin', pane }].map((tab) => expect.objectContaining(tab)) },
  });
  expectRefusal(await world.run(['poke', '%999', 'hello']), 1, /no pane "%999"/);
});

test('standard input follows the text after a -, and is otherwise left for a loop, with a warning for a person', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.run(['ask', 'A', 'review', 'this', '-'], { input: '+one\n-two\n' });
  expect(world.prompts('A')).toEqual(['[from tester] review this\n\n+one\n-two ']);
  const piped = await shownBy(world, 'echo kept | { cs ask A hello; cat; }');
  expect(piped).toMatch(/standard input is a pipe, and is not sent[\s\S]*\nkept\n/);
  expect(await shownBy(world, 'echo kept | { cs ask A hello 2>&1; cat; } | cat')).not.toContain('warning');
});

test('a dead end names the next step', async () => {
  const world = newWorld();
  const other = join(world.root, 'other');
  mkdirSync(other);
  await world.open('A', '-C', other, '--command', world.standinCommand('A'));
  expect((await world.run(['ls'])).stderr).toContain(`${other} has some, which \`cs ls --all\` shows`);
  expectRefusal(await world.run(['attach']), 1, new RegExp(`no live terminal session matched.*-C: ${other}`));
  expectRefusal(await world.run(['ask', 'claude', 'hi']), 1, /no live terminal session matched.*`cs new`/);
  expectRefusal(await world.run(['close', 'A']), 2, /unknown command 'close'; did you mean `cs terminal close`\?/);
  expectRefusal(await world.run(['wait']), 2, /`cs queue wait` or `cs terminal wait`/);
  expect((await world.run(['-C', other, 'poke', 'A', '/clear'])).stderr).toMatch(/sent as prose; --fresh/);
});

test('where there are two projects, the status segment and attach say which', async () => {
  const world = newWorld();
  mkdirSync(join(world.root, 'other'));
  await Promise.all([world.standin('A'), world.open('B', '-C', '../other')]);
  await world.cs('poke', 'A', '[[run touch x]]');
  await until(async () => (await world.tmux('show-options', '-gv', '@cs-status')).includes('A needs you in work'));
  const terminal = await onTerminal(world, 'cs attach -t A');
  await until(async () => (await world.tmux('show-messages')).includes('cs: "A" in work'), 'the project to be named');
  await world.tmux('detach-client', '-t', await world.tmux('list-clients', '-F', '#{client_name}'));
  await terminal.shows(/going to "A" in work[\s\S]*ended 0/);
});

test('every abbreviation that the first release took means the same', async () => {
  const world = newWorld();
  const shortest =
    't:terminal po:poke as:ask q:queue ex:explain at:attach m:mcp pr:prompt inb:inbox ini:init c:completion das:dash ev:events r:restore n:node s:share do:doctor dae:daemon de:demo';
  for (const [prefix, name] of shortest.split(' ').map((pair) => pair.split(':')))
    expect(await world.cs(prefix, '--help')).toMatch(new RegExp(`^Usage: cs ${name} `));
});
