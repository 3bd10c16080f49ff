import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';

async function shellWorld(...flags) {
  const world = newWorld();
  const { pane } = await world.open('sh', ...flags);
  const exec = (command, ...more) =>
    world.run(['t', 'exec', '-t', 'sh', ...more, '--', command], { stripFinalNewline: false });
  const read = (name) => readFileSync(join(world.work, name), 'utf8');
  return { world, pane, exec, read };
}

const UNTIL_GO = 'until [ -e go ]; do sleep 0.05; done';

test("streams a command's output while it runs, and exits with its code", async () => {
  const { world, exec } = await shellWorld();
  const running = exec(`echo first; ${UNTIL_GO}; printf last; (exit 9)`);
  running.stdout.once('data', () => world.file('work/go', ''));
  expect(await running).toMatchObject({ exitCode: 9, stdout: 'first\nlast', stderr: '' });
  expect(JSON.parse((await exec('echo hi', '--json')).stdout)).toMatchObject({
    status: 'completed',
    exitCode: 0,
    output: 'hi\n',
  });
  expect((await world.run(['t', 'exec', '-t', 'sh', '-'], { input: 'echo a\necho b\n' })).stdout).toBe('a\nb');
});

test('streams all of 50 MB, across rotations of the log', async () => {
  const { exec, world } = await shellWorld();
  // A reader may fall 16 MiB behind, so each 10 MB is printed once the stream has passed the middle of the last.
  const running = exec(
    "for n in 0 1 2 3 4; do until [ $n = 0 ] || [ -e read$n ]; do sleep 0.02; done; seq -f '%0999.0f' $((n * 10000 + 1)) $((n * 10000 + 10000)); done",
  );
  let bytes = 0;
  running.stdout.on('data', (chunk) => {
    const [before, after] = [bytes, bytes + chunk.length].map((count) => Math.round(count / 1e7));
    bytes += chunk.length;
    if (after > before) world.file(`work/read${after}`, '');
  });
  const { exitCode, stdout, stderr } = await running;
  expect({ exitCode, stderr, length: stdout.length }).toEqual({ exitCode: 0, stderr: '', length: 50_000_000 });
  expect(stdout.split('\n').findIndex((line, index) => Number(line) !== index + 1)).toBe(50_000);
});

test("runs once and loses no output through the daemon's death, even if it ends meanwhile", async () => {
  const { world, pane, exec, read } = await shellWorld();
  const running = exec(`echo ran >>count; echo before; ${UNTIL_GO}; kill -9 $(cat go); echo after; (exit 5)`);
  await world.untilScreen(pane, /^before/m);
  await world.killDaemon();
  await world.tmux('run-shell', `cd ${world.work}; echo ${(await world.daemon()).pid} >pid; mv pid go`);
  expect(await running).toMatchObject({ exitCode: 5, stdout: 'before\nafter\n' });
  expect(read('count')).toBe('ran\n');
});

test('a timeout leaves the command running, unless it is to be killed; Ctrl-C is passed on', async () => {
  const { world, pane, exec } = await shellWorld();
  expect(await exec(UNTIL_GO, '--timeout', '50ms')).toMatchObject({
    exitCode: 124,
    stderr: expect.stringMatching(/still running/),
  });
  expectRefusal(await world.run(['t', 'exec', '-t', 'sh', 'true']), 125, /busy with another exec/);
  world.file('work/go', '');
  await until(async () => (await exec('true')).exitCode === 0);

  const killed = await exec(`sh -c 'trap "" INT; sleep 600'`, '--timeout', '500ms', '--kill-on-timeout');
  expect(killed).toMatchObject({ exitCode: 124, stderr: expect.stringMatching(/was stopped/) });

  const running = exec("sh -c 'echo begun; sleep 600'");
  running.stdout.once('data', () => running.kill('SIGINT'));
  expect((await running).exitCode).toBe(130);
  expect((await exec('echo free')).stdout).toBe('free\n');
  expect(await world.screen(pane)).not.toContain('__cs');
});

