import { expect, onTestFinished, test } from 'vitest';
import { openDash } from '../support/dashboard.mjs';
import { labWorld, newMark, raiseLimit, turnsWith } from '../support/lab.mjs';

test('codex: the dashboard counts down to the end of a limit, ends it early, and shows the reply', async () => {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const mark = newMark();
  await world.open('A', '--command', 'codex');
  const dash = await openDash(world);
  onTestFinished(() => dash.close());
  const lift = raiseLimit('codex', { mark, seconds: 1800 });
  await world.cs('poke', 'A', `${mark} first`);
  await world.cs('poke', 'A', `${mark} second [[say It is **done**.]]`);
  const screen = await dash.shows(/1 limited[\s\S]*A .* 1 +rate-limit \d\dm\d\ds[\s\S]*R resume/);
  const [left, minutes] = screen.match(/rate-limit (\d\d)m\d\ds/);
  expect(Math.abs(Number(minutes) - 30)).toBeLessThan(4);
  await dash.shows(new RegExp(`(?!${left})rate-limit \\d\\dm`));
  expect(turnsWith(`${mark} second`)).toEqual([]);

  lift();
  await dash.press('R');
  await dash.shows('Last reply: It is');
  await dash.press('l');
  await dash.shows(/Last reply of A[\s\S]*\n It is done\./);
});
