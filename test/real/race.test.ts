import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { until } from '../support/index.js';
import { labWorld, newMark, release, requestsWith, untilTurns } from '../support/lab.mjs';
import { seeded } from '../support/seeded.mjs';
import { connectedClient } from '../support/socket-client.mjs';

const ROUNDS = Number(process.env.RACE_ROUNDS ?? 20);
/** Typing a message takes a fraction of this. */
const LONGEST_UNEXPLAINED_MS = 5000;

/** How often the model has been told `text`, in the one request that has it most. Claude sends some twice over. */
function timesHeard(text) {
  const conversations = requestsWith(text).map((line) => {
    const { messages, input } = JSON.parse(line).body;
    return JSON.stringify(messages ?? input);
  });
  return Math.max(0, ...conversations.map((conversation) => conversation.split(text).length - 1));
}

test.for(['codex', 'claude'])(
  `%s: --now races a dialog and an Escape, ${ROUNDS} times`,
  { timeout: 60_000 + 30_000 * ROUNDS },
  async (agent) => {
    const world = labWorld();
    onTestFinished(() => world.destroy());
    const { pane } = await world.open('A', '--command', agent);
    const client = await connectedClient(world);
    onTestFinished(() => client.close());
    const random = seeded(Number(process.env.RACE_SEED ?? 11));
    const tally = {};

    for (let round = 0; round < ROUNDS; round++) {
      if (round % 20 === 19) await world.cs('t', 'restart', '-t', 'A');
      // A later Enter falls between codex's tool call and its dialog, which is otherwise seldom hit.
      world.config(round % 2 ? `[agents.${agent}]\nsubmit_delay = "120ms"\n` : '');
      const [mark, urgent] = [newMark(), newMark()];
      await client.poke('A', `[[await ${mark}]] [[run touch ${mark}]]`);
      await untilTurns(mark, 1);

      // These delays wait for nothing. They spread the paste, the dialog and the Escape over each other.
      const lead = random() < 0.3 ? 250 * random() - 130 : 80 * random() - 20;
      const [{ messages }] = await Promise.all([
        delay(Math.max(0, lead)).then(() => client.poke('A', `urgent ${urgent}`, { now: true })),
        delay(Math.max(0, -lead)).then(() => release(mark)),
      ]);
      await delay(random() < 0.5 ? 150 * random() : 1800 * random());
      await world.tmux('send-keys', '-t', pane, 'Escape');

      let explainedAt = Date.now();
      let unexplainedMs = 0;
      const receipt = await until(async () => {
        const now = await client.call('queue.show', { id: messages[0].id });
        if (now.state !== 'queued' || now.hold) explainedAt = Date.now();
        unexplainedMs = Math.max(unexplainedMs, Date.now() - explainedAt);
        // The Escape may have come before the dialog.
        if ((await client.call('tabs.get', { name: 'A' })).state === 'blocked') {
          await world.tmux('send-keys', '-t', pane, 'Escape');
          await delay(1000);
        }
        if (now.finished_at) return now;
        throw new Error(`round ${round}: ${JSON.stringify(now)}\n${await world.screen(pane)}`);
      });

      // Whatever is in the conversation goes to the model with the next prompt.
      if (receipt.state === 'unconfirmed') await client.call('queue.cancel', { id: receipt.id });
      const _chords = Number((await world.tmux('show', '-pqv', '-t', pane, '@cs-submitted')).split('.')[1]);
      const next = await world.run(['ask', 'A', '--timeout', '1m', '--max-hold', '10s', '[[say Next.]]']);
      const facts = `round ${round}: ${JSON.stringify(receipt)}\n${next.stderr}\n${await world.screen(pane)}`;
      expect(next.stdout, facts).toBe('Next.');
      expect(unexplainedMs, facts).toBeLessThan(LONGEST_UNEXPLAINED_MS);
      expect(existsSync(join(world.work, mark)), facts).toBe(false);
      const heard = timesHeard(urgent);
      expect({ true: [1], false: [0], null: [0, 1] }[receipt.seen_by_model], facts).toContain(heard);

      const kind = `${receipt.state}${receipt.reason ? ` (${receipt.reason})` : ''}, seen ${receipt.seen_by_model}`;
      tally[kind] = (tally[kind] ?? 0) + 1;
    }
    console.log(agent, tally);
  },
);
