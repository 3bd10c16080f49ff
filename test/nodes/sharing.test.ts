import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { expectRefusal, until } from '../support/index.js';
import { rawLink } from './raw-link.js';
import { running, twoMachines } from './support.js';

// `there` is the owner's machine, and `here` the guest's.
const machines = twoMachines(async ({ here, there, sshd }) => {
  await sshd.addGuest('pat');
  await here.cs('node', 'add', 'host', ...sshd.flags({ key: 'pat' }));
  await there.open('open', '-g', 'pair', '--env', 'WHO=owner');
  await there.open('hidden', '-g', 'pair');
});

const guest = (first, ...rest) => machines.here.run([first, '--node', 'host', ...rest]);
const grant = (tab, access) => machines.there.cs('share', 'grant', 'pat', '-t', tab, '--access', access);
const ownerRuns = (tab, command) => machines.there.cs('t', 'exec', '-t', tab, command);

async function guestLink(key = 'pat') {
  const link = await rawLink(machines.sshd, key);
  onTestFinished(link.close);
  return link;
}

test('a new guest sees nothing', async () => {
  expect(await machines.here.cs('node', 'list')).toMatch(/host +online .* as guest "pat"/);
  expect(JSON.parse((await guest('t', 'list', '--all', '--json')).stdout)).toEqual({ groups: {} });
  expect(await machines.there.json('share', 'list')).toMatchObject([{ name: 'pat', grants: [] }]);
});

test("the guest's key gets no shell, no terminal and no install", async () => {
  const { here, there, sshd } = machines;
  const mark = join(there.root, 'ran');
  const ssh = (...args) => execa('ssh', [...sshd.args({ key: 'pat' }), ...args], { input: '', reject: false });
  expect((await ssh('box', `touch ${mark}`)).stdout.trim()).toMatch(/^cs-tmux link protocol \d+ version \S+$/);
  expect(existsSync(mark)).toBe(false);
  expect((await ssh('-tt', 'box')).stderr).toContain('PTY allocation request failed');
  expectRefusal(await here.run(['node', 'add', 'host', '--install']), 1, /you are a guest on "host"/);
});

test('view reads and cannot write', async () => {
  await grant('open', 'view');
  await ownerRuns('open', 'echo seen-$((1 + 1))');
  expect((await guest('t', 'scrollback', '-t', 'open')).stdout).toContain('seen-2');
  expectRefusal(await guest('t', 'w', '-t', 'open', 'x'), 1, /you may only view "open"; ask its owner/);
  expectRefusal(await guest('t', 'exec', '-t', 'open', 'true'), 125, /you may only view "open"/);
  expectRefusal(await guest('t', 'new'), 1, /only its owner launches/);
  expectRefusal(await guest('attach', 'open'), 1, /a guest may not/);
});

test('a group selector reaches only the shared tabs, and none if one is view-only', async () => {
  const { there } = machines;
  await grant('open', 'edit');
  const { stdout } = await guest('t', 'w', '-g', 'pair', '--submit', 'shell', 'BY=guest', '--wait', '--json');
  expect(JSON.parse(stdout).messages).toMatchObject([{ tab: 'open' }]);
  expect([await ownerRuns('open', 'echo "[$BY]"'), await ownerRuns('hidden', 'echo "[$BY]"')]).toEqual([
    '[guest]',
    '[]',
  ]);
  expect((await guest('poke', '-g', 'pair', 'hello')).stderr).toMatch(/runs an agent \(open\)/);

  await grant('hidden', 'view');
  expectRefusal(await guest('t', 'keys', '-g', 'pair', 'x'), 1, /you may only view "hidden"/);
  await there.cs('share', 'revoke', 'pat', '-t', 'hidden');
  expect(await there.json('share', 'list')).toMatchObject([{ grants: [{ tab: 'open', access: 'edit' }] }]);
});

