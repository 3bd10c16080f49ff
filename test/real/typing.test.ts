import { setTimeout as delay } from 'node:timers/promises';
import { test } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { until } from '../support/index.js';
import { ALL_AGENTS, interrupt, labWorld, newMark, release, turnsWith, untilTurns } from '../support/lab.mjs';
import { seeded } from '../support/seeded.mjs';

const ROUNDS = Number(process.env.TYPING_ROUNDS ?? 2);

async function attended(agent, onTestFinished) {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const { pane } = await world.open('A', '--command', agent);
  const person = await attachClient(world, pane, { columns: 120, rows: 40 });
  onTestFinished(() => person.close());
  return { world, pane, person };
}

// One at a time, as on a loaded machine the person's first key would come too late.
test.for(ALL_AGENTS)(
  `%s: a person who starts typing just after a turn goes before the poke that waits, ${ROUNDS} times`,
  { timeout: 300_000 + 30_000 * ROUNDS },
  async (agent, { expect, onTestFinished }) => {
    const { world, pane, person } = await attended(agent, onTestFinished);
    const random = seeded(12);
    const mark = newMark();
    const poke = (round) => `[[await ${mark}-${round}]]`;
    const said = [`[from tester] ${poke(0)}`];
    const heard = async () => (await untilTurns(mark, said.length)).map(({ text }) => text.trim());
    await world.cs('poke', 'A', poke(0));
    await heard();

    for (let round = 0; round < ROUNDS; round++) {
      await world.cs('poke', 'A', poke(round + 1));
      release(`${mark}-${round}`);
      const reply = await until(() => turnsWith(poke(round))[0].end?.said);
      await world.untilScreen(pane, reply);
      // This waits for nothing: it is the moment at which they begin.
      await delay(300 * random());
      const draft = `my own words ${mark} number ${round}`;
      for (const keys of [draft[0], draft[1], draft.slice(2)]) await person.press('-l', keys);
      await person.shows(draft);
      await world.untilTab('A', { hold: 'draft' });
      expect(await heard()).toEqual(said);

      said.push(draft, `[from tester] ${poke(round + 1)}`);
      // An Enter that is read together with the text is a new line to some.
      await until(async () => {
        if (turnsWith(draft).length > 0) return true;
        if ((await world.json('explain', 'A')).signals.composer === 'holds a draft') await person.press('Enter');
      }, 'the draft to be submitted');
      expect(await heard()).toEqual(said);
    }

    // A script's Escape is no person's, though one is attached.
    const [last, next] = [poke(ROUNDS), newMark()];
    release(`${mark}-${ROUNDS}`);
    await until(() => turnsWith(last)[0].end);
    await world.cs('poke', 'A', `[[stream 60000]] ${next}`);
    await untilTurns(next, 1);
    const waiting = await world.cs('poke', 'A', '[[say Waited.]]');
    await interrupt(world, agent, next);
    const { stdout, stderr } = await world.run(['ask', 'A', '--max-hold', '15s', '[[say Free.]]']);
    expect(stdout, stderr).toBe('Free.');
    expect((await world.json('queue', 'show', waiting)).reply).toBe('Waited.');
  },
);

test.concurrent('claude: after their Escape a person speaks first', async ({ expect, onTestFinished }) => {
  const { world, person } = await attended('claude', onTestFinished);
  const mark = newMark();
  await world.cs('poke', 'A', `[[stream 60000]] ${mark}`);
  await untilTurns(mark, 1);
  await person.shows(/^● /m);
  await world.cs('poke', 'A', `git push ${mark}`);
  await person.press('Escape');
  await world.untilTab('A', { hold: 'typing', state: 'idle' });
  // Well past the pause that follows any key.
  expect((await world.run(['t', 'wait', '-t', 'A', '--timeout', '5s'])).exitCode).toBe(124);
  expect(turnsWith(mark)).toHaveLength(1);

  await person.paste(`not that ${mark}`);
  await person.shows(`not that ${mark}`);
  await person.press('Enter');
  const turns = await untilTurns(mark, 3);
  expect(turns.slice(1).map(({ text }) => text.trim())).toEqual([`not that ${mark}`, `[from tester] git push ${mark}`]);
});
