import { expect, test } from 'vitest';
import { newWorld, until } from '../support/index.js';
import { seeded } from '../support/seeded.mjs';
import { connectedClient } from '../support/socket-client.mjs';

test('1,000 pokes from 10 senders outlive 25 kills of the daemon', { timeout: 900_000 }, async () => {
  const world = newWorld();
  await world.standin('A');
  const client = await connectedClient(world);
  const acknowledged = [];

  async function sender(name) {
    for (let count = 0; count < 100; count++) {
      // Each waits for its fifth-last, so that the queue is deep but never full.
      const behind = acknowledged.find((message) => message.text === `${name} ${count - 5}`);
      if (behind) await client.call('queue.wait', { ids: [behind.id], until: 'delivery' });
      acknowledged.push(...(await client.poke('A', `${name} ${count}`, { from: name })).messages);
    }
  }

  const random = seeded(3);
  const moments = Array.from({ length: 25 }, () => Math.floor(random() * 980)).sort((a, b) => a - b);
  async function killer() {
    for (const moment of moments) {
      await until(() => world.prompts('A').length >= moment, `prompt ${moment}`, 300_000);
      const { pid } = await client.call('daemon.status', {});
      // Not a wait for anything: it spreads the kills over the steps of a delivery.
      await new Promise((resolve) => setTimeout(resolve, random() * 60));
      process.kill(pid, 'SIGKILL');
      await until(async () => (await client.call('daemon.status', {})).pid !== pid);
    }
  }

  const senders = Array.from({ length: 10 }, (_, index) => `s${index}`);
  await Promise.all([killer(), ...senders.map(sender)]);
  await world.cs('t', 'wait', '-t', 'A', '--max-hold', '60s');
  client.close();

  const { messages } = await world.json('queue', 'list', '--done');
  expect(messages.map(({ id }) => id).sort()).toEqual(acknowledged.map(({ id }) => id).sort());
  expect(messages).toHaveLength(1000);
  const unconfirmed = messages.filter(({ delivered_at }) => !delivered_at);
  expect(unconfirmed.filter(({ state }) => state !== 'unconfirmed')).toEqual([]);
  expect(unconfirmed.length).toBeLessThanOrEqual(moments.length);

  const submitted = world.prompts('A').map((prompt) => prompt.trimEnd());
  for (const name of senders) {
    const mayBeMissing = (text) =>
      unconfirmed.some((message) => message.text === text) && !submitted.includes(`[from ${name}] ${text}`);
    const sent = Array.from({ length: 100 }, (_, count) => `${name} ${count}`).filter((text) => !mayBeMissing(text));
    expect(submitted.filter((prompt) => prompt.startsWith(`[from ${name}]`))).toEqual(
      sent.map((text) => `[from ${name}] ${text}`),
    );
  }
  console.log(`${submitted.length} submitted, ${unconfirmed.length} unconfirmed`);
});
