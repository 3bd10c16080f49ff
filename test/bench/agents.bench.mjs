import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as delay } from 'node:timers/promises';
import { labWorld, newMark, turnsWith, untilTurns } from '../support/lab.mjs';
import { CS } from '../support/world.mjs';
import { inWorld, median } from './measure.mjs';

const ROUNDS = 15;
const GAP_TARGET_MS = { claude: 250, codex: 250, gemini: 600 };

const rival = `
  import { create } from ${JSON.stringify(import.meta.resolve('@composio/ao-plugin-runtime-tmux'))};
  await create().sendMessage({ id: process.argv[2] }, process.argv[3]);`;

/** From starting the sender's process to the model's receiving the prompt. */
async function callToModel(world, args) {
  const mark = newMark();
  const env = { ...world.env, TMUX: `${world.socket},0,0` };
  const start = Date.now();
  await once(spawn(process.execPath, [...args, mark], { env, cwd: world.work, stdio: 'ignore' }), 'exit');
  // Reading the model's log any sooner would take a core from the agent.
  await delay(500);
  const [{ time }] = await untilTurns(mark, 1);
  await world.cs('t', 'wait', '-t', 'A');
  return time - start;
}

async function gapBetweenTurns(world) {
  const mark = newMark();
  for (let turn = 0; turn <= ROUNDS; turn++)
    await world.cs('poke', 'A', `${mark} ${turn} [[sleep ${turn === 0 ? 2500 : 400}]]`);
  await world.cs('t', 'wait', '-t', 'A');
  const turns = turnsWith(mark);
  return median(turns.slice(1).map(({ time }, index) => time - turns[index].end.time));
}

export default async function* () {
  for (const [agent, target] of Object.entries(GAP_TARGET_MS)) {
    yield* await inWorld(labWorld(), async (world) => {
      const { pane } = await world.open('A', '--command', agent);
      await world.cs('ask', 'A', 'warm up');
      const rows = [
        {
          measure: `End of a turn to the next poke at the model, ${agent}`,
          value: await gapBetweenTurns(world),
          target,
        },
      ];
      if (agent === 'gemini') return rows;

      const [ours, theirs] = [[], []];
      const script = world.file('rival.mjs', rival);
      for (let round = 0; round < ROUNDS; round++) {
        ours.push(await callToModel(world, [CS, 'poke', 'A']));
        theirs.push(await callToModel(world, [script, pane]));
      }
      const against = "ao-plugin-runtime-tmux's `sendMessage`";
      return [
        ...rows,
        {
          measure: `Call to model, idle ${agent}`,
          value: median(ours),
          baseline: median(theirs),
          against,
          target: 0.6,
        },
      ];
    });
  }
}
