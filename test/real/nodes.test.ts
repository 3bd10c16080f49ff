import { expect, onTestFinished, test } from 'vitest';
import { newWorld } from '../support/index.js';
import { labWorld, newMark, turnsWith, untilTurns } from '../support/lab.mjs';
import { Cable, Sshd } from '../support/sshd.mjs';

test('poke and ask reach a real claude on a node, once each, through a break in the link', async () => {
  const there = labWorld();
  onTestFinished(() => there.destroy());
  const sshd = await Sshd.start(there);
  onTestFinished(() => sshd.stop());
  const cable = await Cable.to(sshd);
  onTestFinished(() => cable.close());
  const here = newWorld();
  await sshd.addTo(here, 'mac', { port: cable.port });

  const mark = newMark();
  const texts = [`${mark} first`, `${mark} second [[sleep 2000]] [[say The answer is ${mark}.]]`];
  await here.cs('t', 'new', there.work, '--node', 'mac', '-t', 'A', '--command', 'claude');
  await here.cs('poke', '--node', 'mac', 'A', texts[0]);
  const asked = here.run(['ask', '--node', 'mac', 'A', '--timeout', '3m', texts[1]]);
  await untilTurns(mark, 2);
  cable.cut();

  expect(await asked).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(`The answer is ${mark}.`) });
  expect(turnsWith(mark).map(({ text, end }) => [text.trim(), end?.outcome])).toEqual(
    texts.map((text) => [`[from tester] ${text}`, 'done']),
  );
  expect(await there.tab('A')).toMatchObject({ agent: 'claude', queue_depth: 0 });
});
