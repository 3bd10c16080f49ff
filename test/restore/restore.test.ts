import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';

const names = ({ tabs }) => tabs.map(({ name }) => name);

async function recordsIn(world) {
  const { state_dir } = await world.daemon();
  return ({ session_id }) => JSON.parse(readFileSync(join(state_dir, 'tabs', `${session_id}.json`), 'utf8'));
}

async function stopDaemon(world) {
  await world.cs('daemon', 'stop');
  await until(async () => !(await world.daemon()).pid, 'the daemon to leave');
}

/** A stand-in with messages waiting behind a person's half-typed text. */
async function heldAgent(world, name, ...texts) {
  const tab = await world.standin(name);
  await world.tmux('send-keys', '-t', tab.pane, '-l', 'half');
  await world.untilScreen(tab.pane, 'half');
  for (const text of texts) await world.cs('t', 'w', '-t', name, '--submit', 'auto', text);
  return world.untilTab(name, { hold: 'draft' });
}

const signalPane = async (world, pane, signal) =>
  process.kill(Number(await world.tmux('display-message', '-p', '-t', pane, '#{pane_pid}')), signal);

test('reopens each tab with its id, group, directory, environment and queue, once', async () => {
  const world = newWorld({ env: { SSH_AUTH_SOCK: '/old', KEPT: 'from then' } });
  const deeper = join(world.work, "it's #(deeper) $x");
  mkdirSync(deeper);
  const agent = await heldAgent(world, '@@Worker', 'one', 'two');
  const shell = await world.open('build box', '-g', 'ops');
  await world.cs('t', 'w', '-t', 'build box', '--submit', 'shell', 'cd it*');
  const recordOf = await recordsIn(world);
  await until(() => recordOf(shell).lastCwd);
  await world.killServer();

  const waiting = await world.json('restore', '--list');
  expect(waiting.tabs).toMatchObject([{ name: '@@Worker', queue_depth: 2 }, { name: 'build box' }]);
  const restored = await world.run(['restore'], { env: { SSH_AUTH_SOCK: '/new', KEPT: 'from now' } });
  expect(restored).toMatchObject({ exitCode: 0, stdout: '@@Worker\nbuild box' });
  expect(restored.stderr).toBe(
    'cs: "@@Worker" has begun a new conversation: the profile of standin has no resume_args',
  );

  await world.cs('t', 'wait', '-t', '@@Worker');
  expect(world.prompts('@@Worker')).toEqual(['one', 'two']);
  expect((await world.tab('@@Worker')).session_id).toBe(agent.session_id);
  const { pane } = await world.untilTab('build box', { session_id: shell.session_id, group: 'ops', cwd: deeper });
  await world.cs('t', 'w', '-t', 'build box', '--submit', 'shell', 'echo "<$SSH_AUTH_SOCK $KEPT>"');
  await world.untilScreen(pane, '</new from then>');

  expect(await world.run(['restore'])).toMatchObject({ exitCode: 0, stdout: '', stderr: 'cs: nothing to restore' });
  await world.cs('t', 'restart', '-t', 'build box');
  await world.untilTab('build box', { cwd: world.work, state: 'idle' });
});

test('a restarted tab has left its old directory at once, before anyone looks at it again', async () => {
  const world = newWorld();
  const [own, elsewhere] = ["it's #(own) #{pane_id} $x", 'elsewhere'].map((name) => join(world.work, name));
  for (const dir of [own, elsewhere]) mkdirSync(dir);
  world.work = own;
  await world.open('sh');
  await world.cs('t', 'w', '-t', 'sh', '--submit', 'shell', 'cd ../elsewhere');
  await world.untilTab('sh', { cwd: elsewhere });
  expect(await world.json('t', 'restart', '-t', 'sh')).toMatchObject({ tabs: [{ cwd: own, state: 'starting' }] });
  await world.untilTab('sh', { cwd: own, state: 'idle' });
});

