// What must hold under any settings. `command` is given the world, and returns what starts the agent.
import { join } from 'node:path';
import { attachClient } from '../support/attached-client.mjs';
import { labWorld, newMark, turnsWith } from '../support/lab.mjs';

export async function opened(command, onTestFinished) {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  const { pane } = await world.open('A', '--command', command(world));
  return { world, pane };
}

export async function takesMessagesWhole([, command, columns], { expect, onTestFinished }) {
  const { world, pane } = await opened(command, onTestFinished);
  await world.tmux('resize-window', '-t', pane, '-x', String(columns));
  const mark = newMark();
  const texts = [
    `[[say One.]] ${mark}`,
    `[[say Two.]] ${mark}\nand a second line that is long enough to be wrapped in a narrow pane`,
  ];
  for (const [index, text] of texts.entries()) {
    const { stdout, stderr } = await world.run(['ask', 'A', '--timeout', '2m', text]);
    expect(stdout, `${stderr}\n${await world.screen(pane)}`).toBe(['One.', 'Two.'][index]);
  }
  expect(turnsWith(mark).map(({ text }) => text.trim())).toEqual(texts.map((text) => `[from tester] ${text}`));
}

export async function takesTextInNormalMode([, command, normal], { expect, onTestFinished }) {
  const { world, pane } = await opened(command, onTestFinished);
  await world.untilTab('A', { state: 'idle' });
  await world.tmux('send-keys', '-t', pane, 'Escape');
  await world.untilScreen(pane, normal);
  const mark = newMark();
  const { stderr } = await world.run(['ask', 'A', '--timeout', '1m', `dd ${mark}`]);
  const heard = turnsWith(mark).map(({ text }) => text.trim());
  expect(heard, `${stderr}\n${await world.screen(pane)}`).toEqual([`[from tester] dd ${mark}`]);
}

export async function worksUnwatched(agent, { expect, onTestFinished }) {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  world.file(join(world.home, '.tmux.conf'), 'set -g focus-events on\n');
  const { pane: shell } = await world.open('shell');
  const { pane } = await world.open('A', '--command', agent);
  const ask = (word) => world.cs('ask', 'A', '--timeout', '2m', `[[say ${word}]]`);
  expect(await ask('Unseen.')).toBe('Unseen.');
  const person = await attachClient(world, pane, { columns: 120, rows: 40 });
  onTestFinished(() => person.close());
  await person.shows('Unseen.');
  await world.tmux('select-window', '-t', shell);
  expect(await ask('Left.')).toBe('Left.');
  await world.tmux('select-window', '-t', pane, ';', 'detach-client', '-t', person.name);
  expect(await ask('Detached.')).toBe('Detached.');
}
