import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { newWorld, until } from '../support/index.js';
import { agent, filesIn, git, gridOf, TEAM, tabsOf, teamFile, withCheckout } from './support.js';

const NASTY = `it's "$(touch ran)" \`touch ran\` $HOME \\n %s {{lead}} $& é;`;
const BRIEF = `${NASTY}\nEOF\n'EOF'\nEND\ntouch ran\n\\\n\t-e '\n`;
const DIR = `-team ${NASTY}`;
const [LEAD, TESTER, SHELL] = ['-L', 'T', 'EOF'].map((start) => `${start} '$(touch ran)' \`touch ran\``);

function nastyTeam(world) {
  world.config('[presets.plain]\nharness = "terminal"\nenv = { FROM_PRESET = "yes" }\nprompt = "env >shell.env"\n');
  const members = [
    agent(world, LEAD, { is_lead: true, role: BRIEF, position: { row: 0, col: 1 } }),
    agent(world, TESTER, { worktree: true, position: { row: 0, col: 0 } }),
    { handle: SHELL, preset: 'plain', env: { NASTY, EMPTY: '' } },
  ];
  const keys = {
    team_name: NASTY,
    host_handle: `H ${NASTY}`,
    host_name: 'EOF\ntouch ran',
    auto_prefix_at: false,
    mcp_env: false,
  };
  const config = world.file('team.toml', `\ufeff${teamFile(members, keys).replaceAll('\n', '\r\n')}`);
  return ['--config', config, '--brief', world.file('brief.md', BRIEF), '--', DIR];
}

const runScript = (world, shell, script) =>
  execa(shell, [world.file('start.sh', script)], { cwd: world.home, env: world.env, extendEnv: false, reject: false });

/** All that a team is, without what differs from one world to the next. */
async function teamIn(world) {
  await world.cs('t', 'wait', '-g', NASTY, '--timeout', '90s');
  const tabs = await tabsOf(world);
  const variables = await until(() => readFileSync(join(world.work, 'shell.env'), 'utf8'));
  const team = {
    files: filesIn(join(world.work, DIR)),
    tabs: tabs.map(({ name, group, agent, cwd, workspace }) => ({ name, group, agent, cwd, workspace })),
    grid: await gridOf(world, tabs[1].pane),
    prompts: [world.prompts(LEAD), world.prompts(TESTER)],
    variables: variables
      .split('\n')
      .filter((line) => /^(NASTY|EMPTY|FROM_PRESET|CHAN_(TAB|MCP))/.test(line))
      .sort(),
    branches: git(world, world.work, 'branch', '--format=%(refname)'),
    ran: readdirSync(world.root, { recursive: true }).filter((path) => /(^|\/)ran$/.test(path)),
  };
  return JSON.parse(JSON.stringify(team).replaceAll(world.root, '/world'));
}

test('the script, run by sh, gives the same files and tabs as the command', async () => {
  const [byCommand, byScript] = [withCheckout(newWorld()), withCheckout(newWorld())];
  await byCommand.cs(...TEAM, 'new', ...nastyTeam(byCommand));
  const expected = await teamIn(byCommand);
  expect(expected).toMatchObject({
    ran: [],
    grid: [[TESTER, LEAD]],
    variables: expect.arrayContaining([`NASTY=${NASTY}`, 'FROM_PRESET=yes']),
  });
  expect(expected.tabs.map(({ name }) => name)).toEqual([`H ${NASTY}`, LEAD, TESTER, SHELL]);
  expect(expected.files['bootstrap.md']).toContain(BRIEF);
  expect(expected.prompts).toEqual([[expect.stringContaining(BRIEF.trim())], [expect.stringContaining(TESTER)]]);

  const script = await byScript.cs(...TEAM, 'new', '--script', ...nastyTeam(byScript));
  expect([join(byScript.work, DIR), byScript.socket, `${byScript.socket}.cs`].filter(existsSync)).toEqual([]);
  expect(await runScript(byScript, 'sh', script)).toMatchObject({ exitCode: 0, stderr: '' });
  expect(await teamIn(byScript)).toEqual(expected);

  expect(await runScript(byScript, 'sh', script)).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('never overwritten'),
  });
  const loading = await byScript.cs(...TEAM, 'load', '--script', '--', DIR);
  for (const shell of ['bash', 'zsh'])
    expect(await runScript(byScript, shell, loading)).toMatchObject({ exitCode: 0, stderr: '' });
  expect(await teamIn(byScript)).toEqual(expected);
});

test("load's script puts back what is missing, names a member that fails and exits 1", async () => {
  const world = newWorld();
  world.file(
    'work/team/config.toml',
    teamFile([{ handle: 'Broken', command: 'exit 7', is_lead: true }, { handle: 'Fine' }]),
  );
  const script = await world.cs(...TEAM, 'load', 'team', '--script');
  expect(readdirSync(join(world.work, 'team'))).toEqual(['config.toml']);
  const ran = await runScript(world, 'sh', script);
  expect(ran).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/^cs: @@Broken did not start: it exited with code 7/),
  });
  await world.untilTab('@@Fine', { state: 'idle' });

  const files = filesIn(join(world.work, 'team'));
  rmSync(join(world.work, 'team/bootstrap.md'));
  await world.run([...TEAM, 'load', 'team']);
  expect(filesIn(join(world.work, 'team'))).toEqual(files);
});