describe.each(['running', 'down', 'killed midway'])('a shutdown with the daemon %s', (daemon) => {
  test('that ends programs and panes just before the server loses no tab, queue or draft', async () => {
    const world = newWorld();
    const tabs = [await heldAgent(world, 'signalled', 'a'), await heldAgent(world, 'killed', 'b')];
    await world.open('last');
    await world.cs('prompt', 'killed', '--attach', world.file('notes.txt', 'notes'));
    const draft = () => readFileSync(join(world.work, 'Drafts/killed/draft.md'), 'utf8');
    const unsent = draft();
    expect(unsent).toContain('notes');
    const recordOf = await recordsIn(world);
    if (daemon === 'down') await stopDaemon(world);
    await signalPane(world, tabs[0].pane, 'SIGTERM');
    await world.tmux('kill-pane', '-t', tabs[1].pane);
    if (daemon !== 'down') await until(() => recordOf(tabs[0]).exit && recordOf(tabs[1]).gone);
    if (daemon === 'killed midway') await world.killDaemon();
    await world.killServer();
    await stopDaemon(world);
    // A reboot empties the folder of sockets.
    rmSync(`${world.socket}.cs`, { recursive: true });

    expect(names(await world.json('restore'))).toEqual(['signalled', 'killed', 'last']);
    await world.cs('t', 'wait', '-g', 'default');
    expect([world.prompts('signalled'), world.prompts('killed')]).toEqual([['a'], ['b']]);
    expect(draft()).toBe(unsent);
  });
});

test('what was ended on purpose stays ended', async () => {
  const world = newWorld();
  const runs = world.file('runs', '');
  await world.open('kept');
  await world.open('closed');
  const killed = await world.open('killed');
  const failed = await world.open('failed', '--command', `echo failed >> ${runs}; exit 3`);
  const quit = await world.open('quit');
  const recordOf = await recordsIn(world);
  await world.cs('t', 'w', '-t', 'quit', '--submit', 'shell', world.standinCommand('quit'));
  await until(() => recordOf(quit).conversation);
  await world.cs('t', 'w', '-t', 'quit', '--submit', 'auto', '/exit');
  await world.cs('t', 'close', '-t', 'closed');
  await world.tmux('kill-pane', '-t', killed.pane);

  const hint = async () => (await world.run(['explain', 'killed'])).stderr;
  await until(async () => (await hint()).includes('no tab "killed"'), 'the server to outlive the pane');
  await until(() => recordOf(failed).exit.settled && recordOf(quit).conversation.left);
  await world.open('deployed', '--command', `echo deployed >> ${runs}`);
  await world.cs('t', 'wait', '-t', 'deployed', '--exit');
  await world.killServer();

  const restored = await world.json('restore');
  expect(names(restored)).toEqual(['kept', 'failed', 'quit', 'deployed']);
  expect(restored.notes).toEqual(['failed', 'deployed'].map((name) => `"${name}" had exited, and was not run again`));
  await world.untilTab('failed', { state: 'exited', exit_code: 3 });
  await world.untilTab('deployed', { state: 'exited', exit_code: 0 });
  await world.untilTab('quit', { state: 'idle', agent: null });
  expect(readFileSync(runs, 'utf8')).toBe('failed\ndeployed\n');
});

test('the last pane of a server that goes on without sessions is closed, not lost', async () => {
  const world = newWorld();
  const { pane } = await world.open('only');
  await world.tmux('set', '-s', 'exit-empty', 'off', ';', 'kill-pane', '-t', pane);
  expect(names(await world.json('restore', '--list'))).toEqual([]);
  await world.killServer();
  expect(names(await world.json('restore', '--list'))).toEqual(['only']);
});