test("an error's hint names no tab that is not shared", async () => {
  const { there } = machines;
  const slips = [
    ['-t', 'hiddem'],
    ['-t', 'hidden', '-g', 'other'],
    ['-C', there.home, '-t', 'hidden'],
  ];
  for (const flags of slips) {
    expect((await there.run(['t', 'wait', ...flags])).stderr).toMatch(/did you mean|is in/);
    expectRefusal(await guest('t', 'wait', ...flags), 1, /matched: no tab "hidde[mn]"; `cs terminal list` shows/);
  }
  expect((await guest('t', 'wait', '-t', 'opem')).stderr).toContain('did you mean "open"?');
});

test('a request cannot say who sends it, and each write is recorded', async () => {
  const { there } = machines;
  const { session_id, pane } = await there.tab('hidden');
  const link = await guestLink();
  const claims = { caller: { cwd: there.work, user: 'tester', tabId: session_id, pane }, guest: null, peer: {} };
  const request = { selector: { name: 'open' }, content: { as: 'raw', base64: btoa('\n') }, from: 'tester' };
  const [{ id }] = (await link.call('queue.send', request, claims)).messages;
  expect(await there.json('queue', 'show', id)).toMatchObject({ from: 'pat' });
  expect((await link.first('tabs.get', { name: session_id }, claims)).error.kind).toBe('no-match');
  expect((await link.first('tabs.list', {}, { node: 'local' })).error.kind).toBe('forbidden');
  link.write({ peer: {} });
  link.start('daemon.status', {}, { id: 'late' });
  await link.ssh;
  expect(link.answers('late')).toEqual([]);

  await guest('t', 'exec', '-t', 'open', 'true');
  await there.untilScreen((await there.tab('open')).pane, '[exec from pat] true');
  await guest('t', 'keys', '-t', 'open', 'Enter');
  await machines.here.run(['t', 'w', '--node', 'host', '-t', 'open', '--stdin'], { input: '\n' });
  expect((await there.json('share', 'log')).slice(-4)).toMatchObject(
    ['queue.send', 'shell.exec', 'tabs.keys', 'queue.stream'].map((method) => ({
      guest: 'pat',
      method,
      tabs: ['open'],
    })),
  );
});

test("a restart cannot change a tab's command or environment", async () => {
  const link = await guestLink();
  const changes = { command: 'cat', path: '/', env: { WHO: 'guest' }, callerEnv: { WHO: 'guest' } };
  await ownerRuns('open', 'BEFORE=restart');
  await link.call('tabs.restart', { selector: { name: 'open' }, ...changes });
  expect(await ownerRuns('open', 'echo "$WHO $PWD [$BEFORE]"')).toBe(`owner ${machines.there.work} []`);
});

test("a request's id cannot fetch an exec in a tab that is no longer shared", async () => {
  const link = await guestLink();
  await grant('hidden', 'edit');
  await link.call('shell.exec', { name: 'hidden', command: 'echo private' }, { id: 'same' });
  await machines.there.cs('share', 'revoke', 'pat', '-t', 'hidden');
  const again = await link.call('shell.exec', { name: 'open', command: 'echo own' }, { id: 'same', resent: true });
  expect(again.output).toBe('own\n');
});

test('events and surveys are those of the shared tabs, and follow the grants', async () => {
  const { here, there } = machines;
  const events = running(here, ['events', '--node', 'host']);
  onTestFinished(() => void events.done.kill());
  await until(() => events.printed.includes('snapshot'));
  const ask = (tab) =>
    there.run(['t', 'survey', '-t', tab, '--park', '--followup', '--option', 'Yes', `About ${tab}?`]);
  const privately = ask('hidden');
  const [{ id: hiddenId }] = await until(async () => (await there.json('inbox'))[0] && there.json('inbox'));
  await there.cs('t', 'w', '-t', 'hidden', '--wait', '\n');
  const openly = ask('open');
  await until(() => events.printed.includes('About open?'));
  expect(events.printed).not.toContain('hidden');

  const inbox = await here.json('inbox');
  expect(inbox).toMatchObject([{ tab: 'open', node: 'host' }]);
  expectRefusal(await guest('inbox', 'answer', hiddenId, '1'), 1, /no survey "\w+" is open/);
  const followup = await (await guestLink()).first('surveys.answer', { id: inbox[0].id, text: 'words' });
  expect(followup.error.message).toMatch(/may not write a follow-up/);
  await here.cs('inbox', 'answer', inbox[0].id, '1');
  expect((await openly).stdout).toBe('Yes');
  await there.cs('inbox', 'answer', hiddenId, '1');
  await privately;

  const snapshots = () =>
    events.printed
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ tabs }) => tabs);
  await there.open('brief');
  await grant('brief', 'view');
  await until(() => snapshots().at(-1).tabs.length === 2);
  await there.cs('t', 'close', '-t', 'brief');
  await until(() => events.printed.includes('tab.closed'));
  await there.open('brief');
  expectRefusal(await guest('t', 'log', '-t', 'brief'), 1, /no live terminal session matched/);
  await there.cs('share', 'revoke', 'pat');
  await until(() => snapshots().at(-1).tabs.length === 0);
});

