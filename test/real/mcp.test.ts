import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { readJsonLines, until } from '../support/index.js';
import { AGENTS, labWorld, modelEvents, newMark, untilTurns } from '../support/lab.mjs';
import { connectMcp, mcpCall } from '../support/mcp.mjs';

const COMMANDS = {
  claude: 'claude --allowedTools=mcp__chan',
  codex: 'codex --sandbox workspace-write',
  gemini: 'gemini --yolo',
  opencode: 'opencode --auto',
};

let world;
let toolNames;

beforeAll(async () => {
  world = labWorld();
  // Twice, as a second install must replace the first.
  for (const _ of [1, 2]) await world.cs('mcp', 'install', 'gemini');
  await world.standin('peer');
  const mcp = await connectMcp(world);
  toolNames = (await mcp.client.listTools()).tools.map(({ name }) => name).sort();
  await mcp.close();
});
afterAll(() => world.destroy());

/** Pokes the tab, and returns what the model logged of that turn. `meanwhile` runs until the turn is over. */
async function turnOf(tab, text, meanwhile = async () => {}) {
  const mark = newMark();
  const id = await world.cs('poke', tab, `${mark} ${text}`);
  const [{ turn }] = await untilTurns(mark, 1);
  const logged = (kind) => modelEvents().filter((entry) => entry.turn === turn && entry.event === kind);
  const over = async () => meanwhile().then(() => logged('turn_end')[0]);
  const { outcome } = await until(over, `the turn of ${tab} to end`, 120_000);
  expect(outcome).toBe('done');
  // Each agent wraps a result's JSON in its own way.
  const raw = logged('tool_result').map(({ result }) => result);
  const results = raw.map((result) => JSON.stringify(result).replace(/\\+"/g, '"'));
  return { id, calls: logged('tool_call'), results, raw };
}

/** As the person would. Codex asks before each tool that is marked destructive. */
const approving = (tab) => async () => {
  if ((await world.tab(tab)).state === 'blocked') await world.cs('t', 'keys', '-t', tab, 'Enter');
};

describe.each([...AGENTS, 'opencode'])('%s', (agent) => {
  beforeAll(() => world.open(agent, '--command', COMMANDS[agent]));
  afterAll(() => world.cs('t', 'close', '-t', agent));

  test('lists the tools, opens a tab that records it as the creator, and runs a command there', async () => {
    const name = `of-${agent}`;
    const script = [
      mcpCall('create_subshell', { name, working_dir: world.work }),
      mcpCall('exec_in_terminal', { subshell_id: name, command: 'echo "$((6 * 7)) in $CHAN_TAB_NAME"; (exit 3)' }),
    ];
    const { calls, results } = await turnOf(agent, script.join(' '), agent === 'codex' ? approving(agent) : undefined);
    expect([...new Set(calls[0].offered)].sort()).toEqual(toolNames);
    const tab = await world.tab(name);
    expect(tab).toMatchObject({ created_by: agent, workspace: world.work });
    expect(results[0]).toContain(`"id":"${tab.session_id}"`);
    expect(results[1]).toMatch(new RegExp(`"exitCode":3,"output":"42 in ${name}\\\\+n"`));
  });

  test('shows its model the code, the end and the cursor of an exec of 195 KB, and the reads uncut', async () => {
    const id = `of-${agent}`;
    world.file(join(world.work, 'long.txt'), 'say "it"\n'.repeat(20_000));
    const script = [
      mcpCall('exec_in_terminal', { id, command: "seq -f 'line-%07.0f' 15000; (exit 3)" }),
      mcpCall('read_subshell_log', { id, from_byte: 0 }),
      mcpCall('read_file', { path: 'long.txt' }),
    ];
    const { raw } = await turnOf(agent, script.join(' '), agent === 'codex' ? approving(agent) : undefined);
    const [exec, log, file] = raw.map((result) => JSON.parse((result.output ?? result).match(/^\{.*\}$/m)[0]));
    const lines = (from, count) => Array.from({ length: count }, (_, at) => `line-${`${from + at}`.padStart(7, 0)}`);
    const shown = exec.output.trimEnd().split('\n');
    expect([exec.exitCode, exec.truncated, shown.length > 500]).toEqual([3, true, true]);
    expect(shown).toEqual(lines(15_001 - shown.length, shown.length));
    const start = await world.json('t', 'log', '-t', id, '--from-byte', `${exec.startByte}`);
    expect(start.lines.slice(0, 2)).toEqual(lines(1, 2));
    const logged = log.lines.filter((line) => /^line-\d+$/.test(line));
    expect([log.truncated, logged.length > 400, logged]).toEqual([true, true, lines(1, logged.length)]);
    expect([file.truncated, file.content.length]).toEqual([true, file.nextByte]);
  });

  test('pokes another tab and asks it a question, with no dialog and no shell command', async () => {
    const script = [
      mcpCall('ask_agent', { id: 'peer', text: 'over to you', wait: false }),
      mcpCall('ask_agent', { id: 'peer', text: `[[say Hello ${agent}.]]` }),
    ];
    const { calls, results } = await turnOf(agent, script.join(' '));
    expect(calls.map(({ tool }) => tool)).toEqual(['ask_agent', 'ask_agent']);
    expect(world.prompts('peer').at(-2).trim()).toBe(`[from ${agent}] over to you`);
    expect(results[1]).toContain(`"reply":"Hello ${agent}."`);
  });
});

test("claude's first turn has the tools though the server connects only after the prompt", async () => {
  const opener = join(world.root, 'connect');
  const chan = { command: 'sh', args: ['-c', `until [ -e ${opener} ]; do sleep 0.1; done; exec cs mcp`] };
  const settings = world.file('late.json', JSON.stringify({ mcpServers: { chan } }));
  await world.open('late');
  await world.cs('t', 'w', '-t', 'late', '--submit', 'shell', `${COMMANDS.claude} --mcp-config=${settings}`);
  await world.untilTab('late', { agent: 'claude' });
  const script = `${mcpCall('list_subshells', {})} [[say Listed.]]`;
  const { id, results } = await turnOf('late', script, () => writeFile(opener, ''));
  expect(results).toEqual([expect.stringContaining('"late"')]);
  await world.cs('t', 'wait', '-t', 'late');
  expect(await world.json('queue', 'show', id)).toMatchObject({ reply: 'Listed.', reply_source: 'transcript' });
  await world.cs('t', 'close', '-t', 'late');
});

test('a reply too long for the agent that asked comes whole in parts', async () => {
  await world.open('talker', '--command', 'claude');
  const mcp = await connectMcp(world, { name: 'codex-mcp-client' });
  onTestFinished(mcp.close);
  const said = '"😀" word '.repeat(2000).trim();
  const parts = [await mcp.call('ask_agent', { id: 'talker', text: `[[say ${said}]]`, timeout_ms: 150_000 })];
  while (parts.at(-1).more) parts.push(await mcp.call('wait', { handle: parts.at(-1).handle }));
  expect(parts[0]).toMatchObject({ status: 'answered', messageId: expect.any(String) });
  expect(parts.map(({ reply }) => reply).join('')).toBe(said);
  expect(Math.max(...parts.map((part) => Buffer.byteLength(JSON.stringify(part))))).toBeLessThan(10_000);
  await world.cs('t', 'close', '-t', 'talker');
});

test('codex was told that its shell is sandboxed, and has no network', () => {
  const requests = readJsonLines(join(process.env.LAB_ROOT, 'requests.jsonl'));
  const poking = requests.find(
    ({ path, body }) => path.startsWith('/codex') && JSON.stringify(body).includes('over to you'),
  );
  expect(JSON.stringify(poking.body)).toMatch(/sandbox_mode.{1,20}workspace-write.{1,400}Network access is restricted/);
});

// Not launched by cs, so only its own settings can give it the server.
test.each(['claude', 'codex', 'opencode'])('after `cs mcp install %s`, that agent has the server', async (agent) => {
  const listing = () => world.cs('t', 'exec', '-t', `shell-${agent}`, `${agent} mcp list </dev/null | cat`);
  // The lab's own settings are shared with other tests.
  const trust = JSON.stringify({ projects: { [world.work]: { hasTrustDialogAccepted: true } } });
  const settings = dirname(world.file(`settings-${agent}/.claude.json`, trust));
  const folders = ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'XDG_CONFIG_HOME'].map((key) => `--env=${key}=${settings}`);
  await world.open(`shell-${agent}`, ...folders);
  expect(await listing()).not.toMatch(/\bchan\b/);
  for (const _ of [1, 2]) await world.cs('t', 'exec', '-t', `shell-${agent}`, `cs mcp install ${agent}`);
  expect(await listing()).toMatch(/\bchan\b.*(connected|enabled)/i);
});
