import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { expectRefusal, newWorld, readJsonLines, until } from '../support/index.js';
import { connectedClient } from '../support/socket-client.mjs';

/** Starts `cs events`, and returns once its snapshot has come. */
async function follow(world, ...flags) {
  const file = world.file(`events-${Math.random()}`, '');
  const process = world.run(['events', ...flags], { stdout: { file } });
  const stop = () => {
    process.kill('SIGINT');
    return process;
  };
  onTestFinished(stop);
  const all = () => readJsonLines(file);
  await until(() => all().length > 0, 'the snapshot');
  return { all, stop, sees: (test) => until(() => all().find(test), String(test)) };
}

function notifications(world) {
  const file = join(world.root, 'notified');
  world.config(`notify_command = 'cat >> ${file}'`);
  return () => readJsonLines(file);
}

async function attached(world, pane, options) {
  const client = await attachClient(world, pane, options);
  onTestFinished(() => client.close());
  return client;
}

test("streams a tab's life and its messages' in order, each change once", async () => {
  const world = newWorld();
  await world.open('earlier');
  const events = await follow(world);
  await world.standin('A');
  const id = await world.cs('poke', 'A', 'work [[sleep 1200]]');
  await events.sees(({ message }) => message?.state === 'answered');
  await world.cs('t', 'restart', '-t', 'A');
  await world.cs('t', 'close', '-t', 'A');
  await events.sees(({ event }) => event === 'tab.closed');

  const [snapshot, ...changes] = events.all();
  expect(snapshot).toMatchObject({ event: 'snapshot', tabs: [{ name: 'earlier', notify: true }], surveys: [] });
  const story = changes.flatMap(({ event, message }) => (event === 'tab.changed' ? [] : (message?.state ?? event)));
  expect(story).toEqual(['tab.opened', 'queued', 'delivered', 'answered', 'tab.restarted', 'tab.closed']);
  expect(changes.find(({ message }) => message).message).toMatchObject({ id, tab: 'A', from: 'tester' });
  const views = changes.filter(({ event, tab }) => event === 'tab.changed' && tab.name === 'A').map(({ tab }) => tab);
  expect(views.map(({ state }) => state).join(' ')).toMatch(/idle.*busy.*idle.*starting/);
  for (const [index, view] of views.entries()) expect(view).not.toEqual(views[index - 1]);
  expect((await events.stop()).exitCode).toBe(130);
});

test('tells of the start and the end of a flood that nobody waits for', async () => {
  const world = newWorld();
  const { pane } = await world.open('loud');
  await world.untilTab('loud', { state: 'idle' });
  const events = await follow(world);
  const state = () => events.all().findLast(({ tab }) => tab)?.tab.state;
  const flood = `yes ${'x'.repeat(99)}`;
  await world.tmux('send-keys', '-t', pane, `${flood} | head -c 20000000; touch flooded; ${flood}`, 'Enter');
  await until(() => state() === 'busy' && existsSync(join(world.work, 'flooded')), 'the flood');
  await world.tmux('send-keys', '-t', pane, 'C-c');
  await until(() => state() !== 'busy', 'its end');
  expect(state()).toBe('idle');
});

test('keeps to its workspace and selector, and goes on through the loss of daemon and server', async () => {
  const world = newWorld();
  const elsewhere = join(world.root, 'elsewhere');
  mkdirSync(elsewhere);
  await world.open('ours', '-g', 'crew');
  expectRefusal(await world.run(['events', '-t', 'our']), 1, /did you mean "ours"/);
  const [crew, everything] = [await follow(world, '-g', 'crew'), await follow(world, '--all')];
  await world.open('other group');
  await world.open('other workspace', '-g', 'crew', '-C', elsewhere);
  await everything.sees(({ tab }) => tab?.name === 'other workspace');

  await world.killDaemon();
  await until(() => crew.all().filter(({ event }) => event === 'snapshot').length === 2);
  await world.killServer();
  await crew.sees(({ event }) => event === 'tab.lost');
  await world.cs('restore', '--all');
  await crew.sees(({ event }) => event === 'tab.opened');
  const named = crew.all().flatMap(({ tab, tabs }) => tabs ?? tab);
  expect(new Set(named.map(({ name }) => name))).toEqual(new Set(['ours']));
  await until(async () => (await world.tmux('show', '-gv', '@cs-status')) === '3 idle', 'the new server to have it');
});

