import { execa } from 'execa';
import { labWorld, newMark, turnsWith } from '../support/lab.mjs';
import { inWorld, median, medians } from './measure.mjs';

const ROUNDS = 15;
const ONE_SHOT = { claude: ['-p'], codex: ['exec', '--skip-git-repo-check'] };

async function againstOneShot(world, agent) {
  const options = { env: world.env, extendEnv: false, cwd: world.work, stdin: 'ignore' };
  const tasks = [() => world.cs('ask', 'A', 'hello'), () => execa(agent, [...ONE_SHOT[agent], 'hello'], options)];
  const [value, baseline] = await medians(ROUNDS, tasks, () => world.cs('t', 'wait', 'A'));
  const against = `\`${agent} ${ONE_SHOT[agent][0]}\``;
  return { measure: `\`cs ask\`, whole process, ${agent}`, value, baseline, against, target: 0.7 };
}

async function receiptAfterTurn(world, agent) {
  const lags = [];
  for (let round = 0; round < ROUNDS; round++) {
    const mark = newMark();
    const { messages } = await world.json('ask', 'A', `${mark} [[sleep ${500 + 37 * round}]]`);
    lags.push(Date.parse(messages[0].finished_at) - turnsWith(mark)[0].end.time);
  }
  return { measure: `End of a turn to its receipt, ${agent}`, value: median(lags), target: 250 };
}

export default async function* () {
  for (const [agent, measure] of Object.entries({
    claude: againstOneShot,
    codex: againstOneShot,
    opencode: receiptAfterTurn,
  }))
    yield await inWorld(labWorld(), async (world) => {
      await world.open('A', '--command', agent);
      await world.cs('ask', 'A', 'warm up');
      return measure(world, agent);
    });
}
