import { expect, test } from 'vitest';
import { currentRun, item, listOf, project, startRun } from '../runs/support.js';
import { until } from '../support/index.js';

test('a task that keeps killing an agent that does other tasks well fails, and says that it exited', async () => {
  const world = project();
  const items = ['- [ ] Do killer.\n  [[do kill -9 $PPID]] [[then kill -9 $PPID]]'];
  const addOneUnlessFailed = async () => {
    const [killer, ...others] = (await currentRun(world))?.tasks ?? [];
    if (killer?.state === 'failed') return killer;
    if (others.some(({ state }) => state !== 'landed')) return false;
    items.push(item(world, `good-${items.length}`));
    await startRun(world, listOf(world, ...items), '--detach');
  };
  expect(await until(addOneUnlessFailed, 'the task to fail', 500_000)).toMatchObject({ reason: 'exited' });
});
