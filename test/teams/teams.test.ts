import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CS, expectRefusal, newWorld, ROOT, until } from '../support/index.js';
import { standInAgents } from '../support/stand-ins.js';
import { agent, filesIn, gridOf, newTeam, outcomes, TEAM, tabsOf, teamFile, withCheckout } from './support.js';

const pair = (world) => [
  agent(world, '@@Lead', { is_lead: true }),
  agent(world, '@@Tester', { role: 'Runs the tests.' }),
];
async function idle(world) {
  const { exitCode, stderr } = await world.run(['t', 'wait', '-g', 'crew', '--timeout', '90s']);
  if (exitCode === 0) return;
  const explained = await Promise.all((await tabsOf(world)).map(({ name }) => world.run(['explain', name])));
  throw new Error([stderr, ...explained.map(({ stdout }) => stdout)].join('\n'));
}
const load = async (world) => outcomes(await world.json(...TEAM, 'load', 'team'));
const promptCounts = (world) => ['@@Lead', '@@Tester'].map((handle) => world.prompts(handle).length);

test('new writes the folder, opens the tabs and tells each agent who it is; stop closes the members', async () => {
  const world = newWorld();
  const shell = { handle: 'Shell', command: ' ', env: { COLOUR: 'sea green' } };
  const toml = `# Ours.\n${teamFile([...pair(world), shell, { handle: 'Zsh', command: 'dash' }], { mcp_env: false })}`;
  const made = await newTeam(world, toml, '--brief', world.file('brief.md', 'Write the parser.\n'));
  expect([made.exitCode, made.stderr]).toEqual([0, '']);
  expect(made.stdout).toMatch(
    /^@@Host +started\n@@Lead +started\n@@Tester +started\n@@Shell +started\n@@Zsh +started$/,
  );

  const dir = join(world.work, 'team');
  const bootstrap = expect.stringMatching(/\*\*@@Tester\*\*.*Runs the tests\.[\s\S]*\nWrite the parser\.\n/);
  expect(filesIn(dir)).toEqual({
    'config.toml': toml,
    'bootstrap.md': bootstrap,
    tasks: null,
    journals: null,
    followups: null,
  });
  expect((await tabsOf(world)).map(({ name, group }) => `${group}/${name}`)).toEqual([
    'default/@@Host',
    ...['@@Lead', '@@Tester', '@@Shell', '@@Zsh'].map((name) => `crew/${name}`),
  ]);

  await idle(world);
  expect(world.prompts('@@Lead')).toEqual([expect.stringMatching(/You are @@Lead, the lead .*@@Host/)]);
  expect(world.prompts('@@Tester')).toEqual([
    expect.stringMatching(/You are @@Tester.*@@Lead.*\nYour role: Runs the tests\./),
  ]);
  expect(world.prompts('@@Tester')[0]).toContain(join(dir, 'bootstrap.md'));
  const { messages } = await world.json('queue', 'list', '--done');
  expect(messages.map(({ tab }) => tab).sort()).toEqual(['@@Lead', '@@Tester']);
  await world.cs('t', 'w', '-t', '@@Shell', '--submit', 'shell', 'echo "[$COLOUR/$CHAN_TAB_GROUP/$CHAN_MCP_SOCKET]"');
  await world.untilScreen((await world.tab('@@Shell')).pane, '[sea green/crew/]');

  const before = filesIn(dir);
  expectRefusal(await newTeam(world, teamFile(pair(world))), 1, /already has a config\.toml.*team load/);
  await world.open('guest', '-g', 'crew');
  world.file(join(dir, 'config.toml'), 'broken');
  expect(await world.cs(...TEAM, 'stop', 'team')).toBe('@@Lead\n@@Tester\n@@Shell\n@@Zsh');
  expect((await tabsOf(world)).map(({ name }) => name)).toEqual(['@@Host', 'guest']);
  expect(filesIn(dir)).toEqual({ ...before, 'config.toml': 'broken' });
  expect(await world.run([...TEAM, 'stop', 'team'])).toMatchObject({
    exitCode: 0,
    stderr: 'cs: no member was running',
  });
});

test('load starts nothing twice, even when run five times at once, and keeps an edited bootstrap.md', async () => {
  const world = newWorld();
  const dir = join(world.work, 'team');
  world.file(join(dir, 'config.toml'), teamFile(pair(world)));
  const loads = await Promise.all([1, 2, 3, 4, 5].map(() => load(world)));
  expect(loads.map((one) => one['@@Tester']).sort()).toEqual(['running', 'running', 'running', 'running', 'started']);
  await idle(world);
  expect(promptCounts(world)).toEqual([1, 1]);

  world.file(join(dir, 'bootstrap.md'), 'Edited.\n');
  await world.cs('t', 'close', '-t', '@@Tester');
  await world.killDaemon();
  // From another workspace too.
  const again = await world.run([...TEAM, 'load', '.', '--json'], { cwd: dir });
  expect(outcomes(JSON.parse(again.stdout))).toEqual({
    '@@Host': 'running',
    '@@Lead': 'running',
    '@@Tester': 'started',
  });
  await idle(world);
  expect(promptCounts(world)).toEqual([1, 2]);
  expect(readFileSync(join(dir, 'bootstrap.md'), 'utf8')).toBe('Edited.\n');
});

