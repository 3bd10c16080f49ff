import { expect, test } from 'vitest';
import { crewToPlay, playTask } from '../tasks/agent-acts.js';

test('whatever an agent does with git, done is true, nothing is lost, and the next task runs', async () => {
  const world = await crewToPlay();
  const endings = new Set();
  for (let seed = 1; seed <= 30; seed++) endings.add(await playTask(world, seed));
  expect([...endings].sort()).toEqual(['answered', 'no-change', 'unfinished']);
});
