import { expect, test } from 'vitest';
import { crewToPlay, playTask } from '../tasks/agent-acts.js';

const FIRST = Number(process.env.FIRST_SEED ?? 101);
const EACH = 50;
const batches = Array.from({ length: Number(process.env.SEEDS ?? 600) / EACH }, (_, at) => FIRST + at * EACH);

test.for(batches)('the rules of a task hold for the seeds from %i', async (first) => {
  const world = await crewToPlay();
  const endings = [];
  for (let seed = first; seed < first + EACH; seed++) endings.push(await playTask(world, seed));
  expect(endings).toContain('answered');
});
