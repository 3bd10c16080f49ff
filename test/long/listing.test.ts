import { expect, onTestFinished, test } from 'vitest';
import { copyReceipt, withDatabase } from '../support/database.mjs';
import { newWorld } from '../support/index.js';
import { connectedClient } from '../support/socket-client.mjs';

test('70 waiting messages of 1 MB and 3,000 replies of 24 KB are listed whole', async () => {
  const world = newWorld();
  const { pane } = await world.standin('A');
  const [{ id }] = (await world.json('ask', 'A', 'first')).messages;
  await withDatabase(world, (database) => copyReceipt(database, id, 3000, 24_000));
  await world.tmux('copy-mode', '-t', pane);
  await world.cs('t', 'list');
  const client = await connectedClient(world);
  onTestFinished(() => client.close());
  for (let count = 0; count < 70; count++) await client.poke('A', 'x'.repeat(1_000_000));

  expect((await world.cs('queue', 'list', '--done')).split('\n')).toHaveLength(3072);
  const { stdout } = await world.run(['queue', 'list', '--done', '--json'], { maxBuffer: 2e8 });
  const sizes = JSON.parse(stdout).messages.map(({ text, reply }) => (reply ?? text).length);
  expect(sizes.slice(1)).toEqual([...Array(3000).fill(24_000), ...Array(70).fill(1_000_000)]);
  // Without `stream`.
  await expect(client.call('queue.list', { selector: {}, done: true })).rejects.toThrow('too much to list at once');
});
