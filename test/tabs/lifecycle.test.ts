import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { rawReader } from '../support/reader.js';

const DUMP_ENV = `'${process.execPath}' -p 'JSON.stringify(process.env)' >env.json`;
const dumped = (dir) => until(() => JSON.parse(readFileSync(join(dir, 'env.json'), 'utf8')));
const isRunning = async (pid) =>
  !/^(Z|$)/.test((await execa('ps', ['-o', 'state=', '-p', pid], { reject: false })).stdout.trim());

test("a tab has its identity and the caller's environment, less what would mislead it", async () => {
  const world = newWorld();
  await world.run(['t', 'n', '-t', 'first'], { env: { ONLY_FIRST: '1' } });
  const secret = 'it\'s a "$ecret";\n#(true)';
  const env = {
    SECRET: secret,
    CHAN_TAB_NAME: 'other',
    CHAN_STALE: '1',
    GIT_DIR: '/x',
    GIT_SSH_COMMAND: 'ssh',
    CLAUDECODE: '1',
  };
  const flags = ['-t', '@@W', '-g', 'crew', '--env', 'A=b=c', '--json', '--command', `${DUMP_ENV}; cs --version; cat`];
  const tab = JSON.parse((await world.run(['t', 'n', ...flags], { env })).stdout);
  expect(tab).toEqual({
    ...{
      session_id: expect.any(String),
      name: '@@W',
      group: 'crew',
      pane: '%1',
      agent: null,
      state: 'starting',
      hold: null,
    },
    ...{ queue_depth: 0, cwd: world.work, workspace: world.work, node: 'local', created_by: null, exit_code: null },
    context_tokens: null,
    resumes_at: null,
  });
  const seen = await dumped(world.work);
  expect(seen).toMatchObject({ SECRET: secret, A: 'b=c', GIT_SSH_COMMAND: 'ssh', TMUX_PANE: '%1' });
  expect(seen).toMatchObject({
    CHAN_TAB_NAME: '@@W',
    CHAN_TAB_GROUP: 'crew',
    CHAN_SESSION_ID: tab.session_id,
    CHAN_WORKSPACE_PATH: world.work,
  });
  expect(['ONLY_FIRST', 'CHAN_STALE', 'GIT_DIR', 'CLAUDECODE'].filter((name) => name in seen)).toEqual([]);
  await world.untilScreen(tab.pane, await world.cs('--version'));
  expect(statSync((await world.daemon()).state_dir).mode & 0o077).toBe(0);
  expect((await execa('ps', ['-A', '-ww', '-o', 'args'])).stdout).not.toContain('$ecret');
});

test('names and paths stay text', async () => {
  const world = newWorld();
  const marker = join(world.root, 'ran');
  const names = [
    `#(touch ${marker})`,
    `a"b'c;`,
    '#{pid} #[fg=red] ##[x',
    '$(touch ran) %Y \\',
    'a.b:c',
    '日本語',
    '-x',
    '__proto__',
  ];
  for (const name of names) {
    const dir = join(world.work, name.replaceAll('/', '_'));
    mkdirSync(dir);
    const { stdout } = await world.run([
      't',
      'n',
      '-C',
      dir,
      `--tab-name=${name}`,
      `--tab-group=${name}`,
      '--json',
      '--command',
      `${DUMP_ENV}; cat`,
    ]);
    expect(await dumped(dir)).toMatchObject({ CHAN_TAB_NAME: name, CHAN_TAB_GROUP: name, PWD: dir });
    await world.cs('-C', dir, 't', 'w', `--tab-name=${name}`, '--wait', 'reached');
    await world.untilScreen(JSON.parse(stdout).pane, 'reached');
    expect(await world.tab(name)).toMatchObject({ cwd: dir, group: name });
  }
  expect(await world.tmux('list-windows', '-a', '-F', '#{window_name}')).toContain(`${names[0]}`);
  expect(existsSync(marker)).toBe(false);
});

test('it works with a home, a socket and a user tmux.conf that are all awkward', async () => {
  const world = newWorld();
  const home = join(world.root, "it's #(true) %Y;");
  world.env.HOME = home;
  world.socket = world.env.CS_TMUX_SOCKET = join(world.root, 'x'.repeat(75));
  const settings = [
    'base-index 7',
    'pane-base-index 3',
    'prefix C-a',
    'default-command "exit 1"',
    'renumber-windows on',
    'automatic-rename on',
  ];
  world.file(join(home, '.tmux.conf'), settings.map((line) => `set -g ${line}\n`).join(''));
  await world.open('first');
  await world.standin('A');
  expect(await world.cs('ask', 'A', 'hello')).toBe('Reply 1.');
  expect(await world.tmux('list-windows', '-a', '-F', '#I #W #{window_active}')).toBe('7 first 1\n8 A 0');
  await world.open('front', '--focus');
  expect(await world.tmux('display', '-p', '#W')).toBe('front');
});