test('a daemon killed in the middle of new still leaves one tab and one prompt for each', async () => {
  const world = newWorld();
  await world.cs('t', 'list');
  const { pid } = await world.daemon();
  const making = newTeam(world, teamFile(pair(world)), '--json');
  await until(() => existsSync(join(world.work, 'team/config.toml')));
  process.kill(pid, 'SIGKILL');
  expect(await making).toMatchObject({ exitCode: 0, stderr: '' });
  await idle(world);
  expect((await tabsOf(world)).map(({ name }) => name)).toEqual(['@@Host', '@@Lead', '@@Tester']);
  expect(promptCounts(world)).toEqual([1, 1]);
});

test('members that fail are named, the others start, and load retries with the corrected file', async () => {
  const world = newWorld();
  await world.open('@@Taken');
  const [lead, tester] = pair(world);
  const broken = { ...tester, command: 'no-such-agent' };
  const made = await newTeam(world, teamFile([lead, broken, { handle: 'Taken' }]));
  expect(made.exitCode).toBe(1);
  expect(made.stdout).toMatch(/@@Lead +started\n@@Tester +failed\n@@Taken +failed/);
  expect(made.stderr.split('\n')).toEqual([
    expect.stringMatching(/^cs: @@Tester did not start: it exited with code 127 .*no-such-agent: command not found/),
    expect.stringMatching(/^cs: @@Taken did not start: .*already in this workspace/),
  ]);

  world.file('work/team/config.toml', teamFile([lead, tester]));
  expect(await load(world)).toMatchObject({ '@@Lead': 'running', '@@Tester': 'started' });
  await idle(world);
  expect(promptCounts(world)).toEqual([1, 1]);

  const rival = await world.run([...TEAM, 'new', 'rival', '--stdin'], { input: teamFile([lead]) });
  expect(rival).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/@@Lead .*in use by the team in .*\/team;/),
  });
  await world.cs(...TEAM, 'stop', 'rival');
  expect(await world.tab('@@Lead')).toBeDefined();
});

test('an agent behind a slow wrapper gets its prompt, and a program that is no agent gets nothing', async () => {
  const world = newWorld();
  const command = `until [ -e go ]; do sleep 0.1; done; ${world.standinCommand('@@Lead')}`;
  const members = [
    { handle: 'Lead', command, is_lead: true },
    { handle: 'Watcher', command: 'cat >typed' },
  ];
  expect((await newTeam(world, teamFile(members))).exitCode).toBe(0);
  await world.killDaemon();
  world.file('work/go', '');
  await until(() => world.prompts('@@Lead').length > 0);
  await idle(world);
  expect(world.prompts('@@Lead')).toEqual([expect.stringContaining('You are @@Lead')]);
  expect(readFileSync(join(world.work, 'typed'), 'utf8')).toBe('');
});

test("the caller's pane becomes the host, but a member that loads the team stays who it is", async () => {
  const world = newWorld();
  world.file('work/team/config.toml', teamFile([{ handle: 'Lead', is_lead: true }], { host_handle: 'Zoë' }));
  const loading = (log) => `${process.execPath} ${CS} terminal team load team >${log} 2>&1; echo ended >>${log}`;
  const logOf = (log) => until(() => readFileSync(join(world.work, log), 'utf8').match(/^(.*)\nended/s)?.[1]);
  const pane = await world.tmux('new-session', '-dP', '-F', '#{pane_id}', '-c', world.work, `${loading('first')}; sh`);
  expect(await logOf('first')).toMatch(/@@Zoë +adopted\n@@Lead +started/);
  expect(await world.tab('@@Zoë')).toMatchObject({ pane, group: 'default' });

  await world.cs('t', 'close', '-t', '@@Zoë');
  await world.cs('t', 'w', '-t', '@@Lead', '--submit', 'shell', loading('second'));
  expect(await logOf('second')).toMatch(/@@Zoë +started\n@@Lead +running/);
});

