import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import { expect, onTestFinished, test } from 'vitest';
import { Terminal } from '../support/attached-client.mjs';
import { CS, expectRefusal, newWorld } from '../support/index.js';
import { filesIn, gridOf, newTeam, TEAM, tabsOf, teamFile } from './support.js';

async function openForm(world) {
  const argv = ['sh', '-c', '"$@"; echo "exit $?"; exec cat', 'sh', process.execPath, CS, ...TEAM];
  const terminal = await Terminal.open(world, argv);
  onTestFinished(() => terminal.close());
  await terminal.shows('Set up a new one');
  return terminal;
}

test('the form sets up the team that the command would, and a mistake loses nothing', async () => {
  const world = newWorld();
  const terminal = await openForm(world);
  await terminal.type('\rcafé crew\t\t');
  await terminal.paste('Write "it".\n$(soon)');
  await terminal.type(`\t\t \t\t\x15${world.standinCommand('lead')}\tLeads.`);
  await terminal.type("\x0eSpare\x18\x0eLead\t\t\tA=1 B='two words'\x13");
  expect(await terminal.shows('duplicate of "@@Lead"')).toContain('Member 2');
  expect(readdirSync(world.work)).toEqual([]);

  await terminal.press('Escape');
  await terminal.shows('Set up a new one');
  await terminal.press('Enter', 'Up', 'Up', 'Up', 'C-u');
  await terminal.type('Shell\x13');
  expect(await terminal.shows('exit 0')).toMatch(/@@Lead +started\n@@Shell +started/);

  const files = filesIn(join(world.work, 'teams/café-crew'));
  expect(parse(files['config.toml']).members).toEqual([
    {
      handle: '@@Lead',
      command: world.standinCommand('lead'),
      is_lead: true,
      role: 'Leads.',
      position: { row: 0, col: 0 },
    },
    { handle: 'Shell', env: { A: '1', B: 'two words' }, position: { row: 0, col: 1 } },
  ]);
  expect(await gridOf(world, (await world.tab('@@Lead')).pane)).toEqual([['@@Lead', '@@Shell']]);
  await world.cs('t', 'wait', '-g', 'café crew');
  expect(world.prompts('lead')).toEqual([expect.stringContaining('Your role: Leads.')]);

  await world.cs(...TEAM, 'stop', 'teams/café-crew');
  await newTeam(world, files['config.toml'], '--brief', world.file('brief.md', 'Write "it".\n$(soon)'));
  expect(filesIn(join(world.work, 'team'))).toEqual(files);
});

test('the form finds a team to load, and shows a member that failed until a key is pressed', async () => {
  const world = newWorld();
  world.file(
    'work/docs/old crew/config.toml',
    teamFile([
      { handle: 'Lead', is_lead: true },
      { handle: 'Bad', command: 'exit 3' },
    ]),
  );
  world.file('work/docs/old crew/bootstrap.md', 'Ours.');
  const terminal = await openForm(world);
  await terminal.shows('› docs/old crew');
  await terminal.type('\x1b[Bnowhere\r');
  await terminal.shows('has no config.toml');
  await terminal.press('Up', 'Enter');
  expect(await terminal.shows('@@Bad did not start: it exited with code 3')).toContain('enter close');
  await terminal.press('Enter');
  await terminal.shows('exit 1');
  expect((await tabsOf(world)).map(({ name }) => name)).toEqual(['@@Host', '@@Lead', '@@Bad']);
});

test('leaving the form starts nothing, and without a terminal it is refused', async () => {
  const world = newWorld();
  const terminal = await openForm(world);
  await terminal.press('Down', 'Enter');
  await terminal.shows('Plans the work');
  await terminal.press('C-c');
  await terminal.shows('exit 0');
  expectRefusal(await world.run(TEAM), 2, /needs a terminal/);
  expectRefusal(await world.run([...TEAM, 'frob']), 2, /unknown command 'frob'/);
  expect([readdirSync(world.work), existsSync(`${world.socket}.cs`)]).toEqual([[], false]);
});
