import { copyReceipt, withDatabase } from '../support/database.mjs';
import { CS, World } from '../support/world.mjs';
import { inWorld, median, medians, residentMb, timed, wholeProcess } from './measure.mjs';

const RECEIPTS = 100_000;
const REPORTED = 10_000;

async function startOf(world) {
  await world.cs('daemon', 'stop');
  return timed(wholeProcess(world, process.execPath, [CS, 't', 'l']));
}

async function reportIn(world) {
  await world.standin('agent');
  const [{ id }] = (await world.json('ask', 'agent', 'hello')).messages;
  await withDatabase(world, (database) => copyReceipt(database, id, REPORTED, 3000));
  if (!(await world.cs('report')).includes(`${REPORTED + 1} answered`)) throw new Error('the report lacks receipts');
  const node = (...args) => wholeProcess(world, process.execPath, args);
  const [value, baseline] = await medians(21, [node(CS, 'report'), node('-e', '0')]);
  return { measure: '10,000 receipts: `cs report`', value, baseline, against: '`node -e 0`', target: 10 };
}

export default async function* () {
  yield await inWorld(new World(), reportIn);

  const [empty, full] = [new World(), new World()];
  try {
    for (const world of [empty, full]) await world.standin('agent');
    const [{ id }] = (await full.json('ask', 'agent', 'hello')).messages;
    await withDatabase(full, (database) => copyReceipt(database, id, RECEIPTS, 3000));

    const starts = [[], []];
    for (let round = 0; round < 9; round++)
      for (const [index, world] of [empty, full].entries()) starts[index].push(await startOf(world));
    const [baseline, value] = starts.map(median);
    yield {
      measure: '100,000 receipts: from no daemon to an answer',
      value,
      baseline,
      against: 'with none',
      target: 1.5,
    };

    const cs = (...args) => wholeProcess(full, process.execPath, [CS, ...args]);
    const [tabs, newest] = await medians(41, [cs('t', 'l'), cs('queue', 'list', '--done', '--limit', '100')]);
    const measure = '100,000 receipts: `cs queue list --done --limit 100`';
    yield { measure, value: newest, baseline: tabs, against: '`cs t l`', target: 1.5 };

    const all = await timed(() => full.run(['queue', 'list', '--done'], { stdout: 'ignore' }));
    yield { measure: '100,000 receipts: listing them all', value: all };
    const mb = residentMb((await full.daemon()).pid);
    yield { measure: '100,000 receipts: memory, after that', value: mb, unit: 'MB', target: 100 };
  } finally {
    for (const world of [empty, full]) await world.destroy();
  }
}
