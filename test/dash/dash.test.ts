import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { join as shellJoin } from 'shlex';
import stringWidth from 'string-width';
import { expect, onTestFinished, test } from 'vitest';
import { attachClient, Terminal } from '../support/attached-client.mjs';
import { openCrowd, openDash } from '../support/dashboard.mjs';
import { CS, expectRefusal, newWorld, until } from '../support/index.js';
import { connectedClient } from '../support/socket-client.mjs';

/** Closed when the test ends. */
async function owned(opening) {
  const thing = await opening;
  onTestFinished(() => thing.close());
  return thing;
}

const untilLeft = (dash) =>
  until(async () => (await dash.tmux('display-message', '-p', '#{pane_dead} #{alternate_on}')) === '1 0', 'its exit');

const inOrder = (...parts) => new RegExp(parts.join('[^]*'));

test('with 100 tabs at 80x24, the needy come first, every tab can be reached, and every row fits', async () => {
  const world = newWorld();
  await world.open('日本語 and a name so long that it would push every other column off the screen');
  const client = await owned(connectedClient(world));
  await openCrowd(client, 97);
  await client.call('tabs.new', { name: 'helper', byAgent: true, path: '.' });
  await world.standin('@@Stuck');
  const dash = await owned(openDash(world));
  await dash.shows(inOrder('cs 100 tabs', 'default', '▸ 日本語 and a name.*… +- +idle', 'group 1', 'tab-001'));

  await world.cs('poke', '@@Stuck', '[[ask May I delete it?]]');
  await world.cs('poke', '@@Stuck', 'next');
  const first = await dash.shows(
    inOrder('1 needs you', 'Needs you', String.raw`@@Stuck +standin +blocked +\d+s +1 +dialog`, 'default', '▸ 日本語'),
  );
  await dash.press('Home');
  await dash.shows(inOrder('▸ @@Stuck', '─ @@Stuck', 'May I delete it'));
  await dash.type('j'.repeat(51));
  await dash.shows(inOrder('▸ tab-050', 'I am tab-050'));
  await client.write({ name: 'tab-050' }, 'live news\n');
  await dash.shows('live news');
  await dash.press('End');
  const last = await dash.shows(inOrder('group 10', 'tab-097', 'Created by agents', '▸ helper.*by mcp'));

  for (const screen of [first, last]) {
    const rows = screen.trimEnd().split('\n');
    expect(rows).toHaveLength(24);
    expect(Math.max(...rows.map((row) => stringWidth(row)))).toBeLessThanOrEqual(80);
    expect(rows[1]).toMatch(/TAB +AGENT +STATE +FOR +QUEUE +WAITING ON/);
    expect(rows[23]).toMatch(/enter go .* p prompt .* m messages .* r restart .* x close .* q quit/);
  }

  await dash.type('/b-08 idle');
  await dash.shows(inOrder('tab-080', 'tab-089', '/b-08 idle'));
  await dash.hides('helper');
  await dash.resize(40, 8);
  await dash.press('Enter', 'Home');
  await dash.shows(inOrder('cs 100 tabs', '▸ tab-080', 'q quit'));
});

test('prompts a tab, and cancels and retries its messages', async () => {
  const world = newWorld();
  const { pane } = await world.standin('A');
  await world.tmux('copy-mode', '-t', pane);
  const dash = await owned(openDash(world));
  await dash.type('pfirst\rhalf');
  await dash.press('Escape');
  await dash.hides('Prompt for A');
  await dash.type('p, kept\x13');
  await dash.shows('Queued for A: someone is scrolling');
  const second = await world.cs('poke', 'A', '--from', 'me', 'second');
  await dash.press('m');
  await dash.shows(inOrder(String.raw`▸ queued \(copy-mode\).*first half, kept`, 'me +second', 'leave copy mode'));
  await dash.press('Down', 'c');
  await dash.shows(/▸ cancelled.*second/);
  expect((await world.json('queue', 'show', second)).state).toBe('cancelled');

  await world.tmux('copy-mode', '-q', '-t', pane);
  await world.cs('t', 'wait', '-t', 'A');
  expect(world.prompts('A')).toEqual(['first\nhalf, kept']);
  await dash.press('r');
  await dash.shows('Nothing is waiting');
  await world.cs('t', 'wait', '-t', 'A');
  expect(world.prompts('A')).toEqual(['first\nhalf, kept', '[from me] second ']);
});

test('answers a survey, and shows what others wrote as text', async () => {
  const world = newWorld();
  await world.open('first');
  await world.open('Host');
  const flags = ['--park', '--title', 'Ship \x1b[2J\x1b]0;x\x07it?', '--option', 'Yes', '--option', 'Later'];
  const asking = world.run(['t', 'survey', '-t', 'Host', ...flags, 'All **green**.']);
  const dash = await owned(openDash(world));
  await dash.shows(inOrder('Needs you', 'Host.*survey: Ship it\\?', 'first', 'a answer'));
  await dash.press('End', 'a');
  await dash.shows(inOrder('All green', '[❯▸>›] .*Yes'));
  await dash.press('2');
  expect(await asking).toMatchObject({ exitCode: 0, stdout: 'Later' });
  await dash.shows('cs 2 tabs');
  await dash.hides('Needs you');

  const again = world.run(['t', 'survey', '-t', 'Host', ...flags, 'Once more.']);
  await dash.shows('Needs you');
  await dash.press('a');
  await dash.shows('Once more.');
  await world.cs('inbox', 'answer', (await world.json('inbox'))[0].id, '1');
  await again;
  await dash.shows('answered elsewhere');
  await dash.press('x', 'y', 'Escape');
  expect(await dash.shows('cs 2 tabs')).not.toContain('Closed');
});

