import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ARMED } from '../people/support.js';
import { openDash } from '../support/dashboard.mjs';
import { expectRefusal, until } from '../support/index.js';
import { Cable } from '../support/sshd.mjs';
import { onTerminal, twoMachines } from './support.js';

const machines = twoMachines(async (machines) => {
  const { here, sshd } = machines;
  machines.cable = await Cable.to(sshd);
  await sshd.addTo(here, 'mac', { port: machines.cable.port });
  await here.open('build box', '--node', 'mac', '--env', 'GIVEN=travelled');
  return () => machines.cable.close();
});

const exec = (command) => machines.here.run(['t', 'exec', '--node', 'mac', '-t', 'build box', command]);
const survey = (body) =>
  machines.there.run(['t', 'survey', '-C', machines.there.home, '-t', 'build box', '--park', ...CHOICES, body]);
const CHOICES = ['--option', 'Yes', '--option', 'No'];

test("a tab opens in the node's home, with --env and without the caller's environment", async () => {
  const { here, there } = machines;
  expect(await exec('echo "$PWD $GIVEN [$ONLY_HERE]"; (exit 7)')).toMatchObject({
    stdout: `${there.home} travelled []`,
    exitCode: 7,
  });
  expect((await here.json('t', 'list')).groups).toEqual({});
  expect((await here.json('t', 'list', '--node', 'mac')).groups.default).toMatchObject([
    { name: 'build box', node: 'mac', workspace: there.home },
  ]);
  expectRefusal(await here.run(['t', 'close', '-t', 'build box']), 1, /no live terminal session matched/);
  expectRefusal(await here.run(['t', 'list', '--node', 'mca']), 1, /no node "mca"; use one of mac/);
});

test('one ssh carries every command', async () => {
  const { tries } = machines.cable;
  const outputs = await Promise.all([1, 2, 3].map(() => machines.here.cs('t', 'list', '--node', 'mac')));
  expect(outputs).toEqual(Array(3).fill(expect.stringContaining('build box')));
  expect(machines.cable.tries).toBe(tries);
});

test('poke, ask and queue reach any workspace of the node, and name the sender', async () => {
  const { here, there } = machines;
  await there.standin('agent');
  const id = await here.cs('poke', '--node', 'mac', 'agent', '--wait', 'first');
  const reply = await here.cs('ask', '--node', 'mac', 'agent', '--from', 'me', 'second');
  expect(there.prompts('agent').map((text) => text.trim())).toEqual(['[from tester] first', '[from me] second']);
  expect(await here.json('queue', 'show', id, '--node', 'mac')).toMatchObject({ from: 'tester', text: 'first' });
  expect((await there.json('queue', 'list', '--done', '-t', 'agent')).messages[1]).toMatchObject({ reply });
});

test('a name in two workspaces of a node lists both, and -C chooses', async () => {
  const { here, there } = machines;
  await there.open('twin');
  await here.open('twin', '--node', 'mac');
  const both = new RegExp(`could mean twin in ${there.work} .* or twin in ${there.home} .*on node "mac"`);
  expectRefusal(await here.run(['t', 'close', '--node', 'mac', '-t', 'twin']), 1, both);
  await here.cs('t', 'close', '--node', 'mac', '-C', there.work, '-t', 'twin');
  expect(await there.tab('twin')).toMatchObject({ workspace: there.home });
  await here.cs('t', 'close', '--node', 'mac', '-t', 'twin');
});

test('a preset of this machine opens on the node that it names', async () => {
  const { here, there } = machines;
  mkdirSync(join(there.home, 'src'));
  const preset = `harness = "sh"\nargs = ["-c", 'echo "$WORD in $PWD"; cat']\nenv = { WORD = "it's" }`;
  appendFileSync(
    join(here.home, '.config/cs-tmux/config.toml'),
    `[presets.p]\n${preset}\nworking_dir = "~/src"\nnode = "mac"\n`,
  );
  const tab = await here.open('preset', '--preset', 'p');
  expect(tab.node).toBe('mac');
  await there.untilScreen(tab.pane, `it's in ${there.home}/src`);
  await here.cs('t', 'close', '--node', 'mac', '-t', 'preset');
});

test('a stream arrives byte for byte', async () => {
  const { here, there } = machines;
  const file = there.file('streamed', '');
  const tab = await there.open('reader', '--command', `stty raw -echo; echo ready; exec cat >'${file}'`);
  await there.untilScreen(tab.pane, 'ready');
  const input = Buffer.from(Array.from({ length: 100_000 }, (_, at) => at % 251));
  expect((await here.run(['t', 'w', '--node', 'mac', '-t', 'reader', '--stdin'], { input })).exitCode).toBe(0);
  await until(() => readFileSync(file).length >= input.length);
  expect(readFileSync(file).equals(input)).toBe(true);
  await there.cs('t', 'close', '-t', 'reader');
});

test("cs inbox lists a node's survey and answers it by id", async () => {
  const { here } = machines;
  const asked = survey('Ship it?');
  const [open] = await until(async () => {
    const surveys = await here.json('inbox');
    return surveys.length > 0 && surveys;
  });
  expect(open).toMatchObject({ body: 'Ship it?', tab: 'build box', node: 'mac' });
  expect(await here.cs('inbox')).toContain('mac:build box');
  expect(await here.json('inbox', '--node', 'local')).toEqual([]);
  // A new daemon has to find the survey again.
  await here.killDaemon();
  expect(await here.cs('inbox', 'answer', open.id, '2')).toBe('No');
  expect((await asked).stdout).toBe('No');
});

test("cs inbox on a terminal shows a node's survey", async () => {
  const { here } = machines;
  const asked = survey('From afar?');
  await until(async () => (await here.json('inbox')).length > 0);
  const terminal = await onTerminal(here, ['inbox']);
  await terminal.shows('From afar?');
  await terminal.shows(ARMED);
  await terminal.press('1');
  expect((await asked).stdout).toBe('Yes');
  await terminal.shows('[exit 0]');
});

test('cs attach --node shows the tab, and takes keys', async () => {
  const { here, there } = machines;
  const terminal = await onTerminal(here, ['attach', '--node', 'mac', 'build box']);
  await until(() => there.tmux('list-clients'), 'a client to attach');
  await terminal.type('echo "$GIVEN" 日本$((6 * 7))\r');
  await terminal.shows('travelled 日本42');
  await there.tmux('detach-client', '-t', await there.tmux('list-clients', '-F', '#{client_name}'));
  await terminal.shows('[exit 0]');
});

test("cs dash shows a node's tabs, that it is offline, and its return", async () => {
  const { here, cable } = machines;
  const dash = await openDash(here, { columns: 120 });
  onTestFinished(() => dash.close());
  await dash.shows(/default · mac[^\n]*\n.*build box/);
  await dash.shows('travelled');
  cable.cut({ state: 'down' });
  await dash.shows(/mac is offline: /);
  await dash.hides('build box');
  await here.open('near');
  await dash.shows('near');
  cable.state = 'up';
  await dash.shows('build box');
  await dash.hides('offline');
  await here.cs('node', 'remove', 'mac');
  await dash.hides('build box');
});