test("it works under LANG=C, and from cron's bare environment finds the same daemon", async () => {
  const world = newWorld({ env: { LANG: 'C' } });
  await world.standin('日本語');
  const bare = Object.fromEntries(Object.keys(world.env).map((name) => [name, undefined]));
  const cron = { ...bare, HOME: world.home, LOGNAME: 'cron', PATH: '/usr/bin:/bin', CS_TMUX_SOCKET: world.socket };
  const asked = await world.run(['-C', world.work, 'ask', '日本語', 'café [[say déjà 語]]'], { env: cron, cwd: '/' });
  expect(asked).toMatchObject({ exitCode: 0, stdout: 'déjà 語' });
  expect(world.prompts('日本語')).toEqual(['[from cron] café [[say déjà 語]] ']);
});

test('twenty commands at once start one daemon and one session, and a name goes to one of them', async () => {
  const world = newWorld();
  const opened = await Promise.all(
    Array.from({ length: 20 }, (_, index) => world.run(['t', 'n', '-t', `w${index % 10}`, '--command', 'cat'])),
  );
  expect(opened.filter(({ exitCode }) => exitCode === 0)).toHaveLength(10);
  for (const refused of opened.filter(({ exitCode }) => exitCode !== 0))
    expectRefusal(refused, 1, /already in this workspace/);
  expect(await world.tmux('list-sessions', '-F', '#{session_windows}')).toBe('10');
  const daemons = async () =>
    (await execa('ps', ['-A', '-ww', '-o', 'args'])).stdout
      .split('\n')
      .filter((line) => line.startsWith(process.execPath) && line.endsWith(world.socket));
  await until(async () => (await daemons()).length === 1);
});

test('restart keeps id, pane, directory and environment; close ends even a program that ignores the hang-up', async () => {
  const world = newWorld();
  mkdirSync(join(world.work, 'sub'));
  const tab = await world.open(
    'w',
    'sub',
    '--env',
    'KEPT=yes',
    '--command',
    'trap "" HUP; echo "$$ $KEPT $CHAN_SESSION_ID" >>runs; while :; do sleep 1; done',
  );
  const runs = (count) => until(() => readFileSync(join(world.work, 'sub/runs'), 'utf8').split('\n')[count - 1]);
  const [first] = (await runs(1)).split(' ');
  await world.cs('t', 'r', '-t', 'w');
  const [second, ...rest] = (await runs(2)).split(' ');
  expect(rest).toEqual(['yes', tab.session_id]);
  expect(await world.tab('w')).toMatchObject({ session_id: tab.session_id, pane: tab.pane });
  await world.open('other');
  await world.cs('t', 'close', '-t', tab.session_id);
  await until(async () => !(await isRunning(first)) && !(await isRunning(second)));
  expect(
    readdirSync(join((await world.daemon()).state_dir, 'tabs')).filter((name) => name.includes(tab.session_id)),
  ).toEqual([]);
});

test('adopting disturbs nothing, and closing only lets go', async () => {
  const world = newWorld();
  const start = (...args) =>
    world.tmux(...args, '-d', '-P', '-F', '#{pane_id}', '-c', world.work, world.standinCommand('A'));
  const pane = await start('new-session');
  const piped = await start('new-window');
  await world.tmux('new-window', '-d', 'cat');
  await world.tmux('pipe-pane', '-t', piped, `cat >${world.root}/users-own`);
  for (const each of [pane, piped]) await world.untilScreen(each, 'Type a message');

  expect(await world.cs('t', 'adopt', '--all')).toBe('standin\nstandin-2');
  const inside = { env: { TMUX: `${world.socket},1,0`, TMUX_PANE: pane } };
  expect((await world.run(['t', 'adopt', '-t', 'A'], inside)).stdout).toBe('A');
  expect(await world.cs('ask', 'A', 'logged')).toBe('Reply 1.');
  expect((await world.run(['ask', 'standin-2', 'polled'], inside)).stdout).toBe('Reply 1.');
  expect(world.prompts('A')).toEqual(['[from tester] logged ', '[from A] polled ']);
  expectRefusal(await world.run(['t', 'r', '-t', 'A']), 1, /adopted/);
  expectRefusal(await world.run(['t', 'adopt', '%99']), 1, /no pane "%99"/);

  await world.cs('t', 'close', '-g', 'default');
  expect(await world.tmux('list-panes', '-a', '-F', '#{pane_dead}#{pane_pipe}#{@cs-id}')).toBe('00\n01\n00');
  expect(readFileSync(join(world.root, 'users-own'), 'utf8')).toContain('polled');
  await world.cs('t', 'adopt', pane, '-t', 'again');
  await world.cs('t', 'close', '-t', 'again', '--kill');
  expect(await world.tmux('list-panes', '-a', '-F', '#{pane_id}')).not.toContain(pane);
});

