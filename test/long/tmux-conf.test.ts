import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { attachClient, Terminal } from '../support/attached-client.mjs';
import { CS, expectRefusal, newWorld, until } from '../support/index.js';
import { rawReader } from '../support/reader.js';

function worldWith(...lines) {
  const world = newWorld();
  world.file('home/.tmux.conf', `${lines.join('\n')}\n`);
  return world;
}

const hooks = (names, command) => names.map((name) => `set-hook -g ${name} { ${command} }`);
const AFTER_CREATION = ['after-new-session', 'after-new-window'];
const EVENTS = ['session-created', 'window-linked'];
const PLUMBING = ['set-option', 'pipe-pane', 'rename-window', 'capture-pane', 'list-panes', 'list-clients'];
const TYPING = ['load-buffer', 'set-buffer', 'paste-buffer', 'send-keys'];
const after = (names) => names.map((name) => `after-${name}`);
const ALIASED = [
  ...[...PLUMBING, ...TYPING, 'display-message', 'if-shell', 'source-file', 'start-server', 'set-hook'],
  ...['new-session', 'new-window', 'respawn-pane', 'kill-pane', 'select-window', 'select-pane', 'attach-session'],
];

const CONFS = {
  'hooks that split, select and rename': [
    ...hooks(AFTER_CREATION, 'split-window -h ; rename-window mine ; rename-session ours'),
    ...hooks(['after-split-window'], 'select-pane -L'),
  ],
  'hooks that wait and print': hooks([...AFTER_CREATION, ...EVENTS], 'run-shell "sleep 0.05; echo no; exit 1"'),
  'hooks that log and type': hooks([...AFTER_CREATION, ...EVENTS], 'pipe-pane "cat >/dev/null" ; send-keys oops'),
  'event hooks that split': hooks(EVENTS, 'split-window -h'),
  'a hook after each command that cs reads or types with': [
    ...hooks(after([...PLUMBING, 'display-message']), 'display-message -p noise'),
    ...hooks(after(TYPING), 'send-keys oops'),
  ],
  'an alias for each command': ALIASED.map((name) => `set -sa command-alias "${name}=wait-for -S nothing"`),
  'options and hooks that end, keep or mirror panes': [
    'set -g destroy-unattached on',
    'set -g remain-on-exit off',
    'set -g synchronize-panes on',
    'set -g default-command "exit 1"',
    'set -g base-index 5',
    'set -g history-limit 0',
    'set -g pane-border-status top',
    'set -s exit-empty off',
    ...hooks(['pane-died'], 'kill-pane'),
  ],
};

test.each(Object.entries(CONFS))('with %s, a tab is its own pane and gets just what was sent', async (_, lines) => {
  const world = worldWith(...lines);
  // The first makes a session, and would name a line that tmux did not take.
  expect(await world.run(['t', 'new', '-t', 'sh'])).toMatchObject({ exitCode: 0, stderr: '' });
  const reader = await rawReader(world, 'reader');
  await world.open('brief', '--command', 'echo last words; exit 3');
  await world.cs('t', 'w', '-t', 'reader', 'one');
  await world.cs('t', 'w', '-t', 'reader', '--wait', '--max-hold', '20s', 'two');
  await world.cs('t', 'keys', '-t', 'reader', '.');
  expect(String(await reader.received(7))).toBe('onetwo.');

  expect(await world.cs('t', 'exec', '-t', 'sh', 'echo $CHAN_TAB_NAME')).toBe('sh');
  await world.untilTab('brief', { state: 'exited', exit_code: 3 });
  expect(await world.cs('t', 'log', '-t', 'brief')).toBe('last words');
  expect(await world.cs('t', 'scrollback', '-t', 'sh')).not.toMatch(/noise|oops/);
  await world.cs('t', 'close', '-t', 'sh');
  expect((await world.tmux('lsp', '-a', '-F', '#{@cs-id}')).match(/^t\w+$/gm)).toHaveLength(2);
});

test("the person's hooks still run after their own commands, and never put a question to them for ours", async () => {
  const world = worldWith(...hooks(['after-new-window'], 'command-prompt -p "Call it?" "rename-window %%"'));
  const person = await attachClient(world, (await world.open('first')).pane);
  onTestFinished(() => person.close());
  await world.open('second');
  expect(await person.shows('second')).not.toContain('Call it?');
  await person.press('C-b', 'c');
  await person.shows('Call it?');
});

test('attach and --focus pass the aliases too', async () => {
  const world = worldWith(...CONFS['an alias for each command']);
  await world.open('first', '--command', 'echo over here; cat');
  await world.open('second', '--focus');
  expect(await world.tmux('display', '-p', '#W')).toBe('second');
  const terminal = await Terminal.open(world, [process.execPath, CS, 'attach', 'first']);
  onTestFinished(() => terminal.close());
  await terminal.shows('over here');
});

test.each([
  ['set -g status-utf8 on', 'invalid option: status-utf8'],
  ['bind-key x no-such-command', 'unknown command: no-such-command'],
])('the line `%s` is named once, and messages are delivered', async (line, fault) => {
  const world = worldWith('set -g mouse on', line);
  const opened = await world.run(['t', 'new', '-t', 'A', '--command', world.standinCommand('A')]);
  expect(opened).toMatchObject({
    exitCode: 0,
    stdout: 'A',
    stderr: `cs: tmux cannot use ${world.home}/.tmux.conf:2: ${fault}; correct or remove that line`,
  });
  expect(await world.cs('ask', 'A', '--max-hold', '20s', 'hello')).toBe('Reply 1.');
  expect(await world.run(['t', 'new'])).toMatchObject({ exitCode: 0, stderr: '' });
});

test('what a run-shell printed over a pane holds a message only while someone has it in view', async () => {
  const world = newWorld();
  const reader = await rawReader(world, 'A');
  const person = await attachClient(world, reader.pane);
  onTestFinished(() => person.close());
  await world.tmux('run-shell', '-t', reader.pane, 'echo a notice');
  await person.shows('a notice');
  await world.cs('t', 'w', '-t', 'A', 'hello');
  await world.untilTab('A', { hold: 'copy-mode' });
  await person.close();
  expect(String(await reader.received(5))).toBe('hello');
});

test('exit-unattached is named, and nothing is run until someone is attached', async () => {
  const world = worldWith('set -s exit-unattached on');
  const ran = join(world.work, 'ran');
  expectRefusal(await world.run(['t', 'new', '--command', 'echo >>ran']), 1, /exit-unattached on.*attach first/);
  expect(await world.json('t', 'list')).toMatchObject({ groups: {} });

  const terminal = await Terminal.open(world, ['tmux', '-S', world.socket, 'new-session', '-n', 'theirs', 'cat']);
  onTestFinished(() => terminal.close());
  await terminal.shows('theirs');
  expect(existsSync(ran)).toBe(false);
  await world.open('A', '--command', 'echo >>ran');
  expect(await until(() => readFileSync(ran, 'utf8'))).toBe('\n');
});

test('a directory is reported as it is named', async () => {
  const world = newWorld();
  const dir = join(world.work, 'a$b \\$c $1 ${d');
  mkdirSync(dir);
  await world.open('A', dir);
  expect(await world.untilTab('A', { state: 'idle' })).toMatchObject({ cwd: dir });
});
