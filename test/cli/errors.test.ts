import { existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { CS, expectRefusal, newWorld, World } from '../support/index.js';

let shared;
beforeAll(async () => {
  shared = new World();
  await shared.open('only', '--command', 'cat');
});
afterAll(() => shared.destroy());

test.for([
  [['t', 'n', '--tab-nam', 'x'], 2, /unknown option '--tab-nam'.*--tab-name.*--help/],
  [['nosuch'], 2, /unknown command 'nosuch'/],
  [['t', 'w', 'text'], 2, /pass --tab-name or --tab-group/],
  [['t', 'close'], 2, /pass --tab-name or --tab-group/],
  [['t', 'w', '-t', 'only'], 2, /pass the text/],
  [['t', 'w', '-t', 'only', '--submit', 'clod', 'x'], 2, /"clod" is no agent; use one of claude/],
  [['t', 'scrollback', '-g', 'default', '-t', 'only'], 2, /unknown option '-g'/],
  [['t', 'keys', '-t', 'only', 'hello'], 2, /"hello" is not a key/],
  [['poke', 'only'], 2, /a text are needed/],
  [['poke', 'only', '-v is broken'], 2, /goes after --/],
  [['poke', 'only', '--dedupe-key', '', 'x'], 2, /key cannot be empty/],
  [['poke', 'only', '--ttl', 'soon', 'x'], 2, /Use a duration/],
  [['poke', 'only', '-'], 2, /over the limit of 1 MiB/, 'x'.repeat(2 ** 21)],
  [['poke', 'only', '-'], 2, /not UTF-8/, Buffer.from([0xff, 0xfe, 0x41])],
  [['t', 'n', '-t', 'a\tb'], 2, /name: must be 1 to 120 characters/],
  [['t', 'n', '-t', 'x'.repeat(121)], 2, /name: must be 1 to 120 characters/],
  [['t', 'n', '--env', 'NOVALUE'], 2, /NAME=VALUE/],
  [['t', 'n', '--env', 'a b=c'], 2, /not a variable name/],
  [['t', 'n', '--command', 'cat', '--preset', 'p'], 2, /only one/],
  [['t', 'n', 'no/such'], 1, /no\/such is not a directory; create it/],
  [['-C', 'nowhere', 't', 'n'], 1, /nowhere is not a directory/],
  [['t', 'n', '-t', 'only'], 1, /already in this workspace/],
  [['t', 'adopt'], 2, /name one, such as %3/],
  [['d'], 2, /"d" could mean .*doctor or daemon/],
])('cs %j is refused, and leaves nothing behind', async ([args, code, cause, input]) => {
  expectRefusal(await shared.run(args, { input }), code, cause);
  const { state_dir } = await shared.daemon();
  const { messages } = await shared.json('queue', 'list', '--done', '--all');
  expect([readdirSync(join(state_dir, 'tabs')).length, messages]).toEqual([2, []]);
  expect(await shared.tmux('list-panes', '-a', '-F', '#W')).toBe('only');
});

test('prefixes work at every level', async () => {
  await shared.untilTab('only', { state: 'idle' });
  expect(await shared.cs('term', 'li')).toBe(await shared.cs('terminal', 'list'));
  expect(await shared.cs('-C', shared.work, 't', 'l')).toMatch(/^default\n {2}only +- +idle +0 +-$/m);
  expect(await shared.cs('dae', 'stat')).toContain('pid');
});

test.for([['events'], ['t', 'log', '-t', 'only', '--follow']])('%j ends at its --timeout', async (args) => {
  expect((await shared.run([...args, '--timeout', '300ms'])).exitCode).toBe(124);
});

test("the daemon and tmux keep none of their starter's descriptors", async () => {
  const world = newWorld();
  // cat ends only when nothing holds the pipe.
  const script = '"$0" "$1" t new -t sh 200>&1 | cat';
  const options = { env: world.env, extendEnv: false, cwd: world.work, timeout: 60_000 };
  expect((await execa('bash', ['-c', script, process.execPath, CS], options)).stdout).toBe('sh');
});

test('a listing says when there are tabs to restore', async () => {
  const world = newWorld();
  await world.open('sh');
  await world.killServer();
  expect(await world.run(['t', 'list'])).toMatchObject({
    stdout: '',
    stderr: expect.stringContaining('1; `cs restore`'),
  });
});

test('a closed pipe ends it quietly', async () => {
  const { stderr } = await execa('sh', ['-c', '"$0" "$1" --help | true', process.execPath, CS], { env: shared.env });
  expect(stderr).toBe('');
});

test('a closed pipe turns no failure into success, and ends what would stream for ever', async () => {
  const world = newWorld();
  await Promise.all([world.open('sh'), world.standin('A')]);
  await world.cs('t', 'exec', 'sh', 'echo logged');
  async function exitCodeUnread(...args) {
    const running = world.run(args);
    running.stdout.destroy();
    return (await running).exitCode;
  }
  expect(await exitCodeUnread('t', 'list')).toBe(0);
  expect(await exitCodeUnread('events')).toBe(0);
  expect(await exitCodeUnread('t', 'log', 'sh', '--follow')).toBe(0);
  expect(await exitCodeUnread('ask', 'A', 'fine')).toBe(0);
  expect(await exitCodeUnread('ask', 'A', '--json', '[[fail 400]]')).toBe(1);
  expect(await exitCodeUnread('t', 'exec', 'sh', '--json', 'echo first; (exit 3)')).toBe(3);
  expect(await exitCodeUnread('t', 'exec', 'sh', '--timeout', '5s', '--kill-on-timeout', 'echo first; cat')).toBe(124);
  expect(await exitCodeUnread('t', 'exec', 'sh', 'echo first; cat')).toBe(141);
});

test.each([
  ['allow_dirs = ["/a"\n[presets', /config\.toml:2:\d+: invalid TOML.*correct that line/],
  ['mcp_env =\u00a0false', /config\.toml:1:\d+: .*non-breaking/],
  ['notify_command = “true”', /curly quote/],
  ['mcp_env = true\rlog_keep_mib = 1', /carriage return/],
  ['[presets.x]', /presets\.x\.harness: is missing/],
  ['allow_dir = ["/a"]', /config\.toml: allow_dir: unknown key/],
  ['[presets.x]\nharness = 3', /presets\.x\.harness: expected string/],
  ['[agents.claude]\nscreen.dialog = "("', /agents\.claude\.screen\.dialog: is not a valid regular expression/],
  [Buffer.from('\ufeffmcp_env = false', 'utf16le'), /not UTF-8 text; save it as UTF-8/],
])('a broken config is named, and mending it needs no restart (%#)', async (toml, cause) => {
  const world = newWorld();
  world.config(toml);
  expectRefusal(await world.run(['t', 'n']), 1, cause);
  expect(existsSync(world.socket)).toBe(false);
  world.config('');
  expect(await world.cs('t', 'n')).toBe('shell');
});

test('no tmux, or an old one', async () => {
  const world = newWorld();
  const env = { PATH: dirname(world.file('bin/other', '')) };
  expectRefusal(await world.run(['t', 'n'], { env }), 1, /tmux is not on the PATH; install tmux 3\.2a/);
  world.file('bin/tmux', '#!/bin/sh\necho tmux 3.1c\n', 0o755);
  expectRefusal(await world.run(['t', 'n'], { env }), 1, /tmux 3\.1c is too old; install tmux 3\.2a/);
  const doctor = await world.run(['doctor'], { env });
  expect([doctor.exitCode, doctor.stdout]).toEqual([1, expect.stringMatching(/^fail +tmux +tmux 3\.1c is too old/m)]);
});

test("doctor names each agent's version beside the tested one", async () => {
  const world = newWorld();
  const tmux = (await execa('sh', ['-c', 'command -v tmux'])).stdout;
  world.file('bin/tmux', `#!/bin/sh\nexec ${tmux} "$@"\n`, 0o755);
  const env = { PATH: dirname(world.file('bin/codex', '#!/bin/sh\necho codex-cli 9.9.9\n', 0o755)) };
  const { exitCode, stdout } = await world.run(['doctor'], { env });
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(/^warn +codex +9\.9\.9 \(tested with 0\.177\.3\)/m);
  expect(stdout).toMatch(/^ok +claude +not installed/m);
});

test('daemon status starts none, and stop leaves the tabs', async () => {
  const world = newWorld();
  expect(await world.run(['daemon', 'status'])).toMatchObject({ exitCode: 1, stdout: 'not running' });
  await world.open('kept');
  expect(await world.cs('daemon', 'stop')).toBe('stopped');
  expect(await world.daemon()).toEqual({ running: false, pid: null });
  expect(await world.tab('kept')).toBeDefined();
});

test('the demo lands and merges a run, passes messages, and leaves nothing behind', async () => {
  const world = newWorld();
  const temporary = mkdtempSync('/tmp/cs-');
  onTestFinished(() => rmSync(temporary, { recursive: true, force: true }));
  const { stdout, exitCode } = await world.run(['demo'], { env: { TMPDIR: temporary, XDG_DATA_HOME: temporary } });
  expect(stdout).toMatch(/\$ cs report\nRun todo: 1 needs you, 1 waiting, 2 landed[\s\S]*Which licence/);
  expect(stdout).toMatch(/Run todo: 4 landed[\s\S]*merged todo[\s\S]*\n\w+ Add a farewell, with its quotes mended\n/);
  expect(stdout).toMatch(/@@Tester +@@Coder +answered[^\n]*\n\w+ +@@Coder +@@Tester +answered/);
  expect([exitCode, readdirSync(temporary).filter((name) => name.startsWith('cs-'))]).toEqual([0, []]);
});