test('names are per workspace, and a git worktree counts as its main checkout', async () => {
  const world = newWorld();
  const git = (...args) =>
    execa('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], { cwd: world.work });
  const [linked, elsewhere] = [join(world.root, 'linked'), dirname(world.file('elsewhere/file', ''))];
  await git('init');
  await git('commit', '--allow-empty', '-m', 'first');
  await git('worktree', 'add', linked);
  const reader = await rawReader(world, 'r');
  const write = (options, ...flags) => world.run(['t', 'w', '-t', 'r', 'x', ...flags], options);
  expect((await write({ cwd: linked })).exitCode).toBe(0);
  expectRefusal(await write({ cwd: elsewhere }), 1, `no live terminal session matched.*workspace ${world.work}`);
  expectRefusal(await write({}, '-g', 'other'), 1, /no live terminal session matched.*group "default"/);

  await world.cs('-C', elsewhere, 't', 'n', '-t', 'r');
  const torn = { cwd: elsewhere, env: { CHAN_WORKSPACE_PATH: world.work } };
  expectRefusal(await write(torn), 1, `could mean r in ${world.work} .* or r in ${elsewhere}`);
  expect((await write(torn, '-C', world.work)).exitCode).toBe(0);
  expect(`${await reader.received(2)}`).toBe('xx');
  expect((await world.json('t', 'l')).groups.default).toHaveLength(1);
  expect((await world.json('t', 'l', '--all')).groups.default).toHaveLength(2);
});

test('presets and allow_dirs, from a config saved with a BOM and CRLF', async () => {
  const world = newWorld();
  const [node, ...args] = world.standinCommand('A').split(' ');
  const src = dirname(world.file('work/src/file', ''));
  mkdirSync(`${src}-evil`);
  symlinkSync(`${src}-evil`, join(src, 'link'));
  const lines = [
    `allow_dirs = ["${src}"]`,
    '[presets.helper]',
    `harness = "${node}"`,
    `args = ${JSON.stringify(args)}`,
    'working_dir = "src"',
    'prompt = "Héllo."',
  ];
  world.config(`\ufeff${lines.join('\r\n')}\r\n`);
  for (const path of ['.', 'src/..', 'src-evil', 'src/link'])
    expectRefusal(await world.run(['t', 'n', path]), 1, /outside allow_dirs/);
  expectRefusal(await world.run(['t', 'n', '--preset', 'nosuch']), 1, /no preset "nosuch"; use one of helper/);

  expect(await world.json('t', 'n', '--preset', 'helper', '--prompt', 'More.')).toMatchObject({
    name: 'helper',
    cwd: src,
  });
  await world.cs('t', 'wait', '-t', 'helper');
  expect(world.prompts('A')).toEqual(['Héllo.\n\nMore.']);
});

test('scrollback joins wrapped lines, and says when there is only a screen', async () => {
  const world = newWorld();
  const long = 'w'.repeat(300);
  await world.open(
    'w',
    '--command',
    `seq 200; printf '\\033[31m${long}\\033[0m\\n'; read _; printf '\\033[?1049hfull'; cat`,
  );
  const text = await until(async () => (await world.cs('t', 'scrollback', '-t', 'w')).match(/^1\n.*w$/s)?.[0]);
  expect(text.split('\n')).toEqual([...Array.from({ length: 200 }, (_, index) => `${index + 1}`), long]);
  expect(await world.cs('t', 'scrollback', '-t', 'w', '--lines', '2', '--ansi')).toContain(`200\n\x1b[31m${long}`);
  await world.cs('t', 'keys', '-t', 'w', 'Enter');
  await until(async () => (await world.run(['t', 'scrollback', '-t', 'w'])).stderr.match(/alternate screen.*cs ask/));
});

test('attach goes to the tab from outside tmux, and from inside', async () => {
  const [world, terminal] = [newWorld(), newWorld()];
  await world.open('one');
  await world.open('two', '--command', 'echo this is two; cat');
  const outer = await terminal.open(
    'user',
    '--env',
    `HOME=${world.home}`,
    '--command',
    `CS_TMUX_SOCKET=${world.socket} cs -C ${world.work} attach one`,
  );
  await until(async () => (await world.tmux('list-clients', '-F', '#W')) === 'one');
  await world.cs('t', 'w', '-t', 'one', '--submit', 'shell', 'cs attach two');
  await terminal.untilScreen(outer.pane, 'this is two');
});
