// The agents with their own defaults: their real models, update checks, permission modes and background servers.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { test } from 'vitest';
import { markSettings } from '../../src/agents/arguments.js';
import { DRIVERS } from '../../src/agents/drivers.js';
import { until } from '../support/index.js';
import {
  EVERY_VERSION,
  labWorld,
  modelEvents,
  newMark,
  profileOf,
  release,
  requestsWith,
  turnsWith,
  untilTurns,
  wordsInConversation,
} from '../support/lab.mjs';
import { mcpCall } from '../support/mcp.mjs';

const DEFAULTS = join(process.env.LAB_ROOT, 'defaults');

function defaultWorld(onTestFinished) {
  const world = labWorld({ PATH: `${DEFAULTS}/bin:${process.env.PATH}` });
  onTestFinished(() => world.destroy());
  world.env.XDG_CONFIG_HOME = join(DEFAULTS, 'home/.config');
  return world;
}

test.for(EVERY_VERSION)(
  '%s answers, uses a tool, begins afresh and is resumed, as it comes',
  async (agent, { expect, onTestFinished }) => {
    const [world, mark] = [defaultWorld(onTestFinished), newMark()];
    await world.open('A', '--command', agent);
    const ask = async (...args) =>
      (await world.json('ask', 'A', '--timeout', '3m', '--max-hold', '10s', ...args)).messages[0];
    expect(await ask(`${mark}_old [[say Hello.]]`)).toMatchObject({ reply: 'Hello.', reply_source: 'transcript' });
    expect(
      await ask('--fresh', `${mark}_one ${agent === 'kimi' ? '[[tool Glob {"pattern":"*"}]]' : '[[do pwd]]'}`),
    ).toMatchObject({
      state: 'answered',
      reply_source: 'transcript',
    });
    await world.cs('t', 'restart', '-t', 'A', '--resume');
    expect(await ask(`${mark}_two [[say Resumed.]]`)).toMatchObject({ reply: 'Resumed.', shared: false });
    expect(wordsInConversation(mark)).toEqual(['one', 'two']);
  },
);

test.for(['codex', 'opencode2'])(
  "%s: the work lasts until its real model's helper has ended",
  async (agent, { expect, onTestFinished }) => {
    const [world, mark] = [defaultWorld(onTestFinished), newMark()];
    await world.open('A', '--command', agent === 'codex' ? 'codex -s danger-full-access -a never' : agent);
    await world.cs('ask', 'A', `[[subagent 4000]] [[helper-does touch ${mark}]]`);
    expect(existsSync(join(world.work, mark))).toBe(true);
  },
);

test('copilot on autopilot answers with its summary', async ({ expect, onTestFinished }) => {
  const world = defaultWorld(onTestFinished);
  await world.open('A', '--command', 'copilot --autopilot --allow-all');
  expect(await world.cs('ask', 'A', '[[tool task_complete {"summary":"All is done."}]]')).toBe('All is done.');
});

/** A home in which codex is signed in as a subscriber. The token is made up, and only the mock ever receives it. */
function subscribersHome(world, model) {
  const claims = {
    exp: 4102444800,
    'https://api.openai.com/auth': { chatgpt_plan_type: 'plus', chatgpt_account_id: 'lab' },
  };
  const token = [{ alg: 'none' }, claims, {}]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const tokens = { id_token: token, access_token: token, refresh_token: 'made-up', account_id: 'lab' };
  world.file('codex/auth.json', JSON.stringify({ auth_mode: 'chatgpt', tokens, last_refresh: new Date() }));
  const own = `model = "${model}"\nchatgpt_base_url = "${process.env.LAB_URL}/codex/backend-api"\nfeatures.plugins = false\nfeatures.apps = false\n`;
  const settings = readFileSync(join(DEFAULTS, 'home/.codex/config.toml'), 'utf8');
  return dirname(world.file('codex/config.toml', own + settings.replace(/^env_key.*/m, 'requires_openai_auth = true')));
}

