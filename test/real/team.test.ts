import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { until } from '../support/index.js';
import { labWorld, newMark, turnsWith, untilTurns } from '../support/lab.mjs';
import { mcpCall } from '../support/mcp.mjs';
import { gridOf, outcomes, TEAM, teamFile } from '../teams/support.js';

const name = newMark();
const MEMBERS = [
  { handle: '@@Lead', command: 'claude --allowedTools=mcp__chan', is_lead: true, position: { row: 0, col: 0 } },
  { handle: '@@Coder', command: 'codex', role: 'Writes the code.', position: { row: 0, col: 1 } },
  { handle: '@@Tester', command: 'gemini --yolo', role: 'Runs the tests.', position: { row: 1, col: 0 } },
];

let world;
const settled = () => world.cs('t', 'wait', '-g', name, '--timeout', '3m', '--max-hold', '60s');
const said = (turns) => turns.map(({ agent, text }) => `${agent}: ${text.match(/\[from [^\]]+\] [^,[]*/)?.[0].trim()}`);

beforeAll(async () => {
  world = labWorld();
  await world.cs('mcp', 'install', 'gemini');
});
afterAll(() => world.destroy());

test('claude, codex and gemini start from one file, and each is told who it is once', async () => {
  const file = world.file('team.toml', teamFile(MEMBERS, { team_name: name }));
  const made = await world.json(...TEAM, 'new', name, '--config', file);
  expect(Object.values(outcomes(made))).toEqual(['started', 'started', 'started', 'started']);
  await Promise.all([1, 2].map(() => world.cs(...TEAM, 'load', name)));
  await settled();

  const turns = turnsWith(name);
  expect(said(turns).sort()).toEqual([
    'claude: [from cs] You are @@Lead',
    'codex: [from cs] You are @@Coder',
    'gemini: [from cs] You are @@Tester',
  ]);
  for (const { text } of turns) expect(text).toContain(join(world.work, name, 'bootstrap.md'));
  expect(await gridOf(world, made.members[0].tab.pane)).toEqual([['@@Lead', '@@Coder'], ['@@Tester']]);
});

test('the lead pokes each worker, each pokes back, and the lead surveys the host', async () => {
  const mark = newMark();
  const host = await attachClient(world, (await world.tab('@@Host')).pane, { columns: 120, rows: 40 });
  onTestFinished(() => host.close());
  const poke = (id, text) => mcpCall('ask_agent', { id, text: `${mark} ${text}`, wait: false });
  const survey = mcpCall('ask_human', { body: 'Ship the parser?', options: ['Ship', 'Hold'], followup: true });
  const tasks = [
    poke('@@Coder', `write ${poke('@@Lead', 'written')}`),
    poke('@@Tester', `test ${poke('@@Lead', `tested ${survey}`)}`),
  ];
  await world.cs('poke', '@@Lead', '--from', '@@Host', `${mark} go ${tasks.join(' ')}`);

  await host.shows('Ship the parser?');
  // It takes keys only after a pause.
  await host.shows('❯ [1] Ship');
  await host.type('f');
  await host.shows('Your answer');
  await host.type('After the docs.\x13');
  await untilTurns(mark, 5);
  await settled();

  expect(said(turnsWith(mark)).sort()).toEqual([
    `claude: [from @@Coder] ${mark} written`,
    `claude: [from @@Host] ${mark} go`,
    `claude: [from @@Tester] ${mark} tested`,
    `codex: [from @@Lead] ${mark} write`,
    `gemini: [from @@Lead] ${mark} test`,
  ]);
  const followups = join(world.work, name, 'followups');
  const path = await until(
    () => readFileSync(process.env.LAB_LOG, 'utf8').match(`${followups}/[\\w@.-]+\\.md`)?.[0],
    'the lead to be given the answer',
  );
  expect(readFileSync(path, 'utf8')).toContain('After the docs.');
});

test('the lead gives tasks to the group, and gets each result with no worker sending it', async () => {
  const mark = newMark();
  const give = (word) =>
    mcpCall('ask_agent', { group: name, text: `${mark}_task [[say ${mark}_${word}]]`, forward: true });
  await world.cs('ask', '@@Lead', ['one', 'two', 'three'].map(give).join(' '));
  await world.cs('queue', 'wait', '-g', name);
  const results = turnsWith(mark).filter(({ text }) => text.includes('Reply to'));
  expect(
    results
      .flatMap(({ agent, text }) => text.match(new RegExp(`(?<=${mark}_)\\w+`, 'g')).map((word) => `${agent} ${word}`))
      .sort(),
  ).toEqual(['claude one', 'claude three', 'claude two']);
  const status = await world.run([...TEAM, 'status', name]);
  expect(status).toMatchObject({
    stdout: expect.stringMatching(/@@Tester +gemini +idle.*\nPool: \d of \d done$/),
    stderr: '',
  });
  expect(await world.cs(...TEAM, 'stop', name)).toBe('@@Lead\n@@Coder\n@@Tester');
});
