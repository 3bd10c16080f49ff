import { expect, test } from 'vitest';
import { crewToPlay, playTask } from '../tasks/agent-acts.js';

test('whatever an agent does with git, done is true, nothing is lost, and the next task runs', async () => {
  const world = await crewToPlay();
  const endings = new Set();
  // The last two each once showed a fault.
  for (const seed of [...Array.from({ length: 28 }, (_, at) => at + 1), 174, 199])
    endings.add(await playTask(world, seed));
  expect([...endings].sort()).toEqual(['answered', 'no-change', 'unfinished']);
});