test('a dialog is announced once by message, bell and command, and in the segment, with its name as text', async () => {
  const world = newWorld();
  const notified = notifications(world);
  const name = '#[x]#(id)##%Y;';
  const home = await world.open('home');
  const asker = await world.standin(name);
  await world.tmux('set', '-g', 'status-format[0]', '<#{@cs-status}>');
  const client = await attached(world, home.pane);
  const received = world.file('received', '');
  await client.tmux('pipe-pane', `cat >> ${received}`);
  await client.shows('<2 idle>');

  await world.cs('poke', name, '[[ask May I go?]]');
  await until(() => readFileSync(received, 'utf8').includes(`cs: ${name} is waiting at a dialog`), 'the message');
  await world.cs('poke', name, '[[ask May I stay?]]');
  await client.shows(`< ${name} needs you  1 idle, 1 queued>`);
  expect(await until(() => notified()[0])).toMatchObject({ reason: 'dialog', tab: { name, needs: 'dialog' } });

  await world.killDaemon();
  await world.untilTab(name, { hold: 'dialog' });
  await world.cs('t', 'keys', '-t', name, 'Enter');
  await until(() => world.prompts(name).length === 2);
  await world.untilTab(name, { state: 'blocked' });
  await world.cs('t', 'keys', '-t', name, 'Enter');
  await client.shows('<2 idle, 1 unread>');
  await world.tmux('select-window', '-t', asker.pane);
  await client.shows('<2 idle>');
  await until(() => notified().length >= 2);
  expect(notified()).toHaveLength(2);
  expect(
    readFileSync(received, 'utf8')
      .replace(/\x1b\].*?\x07/g, '')
      .split('\x07'),
  ).toHaveLength(3);

  await world.cs('daemon', 'stop');
  await client.shows('<>');
});

test("a long hold and a parked survey are announced; an agent's tab only once that is switched on", async () => {
  const world = newWorld();
  const notified = notifications(world);
  const { pane } = await world.standin('held');
  await world.tmux('copy-mode', '-t', pane);
  await world.cs('poke', 'held', 'waiting');

  const client = await connectedClient(world);
  onTestFinished(() => client.close());
  await client.call('tabs.new', { name: 'made', command: world.standinCommand('made'), byAgent: true, path: '.' });
  for (const on of [false, true]) {
    if (on) await client.call('tabs.notify', { name: 'made', on });
    await world.cs('poke', 'made', '--wait', '[[ask May I?]]');
    await world.untilTab('made', { state: 'blocked' });
    await world.cs('t', 'keys', '-t', 'made', 'Enter');
    await world.cs('t', 'wait', '-t', 'made');
  }
  const giveUp = new AbortController();
  const question = { selector: { name: 'made' }, body: 'Ship\nit?', options: ['Yes'], from: 'Lead', park: true };
  const asking = client.call('surveys.ask', question, { signal: giveUp.signal }).catch(() => {});

  await until(() => notified().length >= 3, 'the hold to last');
  expect(
    notified()
      .map(({ text }) => text)
      .sort(),
  ).toEqual([
    'Lead asks: Ship it?',
    'held has a message held: someone is scrolling the pane, or its input is off',
    'made is waiting at a dialog',
  ]);
  await until(async () => (await world.tmux('show', '-gv', '@cs-status')).includes('2 need you'));
  giveUp.abort();
  await asking;
});
