import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { newWorld, readJsonLines, until } from '../support/index.js';
import { connectedClient } from '../support/socket-client.mjs';

async function notifyingWorld(settings = '') {
  const world = newWorld();
  const [lines, texts] = [join(world.root, 'lines'), join(world.root, 'texts')];
  world.config(`notify_command = 'printf "%s\\n" "$CS_NOTIFICATION" >> ${texts}; cat >> ${lines}'\n${settings}`);
  await world.cs('t', 'list');
  const client = await connectedClient(world);
  onTestFinished(() => client.close());
  const notified = (count) =>
    until(() => readJsonLines(lines).length >= count && readJsonLines(lines), `${count} notifications`);
  return { world, client, notified, texts: () => readFileSync(texts, 'utf8').trimEnd().split('\n') };
}

/** Queues them all before the first can go. */
async function atOnce(world, client, work) {
  const panes = await Promise.all(Object.keys(work).map(async (name) => (await world.tab(name)).pane));
  for (const pane of panes) await world.tmux('copy-mode', '-t', pane);
  for (const [name, texts] of Object.entries(work)) for (const text of texts) await client.poke(name, text);
  await world.tmux(...panes.flatMap((pane) => ['copy-mode', '-q', '-t', pane, ';']));
}

test('failures in several tabs make one notification, and what a dialog asks stays text', async () => {
  const { world, client, notified, texts } = await notifyingWorld();
  const [a] = await Promise.all([world.standin('A'), world.standin('B')]);
  await atOnce(world, client, { A: Array(3).fill('[[fail 500]]'), B: Array(3).fill('[[fail 500]]') });
  const [failed] = await notified(1);
  expect(failed).toMatchObject({
    reason: 'failed',
    project: 'work',
    tab: { mark: 'failed' },
    others: [{ reason: 'failed' }],
  });
  expect(texts()[0]).toMatch(/^3 messages to [AB] failed in work: the turn ended in an API error \(also [AB]\)$/);

  const terminal = await attachClient(world, a.pane, { columns: 200 });
  onTestFinished(() => terminal.close());
  const received = world.file('received', '');
  await terminal.tmux('pipe-pane', `cat >> ${received}`);
  const question = '#(touch ran) $(touch ran) #[fg=red]#{pid} %Y;';
  // Nobody has looked at B, so one more failure of the same kind is no news.
  await world.run(['ask', 'B', '[[fail 500]]']);
  await world.cs('poke', 'B', `[[ask ${question}]]`);
  const expected = `B is waiting at a dialog in work: ${question}`;
  await until(() => readFileSync(received, 'utf8').includes(`cs: ${expected}`), 'the tmux message');
  process.kill(await world.pidOf('A'), 'SIGKILL');
  expect((await notified(3)).map(({ reason }) => reason)).toEqual(['failed', 'dialog', 'exited']);
  expect(texts().slice(1)).toEqual([expected, 'A has died in work: exit 137']);
  expect(existsSync(join(world.work, 'ran'))).toBe(false);
});

test('notify_on chooses the reasons; a death is told once, and quitting is not told', async () => {
  const { world, client, notified, texts } = await notifyingWorld('notify_on = ["done", "exited"]');
  await Promise.all(['A', 'quits', 'closed', 'dies'].map((name) => world.standin(name)));
  await world.cs('t', 'keys', '-t', 'quits', 'C-c');
  await world.untilTab('quits', { state: 'exited' });
  await world.cs('t', 'close', '-t', 'closed');
  await client.poke('dies', '[[sleep 600000]]');
  await until(() => world.prompts('dies').length === 1);
  process.kill(await world.pidOf('dies'), 'SIGKILL');
  await atOnce(world, client, { A: ['one', '[[fail 500]]', 'three'] });
  await notified(2);
  await until(() => texts().some((text) => /\bA\b/.test(text)));
  expect(texts().filter((text) => !text.includes('finished'))).toEqual(['dies has died in work: exit 137']);

  await world.killDaemon();
  await world.cs('ask', 'A', 'four');
  await until(() => texts().includes('A has finished its queue in work: 1 done'));
  const told = (await notified(3)).flatMap((one) => [one, ...one.others]).map(({ text }) => text);
  expect(told.sort()).toEqual([
    'A has finished its queue in work: 1 done',
    'A has finished its queue in work: 2 done, 1 failed',
    'dies has died in work: exit 137',
  ]);
});
