import { expect, test } from 'vitest';
import { until } from '../support/index.js';
import { AGENTS, newMark, turnsWith, untilTurns } from '../support/lab.mjs';
import { endOf, filesOn, POOL } from '../tasks/support.js';
import { crewOfAgents, script } from './task-support.js';

test("kilo does not ask about a slow first snapshot of a task's worktree", async () => {
  // Every snapshot is then a slow one.
  const world = await crewOfAgents({ A: 'kilo' }, { KILO_SNAPSHOT_TRACK_TIMEOUT_MS: '1' });
  const mark = script(['[[do touch work]] [[say Done.]]']);
  expect(await world.cs('ask', 'A', '--branch', 'one', '--max-hold', '40s', `Do ${mark}.`)).toBe('Done.');
});

test.for(AGENTS)("%s's question is answered in its own conversation, and a turn is cancelled", async (agent) => {
  const world = await crewOfAgents({ A: agent });
  const mark = script(['[[say Which database?]]', '[[do touch sqlite]] [[say Done.]]']);
  const id = await world.cs('poke', 'A', '--branch', 'store', `Do ${mark}.`);
  expect(await endOf(world, id)).toMatchObject({ reason: 'no-change', detail: 'it said: Which database?' });
  await world.cs('task', 'reply', 'store', `Use SQLite, ${mark}_reply.`);
  expect([(await endOf(world, id)).state, filesOn(world, 'cs/store')]).toEqual(['answered', ['sqlite']]);
  expect(turnsWith(`${mark}_reply`)).toMatchObject([{ history: 1 }]);

  const endless = newMark();
  const other = await world.cs('poke', ...POOL, `${endless} [[sleep 600000]]`);
  await untilTurns(endless, 1);
  expect(await world.json('queue', 'cancel', other)).toMatchObject({ state: 'cancelled' });
  await until(() => turnsWith(endless)[0].end);
  expect(await world.cs('ask', 'A', '--max-hold', '30s', '[[say Free.]]')).toBe('Free.');
});
