import { labWorld, newMark, turnsWith } from '../support/lab.mjs';
import { connectedClient } from '../support/socket-client.mjs';
import { CS, until, World } from '../support/world.mjs';
import { cpuMs, inWorld, median, medians, timed, wholeProcess } from './measure.mjs';

const POOL = ['-g', 'crew', '--any'];
const HANDED_OUT = 90;

const linesOf = (count, text) => Array.from({ length: count }, (_, at) => text(at)).join('\n');

async function crewIn(world, count, command) {
  await world.cs('t', 'new', '-t', 'w', '--count', `${count}`, '-g', 'crew', '--command', command);
  await world.cs('t', 'wait', '-g', 'crew');
}

async function rateIn(world) {
  await crewIn(world, 3, 'claude');
  await world.cs('ask', '-g', 'crew', 'warm up');
  const mark = newMark();
  const file = world.file(
    'tasks.txt',
    linesOf(30, (at) => `${mark} ${at} [[sleep 3000]]`),
  );
  const value = await timed(async () => {
    await world.cs('poke', ...POOL, '--each', file);
    await world.cs('queue', 'wait', '-g', 'crew');
  });
  if (turnsWith(mark).length !== 30) throw new Error('the tasks were not each done once');
  return {
    measure: '30 tasks of 3 s on three claudes',
    value,
    baseline: 30_000,
    against: 'with no gap',
    target: 1 / 0.9,
  };
}

async function storingIn(world) {
  await crewIn(world, 1, world.standinCommand('w'));
  await world.cs('queue', 'pause', '-g', 'crew');
  const file = world.file(
    'tasks.txt',
    linesOf(10_000, (at) => `Add tests for module ${at}, and mend what they find.`),
  );
  const node = (...args) => wholeProcess(world, process.execPath, args)();
  const store = (round) => node(CS, 'poke', ...POOL, '--each', file, `--dedupe-key=${round}`);
  const [value, baseline] = await medians(5, [store, () => node('-e', '0')], () =>
    world.cs('queue', 'clear', '-g', 'crew'),
  );
  return { measure: '`--each` with 10,000 tasks', value, baseline, against: '`node -e 0`', target: 100 };
}

/** The daemon's processor time for each task, and the time from one turn's end to the next one's start. */
async function handingOut(world, waiting) {
  await crewIn(world, 1, world.standinCommand('w'));
  await world.cs('queue', 'pause', '-g', 'crew');
  await world.cs(
    'poke',
    ...POOL,
    '--each',
    world.file(
      'tasks.txt',
      linesOf(waiting, (at) => `task ${at}`),
    ),
  );
  const client = await connectedClient(world);
  const { pid } = await world.daemon();
  const before = cpuMs(pid);
  await client.call('queue.resume', { selector: { group: 'crew' } });
  await until(() => world.prompts('w').length >= HANDED_OUT, 'the tasks', 300_000);
  const cost = (cpuMs(pid) - before) / world.prompts('w').length;
  client.close();
  const times = world.events('w').map(({ time }) => time);
  return { cost, gap: median(times.flatMap((time, at) => (at > 0 && at % 2 === 0 ? time - times[at - 1] : []))) };
}

export default async function* () {
  yield await inWorld(labWorld(), rateIn);
  yield await inWorld(new World(), storingIn);
  const few = await inWorld(new World(), (world) => handingOut(world, 100));
  const many = await inWorld(new World(), (world) => handingOut(world, 10_000));
  for (const [key, words] of Object.entries({ gap: 'time', cost: "the daemon's processor" }))
    yield {
      measure: `Handing out a task with 10,000 waiting: ${words}`,
      value: many[key],
      baseline: few[key],
      against: 'with 100',
      target: 2,
    };
}