test("codex's offers of an update and a newer model do not stop a message that persists", async ({
  expect,
  onTestFinished,
}) => {
  const [world, mark] = [labWorld(), newMark()];
  onTestFinished(() => world.destroy());
  world.env.CODEX_HOME = subscribersHome(world, 'gpt-5.6-sol');
  world.file('codex/version.json', JSON.stringify({ latest_version: '99.0.0', last_checked_at: new Date() }));
  await world.open('A', '--command', 'codex');
  expect((await world.run(['ask', 'A', '--max-hold', '3s', 'not persisting'])).exitCode).toBe(4);
  expect((await world.json('dialog', 'list'))[0].text).toMatch(/Update available/);

  const asking = world.cs('ask', 'A', '--persist', '--timeout', '2m', `${mark}_one [[await ${mark}]]`);
  await untilTurns(mark, 1);
  process.kill(await world.pidOf('A'), 'SIGKILL');
  release(mark);
  await asking;
  const models = requestsWith(`${mark}_one`)
    .filter((line) => line.includes('cut short'))
    .map((line) => JSON.parse(line).body.model);
  expect(models).toContain('gpt-5.6-sol');
  expect(await world.cs('t', 'log', 'A', '--from-byte', '0')).toMatch(/Use\s*existing\s*model/);
});

test.for(['opencode', 'opencode2', 'kilo'])(
  '%s: three that first start together all start',
  async (agent, { expect, onTestFinished }) => {
    const world = labWorld();
    onTestFinished(() => world.destroy());
    await world.cs('new', agent, '-t', 'w', '--count', '3');
    const replies = [1, 2, 3].map((at) => world.cs('ask', `w-${at}`, '--timeout', '4m', `[[say I am ${at}.]]`));
    expect(await Promise.all(replies)).toEqual(['I am 1.', 'I am 2.', 'I am 3.']);
  },
);

test.for(['opencode', 'opencode2'])(
  '%s, set to ask before commands, asks before exec_in_terminal',
  async (agent, { expect, onTestFinished }) => {
    const [world, mark] = [labWorld(), newMark()];
    onTestFinished(() => world.destroy());
    await world.open('shell');
    await world.open('A', '--command', agent);
    await world.cs('ask', 'A', 'hello');
    const args = { subshell_id: 'shell', command: `touch ${mark}` };
    const code = `await tools.chan.exec_in_terminal(${JSON.stringify(args)})`;
    await world.cs(
      'poke',
      'A',
      agent === 'opencode' ? mcpCall('exec_in_terminal', args) : `[[tool execute ${JSON.stringify({ code })}]]`,
    );
    await world.untilTab('A', { state: 'blocked' });
    expect(existsSync(join(world.work, mark))).toBe(false);
    const [{ id }] = await world.json('dialog', 'list');
    await world.cs('dialog', 'answer', id, '1');
    await until(() => existsSync(join(world.work, mark)));
  },
);

test('opencode that was started by hand cannot get round its own rule with the server', async ({
  expect,
  onTestFinished,
}) => {
  const [world, mark] = [labWorld(), newMark()];
  onTestFinished(() => world.destroy());
  await world.open('shell');
  world.env.OPENCODE_CONFIG_CONTENT = await world.cs('mcp', 'config', 'opencode');
  await world.open('A', '--command', 'true && opencode');
  await world.untilTab('A', { agent: 'opencode', state: 'idle' });
  await world.cs(
    'ask',
    'A',
    `${mark} ${mcpCall('exec_in_terminal', { subshell_id: 'shell', command: `touch ${mark}` })}`,
  );
  const { result } = modelEvents().find(
    ({ event, turn }) => event === 'tool_result' && turn === turnsWith(mark)[0].turn,
  );
  expect([JSON.stringify(result), existsSync(join(world.work, mark))]).toEqual([
    expect.stringContaining('would not ask'),
    false,
  ]);
});

/** The long flags that take no value, by the two layouts of help that the agents use. */
function switchesIn(help) {
  const entries = help.split(/\n(?= {1,8}-)/).slice(1);
  const takesNone = (entry) =>
    /\[(boolean|string|array|number)\]/.test(help)
      ? entry.includes('[boolean]')
      : /^ *(-[\w-]+,? ?)+( {2}|\n|$)/.test(entry) && !/^ *(-[\w-]+,? )+[<[a-z]/.test(entry);
  return entries.filter(takesNone).flatMap((entry) => entry.match(/^ *(?:-\w+, +)?(--[\w-]+)/)?.[1] ?? []);
}

test.for(EVERY_VERSION)(
  "%s: a first prompt is known for one after every switch in the agent's help",
  async (agent, { expect }) => {
    const { all } = await execa(agent, ['--help'], { all: true, stdin: 'ignore', reject: false });
    const { grammar } = DRIVERS[profileOf(agent)];
    const switches = switchesIn(all).filter((flag) => !/^--(help|version|wizard)$/.test(flag));
    expect(switches.length).toBeGreaterThan(2);
    expect(
      switches.filter(
        (flag) =>
          !grammar.switches.test(flag) || markSettings([flag, 'a prompt'], grammar)[1] !== !!grammar.takesDirectory,
      ),
    ).toEqual([]);
  },
);
