import { CS, World } from '../support/world.mjs';
import { medians, wholeProcess } from './measure.mjs';

export default async function* () {
  const world = new World();
  try {
    await world.standin('agent');
    const node = (...args) => wholeProcess(world, process.execPath, args);
    const tasks = [node('-e', '0'), node(CS, 'poke', 'agent', 'hello'), node(CS, 't', 'l')];
    const [baseline, poke, list] = await medians(41, tasks, () => world.cs('t', 'wait', '-t', 'agent'));
    yield { measure: '`cs poke`, whole process', value: poke, baseline, against: '`node -e 0`', target: 1.5 };
    yield { measure: '`cs t l`, whole process', value: list, baseline, against: '`node -e 0`', target: 1.5 };
  } finally {
    await world.destroy();
  }
}
