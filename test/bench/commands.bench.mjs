import { CS, World } from '../support/world.mjs';
import { medians, wholeProcess } from './measure.mjs';

/** The least that a Node program can do to poke: one request on the daemon's socket, and its answer. */
const bareClient = ({ socket, work }) => `
  process.exitCode = 1;
  const params = { selector: { name: 'agent' }, content: { as: 'poke', text: 'hello' } };
  const caller = { cwd: ${JSON.stringify(work)}, user: 'tester' };
  const socket = require('node:net').connect(${JSON.stringify(`${socket}.cs/daemon.sock`)});
  socket.write(JSON.stringify({ id: 'p' + Date.now(), method: 'queue.send', params, caller, protocol: 1 }) + '\\n');
  socket.on('data', (answer) => process.exit(JSON.parse(answer).result ? 0 : 1));`;

export default async function* () {
  const world = new World();
  try {
    await world.standin('agent');
    const node = (...args) => wholeProcess(world, process.execPath, args);
    const rows = [
      { measure: '`cs poke`, whole process', task: node(CS, 'poke', 'agent', 'hello'), target: 1.8 },
      {
        measure: 'Its floor: six lines of Node that send the request',
        task: node(world.file('bare.cjs', bareClient(world))),
      },
      { measure: '`cs t l`, whole process', task: node(CS, 't', 'l'), target: 1.5 },
    ];
    const tasks = [node('-e', '0'), ...rows.map(({ task }) => task)];
    const [baseline, ...values] = await medians(41, tasks, () => world.cs('t', 'wait', '-t', 'agent'));
    yield* rows.map((row, at) => ({ ...row, value: values[at], baseline, against: '`node -e 0`' }));
  } finally {
    await world.destroy();
  }
}