test('what cannot be run exits 125 with the cause', async () => {
  const { world, pane } = await shellWorld();
  const refused = async (name, cause) => expectRefusal(await world.run(['t', 'exec', '-t', name, 'true']), 125, cause);
  await refused('nope', /no live terminal session matched/);
  await world.standin('agent');
  await refused('agent', /runs the agent/);
  expect(world.prompts('agent')).toEqual([]);

  await world.untilTab('sh', { state: 'idle' });
  await world.tmux('copy-mode', '-t', pane);
  await refused('sh', /scrolling/);

  const piped = await world.tmux('new-window', '-d', '-P', '-F', '#{pane_id}', 'exec bash');
  await world.tmux('pipe-pane', '-t', piped, 'cat >/dev/null');
  await world.cs('t', 'adopt', piped, '-t', 'piped', '-C', world.work);
  await refused('piped', /pipe-pane of its own/);
});

test('a restart, a close or a killed shell ends the exec, and a new shell takes the next', async () => {
  const { world, pane, exec } = await shellWorld();
  for (const [action, cause] of [
    ['restart', /restarted/],
    ['close', /closed|shell ended/],
  ]) {
    const running = exec(`echo ${action}; sleep 600`);
    await world.untilScreen(pane, new RegExp(`^${action}$`, 'm'));
    await world.cs('t', action, '-t', 'sh');
    expect(await running).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(cause) });
  }
  await world.open('sh');
  expect(await exec('echo old; exec bash')).toMatchObject({ exitCode: 0, stdout: 'old\n' });
  expect((await exec('echo new')).stdout).toBe('new\n');
  expect((await exec('echo again')).stdout).toBe('again\n');
  expect((await exec('kill -9 $$')).exitCode).toBe(137);
});

test('Ctrl-C ends an exec that replaced its shell with one just like it', async () => {
  const { world, pane, exec } = await shellWorld('--command', 'dash');
  const running = exec('exec dash');
  await world.untilScreen(pane, /exec dash\n[$#]$/);
  await world.cs('t', 'keys', '-t', 'sh', 'C-c');
  expect((await running).exitCode).toBe(130);
  expect((await exec('echo free')).stdout).toBe('free\n');
});

test("waits out a slow rc file, and keeps the user's aliases, options, traps, prompt and history", async () => {
  const world = newWorld();
  const rc = [
    'sleep 1; set -u -o noclobber -o vi; alias hi="echo aliased"; trap "echo mine" EXIT',
    'PROMPT_COMMAND="last=\\$?"; PS1="[\\$last] mine: "',
  ];
  world.file(join(world.home, '.bashrc'), rc.join('\n'));
  const { pane } = await world.open('sh');
  const exec = (command) => world.cs('t', 'exec', '-t', 'sh', command);
  expect(await exec('hi')).toBe('aliased');
  await world.cs('t', 'w', '-t', 'sh', '--submit', 'shell', '--wait', 'echo typed');
  await world.cs('t', 'wait', '-t', 'sh');
  expect((await world.run(['t', 'exec', '-t', 'sh', '(exit 3)'])).exitCode).toBe(3);
  await world.untilScreen(pane, /\[3\] mine:$/);
  expect(await exec('history | cut -c8-; trap -p EXIT')).toBe("echo typed\ntrap -- 'echo mine' EXIT");
});

test.each([
  ['zsh', 'cat ~/history'],
  ['fish', 'history save; sed -n "s/^- cmd: //p" ~/.local/share/fish/fish_history'],
])("leaves nothing in %s's history", async (shell, listing) => {
  const world = newWorld();
  world.file(join(world.home, '.zshrc'), 'HISTFILE=~/history SAVEHIST=50; setopt inc_append_history');
  await world.open('sh', '--command', shell);
  await world.cs('t', 'exec', '-t', 'sh', 'true');
  await world.cs('t', 'w', '-t', 'sh', '--submit', 'shell', '--wait', 'echo typed');
  await world.cs('t', 'wait', '-t', 'sh');
  expect(await world.cs('t', 'exec', '-t', 'sh', listing)).toBe('echo typed');
});