test('revoking ends a running --follow and exec, and cancels what the guest queued', async () => {
  const { here, there } = machines;
  await grant('open', 'edit');
  const follow = running(here, ['t', 'log', '--node', 'host', '-t', 'open', '--follow']);
  const exec = running(here, ['t', 'exec', '--node', 'host', '-t', 'open', 'echo before-$((1 + 1)); read -r word']);
  await until(() => follow.printed.includes('before-2') && exec.printed.includes('before-2'));
  const { stdout: id } = await guest('poke', 'open', 'for an agent');
  expect(await there.json('queue', 'show', id)).toMatchObject({ state: 'queued' });

  await there.cs('share', 'revoke', 'pat', '-t', 'open');
  await there.cs('t', 'keys', '-t', 'open', 'Enter');
  for (const { done } of [follow, exec])
    expect(await done).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/access to "open" was revoked/) });
  expect(await there.json('queue', 'show', id)).toMatchObject({ state: 'cancelled', reason: 'revoked' });
});

test("grants outlive the daemon, and a removed guest's key does not come back with the name", async () => {
  const { there, sshd } = machines;
  await grant('open', 'view');
  await there.killDaemon();
  await until(async () => (await guest('t', 'list')).stdout.includes('open'));

  await there.cs('share', 'remove', 'pat');
  await there.cs('share', 'guest', 'pat', '--key', `${(await sshd.newKey('second')).file}.pub`);
  await grant('open', 'edit');
  expectRefusal(await guest('t', 'list'), 1, /has no guest with your key/);
});

test('a key file is taken as people save it, or refused with the cause', async () => {
  const { there, sshd } = machines;
  const key = await sshd.newKey('saved');
  const add = (content, name = 'sam') => there.run(['share', 'guest', name, '--key', there.file('key.pub', content)]);
  const { stdout: line } = await add(key.text);
  expect(line).toMatch(/^restrict,command="[^"]+ link --guest sam [^"]+" ssh-ed25519 \S+ cs-guest-sam$/);
  expect((await add(`\ufeff# my key\r\n${key.text} "x" \r\n\r\n`)).stdout).toBe(line);
  const { stdout: printed } = await execa('ssh-keygen', ['-l', '-f', key.file]);
  expect((await there.json('share', 'list')).at(-1).keys).toEqual([printed.split(' ')[1]]);

  expectRefusal(await add(readFileSync(key.file)), 2, /is a private key/);
  expectRefusal(await add(`${key.text}\n${key.text}`), 2, /has 2 lines/);
  expectRefusal(await add(`pty ${key.text}`), 2, /is not an OpenSSH public key/);
  expectRefusal(await add(key.text.slice(0, 60)), 2, /is not an OpenSSH public key/);
  expectRefusal(await add(key.text, 'twin'), 1, /guest "sam" has that key/);
  expectRefusal(await add(key.text, 'a"; b'), 2, /name: must be/);
  expectRefusal(await there.run(['share', 'guest', 'sam', '--key', 'missing']), 1, /cannot read missing/);
  expectRefusal(
    await there.run(['share', 'grant', 'nobody', '-t', 'open', '--access', 'view']),
    1,
    /no guest "nobody"/,
  );
});