test('a tab that cannot be reopened is named and kept, and the others come back', async () => {
  const world = newWorld();
  const [moved, elsewhere] = [join(world.work, 'moved'), join(world.root, 'elsewhere')];
  for (const dir of [moved, elsewhere]) mkdirSync(dir);
  await world.open('homeless', moved);
  await world.open('twin');
  await world.open('unwanted', '-g', 'old');
  await world.open('far', '-C', elsewhere);
  await world.killServer();
  rmSync(moved, { recursive: true });
  await world.open('twin');

  expectRefusal(await world.run(['restore', '-t', 'nobody']), 1, /no lost tab "nobody"/);
  expect(await world.cs('restore', '--forget', '-g', 'old')).toBe('unwanted');
  const first = await world.run(['restore']);
  expect(first).toMatchObject({ exitCode: 1, stdout: 'twin-2' });
  expect(first.stderr).toContain(`"homeless" was not reopened: ${moved} is not a directory`);
  expect(first.stderr).toContain('"twin" is now "twin-2"');
  mkdirSync(moved);
  expect(await world.cs('restore')).toBe('homeless');
  expect((await world.run(['restore'])).stderr).toContain(`tabs were lost in ${elsewhere}`);
  expect(await world.cs('restore', '--all')).toBe('far');
});

test.each(['bash', 'zsh', 'fish', 'sh'])('an agent started by hand comes back above its %s', async (shell) => {
  const world = newWorld();
  world.file('home/.zshrc', '');
  // Without this folder fish starts a job that fills it, and outlives the test.
  world.file('home/.local/share/fish/generated_completions/none', '');
  const tab = await world.open('A', '--command', shell);
  await world.cs('t', 'w', '-t', 'A', '--submit', 'shell', world.standinCommand('A'));
  const recordOf = await recordsIn(world);
  await until(() => recordOf(tab).conversation);
  await world.killServer();

  expect((await world.json('restore')).notes).toEqual([expect.stringContaining('standin has no resume_args')]);
  await world.cs('poke', 'A', '--from', 'me', '--wait', 'back');
  await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', '/exit');
  const { pane } = await world.untilTab('A', { agent: null, state: 'idle' });
  await world.cs('t', 'w', '-t', 'A', 'expr 6 "*" 70\n');
  await world.untilScreen(pane, '420');
  expect(world.prompts('A')).toEqual(['[from me] back ']);
});

test('an adopted pane comes back as a tab of its own, with its agent', async () => {
  const world = newWorld();
  const pane = await world.tmux('new-session', '-dP', '-F', '#{pane_id}', '-c', world.work, world.standinCommand('A'));
  await world.cs('t', 'adopt', pane, '-t', 'A');
  const tab = await world.tab('A');
  const recordOf = await recordsIn(world);
  await until(() => recordOf(tab).conversation);
  await world.killServer();
  await world.cs('restore');
  await world.untilTab('A', { agent: 'standin', state: 'idle' });
  await world.cs('t', 'restart', '-t', 'A');
});

test("a user's profile is resumed by the id that cs began it with, or refused with the reason", async () => {
  const world = newWorld();
  world.config('[agents.mybot]\nbegin_args = ["--new", "{conversation}"]\nresume_args = ["--again={conversation}"]\n');
  const bot = world.file('mybot', '#!/bin/sh\necho "args: $*."\ncat\n', 0o755);
  const { pane } = await world.open('A', '--command', `${bot} 'a  b'`);
  const [, id] = (await world.untilScreen(pane, /args: .*\./)).match(/args: --new ([\da-f-]{36}) a {2}b\./);
  await world.cs('t', 'restart', '-t', 'A', '--resume');
  await world.untilScreen(pane, `args: --again=${id} a  b.`);

  const wrapped = await world.open('B', '--command', `cd . && ${bot}`);
  await world.untilTab('B', { agent: 'mybot' });
  expectRefusal(await world.run(['t', 'r', '-t', 'B', '--resume']), 1, /does not start with mybot.*without --resume/);
  expect((await world.tab('B')).pane).toBe(wrapped.pane);
});