test('restarts and closes only when confirmed, and switches notifications', async () => {
  const world = newWorld();
  const { pane } = await world.open('A', '--command', 'echo "pid $$."; cat');
  await world.open('B');
  const [pid] = (await world.untilScreen(pane, /pid \d+\./)).match(/pid \d+\./);
  const dash = await owned(openDash(world));
  await dash.shows(pid);
  await dash.press('x');
  await dash.shows('Close A?');
  await dash.paste('y');
  await dash.press('r', 'j', 'n');
  await dash.shows(/▸ A .*muted/);
  expect(await world.screen(pane)).toContain(pid);

  await dash.press('r', 'y');
  await dash.shows('Restarted A.');
  await dash.shows(new RegExp(`(?!${pid})pid \\d+`));
  await dash.press('x', 'y');
  await dash.shows(inOrder('cs 1 tab', '▸ B'));
  expect(await world.tab('A')).toBeUndefined();
  await dash.press('q');
  await untilLeft(dash);
});

test('ends on q whatever it was about to read, having done what was confirmed', async () => {
  const world = newWorld();
  await world.open('A');
  await world.standin('B');
  for (let ms = 0; ms <= 200; ms += 20) {
    const dash = await owned(openDash(world));
    await dash.press('End');
    // Not a wait for anything: it spreads the quits over the reads that choosing an agent sets off.
    await delay(ms);
    await dash.press('q');
    await untilLeft(dash);
  }

  const dash = await owned(openDash(world));
  await dash.press('x');
  await dash.shows('Close A?');
  await dash.type('yq');
  await untilLeft(dash);
  await until(async () => !(await world.tab('A')), 'A to close');
});

test('moves and an answer that come in one burst with q are carried out', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.cs('poke', 'A', '[[ask May I delete it?]]');
  await world.untilTab('A', { state: 'blocked' });
  for (const text of ['one', 'two', 'three', 'four']) await world.cs('poke', 'A', '--from', 'me', text);
  const moving = await owned(openDash(world));
  await moving.press('m');
  await moving.shows(inOrder('▸ queued.*one', 'four'));
  await moving.type('JJJqq');
  await untilLeft(moving);

  const answering = await owned(openDash(world));
  await answering.press('d');
  await answering.shows(inOrder('[❯▸>›] .*Yes', 'leave it open'));
  await answering.type('1qq');
  await untilLeft(answering);
  await world.cs('t', 'wait', '-t', 'A', '--max-hold', '60s');
  expect(world.prompts('A').slice(1)).toEqual(['two', 'three', 'four', 'one'].map((text) => `[from me] ${text} `));
});

test.for(['TERM', 'INT', 'HUP'])('SIG%s ends it with the terminal as it was', async (signal) => {
  const world = newWorld();
  await world.open('A');
  const script = `stty -g >before; sh -c 'echo $$ >pid; exec "$@"' sh "$@"; stty -g | cmp - before && echo same; exec cat`;
  const terminal = await owned(Terminal.open(world, ['sh', '-c', script, 'sh', process.execPath, CS, 'dash']));
  await terminal.shows('cs 1 tab');
  process.kill(Number(readFileSync(join(world.work, 'pid'), 'utf8')), `SIG${signal}`);
  await terminal.shows('same');
  expect(await terminal.tmux('display-message', '-p', '#{alternate_on} #{cursor_flag} #{wrap_flag}')).toBe('0 1 1');
});

test('a client that is closed does not connect again', async () => {
  const world = newWorld();
  await world.open('A');
  const client = await owned(connectedClient(world));
  await client.call('tabs.list', {});
  const racing = client.call('tabs.list', {});
  client.close();
  await expect(racing).rejects.toThrow('closed');
  await expect(client.call('tabs.list', {})).rejects.toThrow('closed');
});

test('goes to a tab from a popup, which closes, and from outside tmux, coming back on a detach', async () => {
  const world = newWorld();
  const home = await world.open('home');
  await world.open('there', '--command', 'echo "over here"; cat');
  const client = await owned(attachClient(world, home.pane));
  await world.tmux(
    'bind-key',
    'A',
    'display-popup',
    '-E',
    '-w',
    '90%',
    '-h',
    '90%',
    shellJoin([process.execPath, CS, 'dash']),
  );
  await client.press('C-b', 'A');
  await client.shows('▸ home');
  await client.press('Down', 'Enter');
  await client.shows(/^over here\s+\[cs-/);

  const dash = await owned(openDash(world));
  await dash.press('Down', 'Enter');
  await dash.shows(/^over here\s+\[cs-/);
  await dash.press('C-b', 'd');
  await dash.shows('▸ there');
  await dash.press('Up');
  await dash.shows('▸ home');
});

test('follows every workspace unless given one, through the loss of daemon and server', async () => {
  const world = newWorld();
  expectRefusal(await world.run(['dash']), 1, /needs a terminal/);
  const elsewhere = join(world.root, 'elsewhere');
  mkdirSync(elsewhere);
  const [all, one] = [await owned(openDash(world)), await owned(openDash(world, {}, '-C', elsewhere))];
  await all.shows('No tabs');
  await world.open('here');
  await world.killDaemon();
  await world.open('far', '-C', elsewhere);
  await all.shows(inOrder('default · work', 'here', 'default · elsewhere', 'far'));
  await one.shows(inOrder('cs 1 tab', 'far'));
  await world.killServer();
  await all.shows(inOrder('cs 0 tabs', '2 lost'));
  await world.cs('restore', '--all');
  await all.shows(inOrder('cs 2 tabs', '▸ here'));
  await all.hides('lost');
});