test('members with positions share a window as a grid, and one that comes back takes its place', async () => {
  const world = newWorld();
  world.file('home/.tmux.conf', 'set -g base-index 1\nset -g pane-base-index 1\n');
  const at = (handle, row, col) => ({ handle, position: { row, col } });
  const members = [
    at('D', 2, 5),
    { ...at('A', 0, 0), is_lead: true },
    at('C', 2, 0),
    at('#(touch ran)', 0, 1),
    at('E', 2, 7),
    { handle: 'Alone' },
  ];
  expect(await newTeam(world, teamFile(members, { auto_prefix_at: false }))).toMatchObject({ exitCode: 0, stderr: '' });
  const grid = [
    ['A', '#(touch ran)'],
    ['C', 'D', 'E'],
  ];
  expect(await gridOf(world, (await world.tab('A')).pane)).toEqual(grid);
  expect(await gridOf(world, (await world.tab('Alone')).pane)).toEqual([['Alone']]);

  for (const name of ['A', 'D']) await world.cs('t', 'close', '-t', name);
  await load(world);
  const { pane } = await world.tab('A');
  expect(await gridOf(world, pane)).toEqual(grid);
  const widths = (await world.tmux('list-panes', '-t', pane, '-F', '#{pane_width}')).split('\n').map(Number);
  expect(widths.map((width) => Math.round(width / 10))).toEqual([6, 6, 4, 4, 4]);
  expect((await world.tmux('list-windows', '-F', '#{window_name}')).split('\n').sort()).toEqual([
    '@@Host',
    'Alone',
    'crew',
  ]);
  expect(await world.tmux('list-panes', '-t', pane, '-F', '#{E:pane-border-format}')).toContain('#(touch ran)');
  expect(existsSync(join(world.work, 'ran'))).toBe(false);
});

test.each([['restore'], [...TEAM, 'load', 'team']])(
  'after the tmux server is lost, %s brings back the same tabs in their grid',
  async (...command) => {
    const world = newWorld();
    const members = pair(world).map((member, col) => ({ ...member, position: { row: 0, col } }));
    await newTeam(world, teamFile(members));
    await idle(world);
    const ids = async () =>
      (await tabsOf(world)).flatMap(({ group, session_id }) => (group === 'crew' ? session_id : []));
    const before = await ids();
    await world.killServer();
    await world.cs(...command);
    expect(await ids()).toEqual(before);
    const { pane } = await world.tab('@@Lead');
    await until(async () => String(await gridOf(world, pane)) === '@@Lead,@@Tester', 'the grid');
    expect(await world.cs('restore')).toBe('');
    if (command[0] === 'restore') return;
    // A stand-in has no conversation to resume, so it has to be told again.
    await idle(world);
    expect(promptCounts(world)).toEqual([2, 2]);
  },
);

test('a team of 32 starts even where its grid has no room', async () => {
  const world = newWorld();
  const members = Array.from({ length: 32 }, (_, row) => ({
    handle: `M${row}`,
    command: 'cat',
    is_lead: row === 0,
    position: { row, col: 0 },
  }));
  const made = await newTeam(world, teamFile(members));
  expect(made).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining('the grid was not made (it needs 20x192, and the window is 120x40)'),
  });
  expect(await tabsOf(world)).toHaveLength(33);
});

test('each example team file starts its team', async () => {
  const world = withCheckout(newWorld());
  for (const name of ['claude', 'codex', 'gemini'])
    world.file(`bin/${name}`, `#!/bin/sh\nexec ${world.standinCommand(name)}\n`, 0o755);
  world.env.PATH = `${world.root}/bin:${world.env.PATH}`;
  const examples = join(ROOT, 'templates/team/examples');
  expect(readdirSync(examples)).toHaveLength(3);
  world.file(`${world.home}/.gemini/settings.json`, '{ "mcpServers": { "chan": {} } }');
  for (const file of readdirSync(examples)) {
    const made = await world.run([...TEAM, 'new', 'team', '--config', join(examples, file)]);
    expect(made).toMatchObject({ exitCode: 0, stderr: '' });
    await world.cs(...TEAM, 'stop', 'team');
    rmSync(join(world.work, 'team'), { recursive: true });
  }
});

test('status shows each member, and a gemini without the MCP server is warned of', async () => {
  const world = newWorld();
  const gemini = `${standInAgents(world)}/gemini`;
  const made = await newTeam(
    world,
    teamFile([agent(world, '@@Lead', { is_lead: true }), { handle: '@@G', command: gemini }, agent(world, '@@Gone')]),
  );
  expect(made.stderr).toMatch(/@@G lacks the MCP server "chan".*`cs mcp install gemini`/);
  await world.cs('t', 'wait', '-t', '@@Lead');
  await world.cs('t', 'close', '-t', '@@Gone');
  const id = await world.cs('poke', '@@Lead', '--wait', 'Think [[sleep 600000]]');
  await world.untilTab('@@Lead', { state: 'busy' });
  world.file(`${world.home}/.gemini/settings.json`, '{ // mine\n"mcpServers": { "chan": {} } }');
  const { stdout, stderr } = await world.run([...TEAM, 'status']);
  expect([stdout, stderr]).toEqual([
    expect.stringMatching(`@@Lead +standin +busy +0 +- +${id} Think.*\\n@@G .*\\n@@Gone +- +not running`),
    '',
  ]);
  expect(await world.cs('t', 'team', 'st', 'team')).toBe('@@Lead\n@@G');
});
