import { expect, onTestFinished, test } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { newWorld } from '../support/index.js';
import { connectedClient } from '../support/socket-client.mjs';

test('a failure and finished work are marked until someone looks, also after a new daemon', async () => {
  const world = newWorld();
  const segment = async () => (await world.tmux('show', '-gv', '@cs-status')).replace(/#\[\w+\]/g, '|');
  const segmentIs = (wanted) => expect.poll(segment, { timeout: 60_000 }).toBe(wanted);
  const [a, b] = await Promise.all([world.standin('A'), world.standin('B')]);
  const failed = await world.cs('poke', 'A', '[[fail 500]]');
  await world.cs('ask', 'B', 'work');
  await segmentIs('| 1 failed | 2 idle, 1 unread');

  await world.tmux('set', '-gu', '@cs-status');
  await world.killDaemon();
  await segmentIs('| 1 failed | 2 idle, 1 unread');

  const terminal = await attachClient(world, b.pane);
  onTestFinished(() => terminal.close());
  await segmentIs('| 1 failed | 2 idle');
  const client = await connectedClient(world);
  onTestFinished(() => client.close());
  expect(await client.call('tabs.notify', { name: 'A', on: true })).toMatchObject({ mark: 'failed' });
  expect(await client.call('tabs.seen', { name: 'A' })).toMatchObject({ name: 'A', mark: null });
  await segmentIs('2 idle');

  // B is being watched, so its work leaves no mark.
  await world.cs('ask', 'B', 'more');
  // The daemon asks who is watching a moment later. Once A's later work is marked, it has asked about B's too.
  await world.cs('ask', 'A', 'unwatched');
  await segmentIs('2 idle, 1 unread');
  await world.cs('queue', 'retry', failed);
  await segmentIs('| 1 failed | 2 idle');
  await world.tmux('select-window', '-t', a.pane);
  await segmentIs('2 idle');
});
