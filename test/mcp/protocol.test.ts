import { readFileSync } from 'node:fs';
import { connect as connectSocket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { until, World } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';
import { environmentOf, untilFile } from './support.js';

/** Each tool's arguments, with `?` after those that may be left out. */
const SIGNATURES = {
  create_subshell: 'name? node? harness? preset? working_dir? prompt? prompt_mode?',
  list_subshells: '',
  get_subshell: 'id? name?',
  restart_subshell: 'id',
  terminate_subshell: 'id',
  delete_subshell: 'id',
  list_presets: '',
  list_nodes: '',
  exec_in_terminal: 'subshell_id? id? command timeout_ms?',
  read_subshell_log: 'id from_byte? limit? wait_ms?',
  read_screen: 'id',
  send_to_subshell: 'id text submit?',
  ask_agent: 'id? group? text wait? forward? after? choice? schema? fresh? now? timeout_ms?',
  read_history: 'id limit?',
  send_keys: 'id keys',
  ask_human: 'title? body options followup? park? id? timeout_ms?',
  wait: 'handle timeout_ms?',
  read_file: 'path from_byte? limit?',
  write_file: 'path content if_version?',
  list_files: 'path? recursive?',
  search_files: 'query path? ignore_case?',
};

/** The SDK has no transport for a Unix socket. */
function socketTransport(path) {
  const socket = connectSocket(path);
  const transport = {
    async start() {
      createInterface(socket).on('line', (line) => transport.onmessage(JSON.parse(line)));
      socket.on('close', () => transport.onclose());
    },
    send: async (message) => void socket.write(`${JSON.stringify(message)}\n`),
    close: async () => void socket.end(),
    onmessage(_message) {},
    onclose() {},
  };
  return transport;
}

let world;
let pane;
let socketPath;

beforeAll(async () => {
  world = new World();
  ({ pane } = await world.open('sh'));
  await world.open('caller');
  socketPath = (await environmentOf(world, 'caller')).CHAN_MCP_SOCKET;
});
afterAll(() => world.destroy());

describe.each(['stdio', 'socket'])('over %s', (way) => {
  let mcp;
  const open = () => connectMcp(world, way === 'socket' ? { transport: socketTransport(socketPath) } : {});
  const exec = (command, more = {}, options = {}) =>
    mcp.call('exec_in_terminal', { subshell_id: 'sh', command, timeout_ms: 120_000, ...more }, options);

  beforeAll(async () => {
    mcp = await open();
  });
  afterAll(() => mcp.close());

  test('lists every tool with its schema, annotations and warnings', async () => {
    const { tools } = await mcp.client.listTools();
    const signature = ({ properties, required = [] }) =>
      Object.keys(properties).map((key) => (required.includes(key) ? key : `${key}?`));
    expect(Object.fromEntries(tools.map((tool) => [tool.name, signature(tool.inputSchema).join(' ')]))).toEqual(
      SIGNATURES,
    );

    const named = (check) =>
      tools
        .filter(check)
        .map(({ name }) => name)
        .sort()
        .join(' ');
    expect(named(({ annotations }) => annotations.readOnlyHint)).toBe(
      'get_subshell list_files list_nodes list_presets list_subshells read_file read_history read_screen read_subshell_log search_files wait',
    );
    expect(named(({ annotations }) => annotations.destructiveHint)).toBe(
      'create_subshell delete_subshell exec_in_terminal restart_subshell send_keys send_to_subshell terminate_subshell write_file',
    );
    expect(named(({ description }) => description.includes('untrusted data'))).toBe(
      'ask_agent exec_in_terminal get_subshell list_subshells read_file read_history read_screen read_subshell_log search_files wait',
    );

    const byName = Object.fromEntries(tools.map((tool) => [tool.name, tool]));
    expect(byName.create_subshell.description).toMatch(/terminate_subshell or delete_subshell/);
    expect(byName.read_subshell_log.inputSchema.properties.limit).toMatchObject({ default: 65536, maximum: 262144 });
    expect(byName.exec_in_terminal.inputSchema.properties.timeout_ms.default).toBe(30_000);
    expect(mcp.client.getServerVersion().name).toBe('chan');
    expect(mcp.client.getInstructions()).toMatch(/^.{100,700}$/);
  });

  test('a result is one block of JSON, and structured too where it is an object', async () => {
    const result = await mcp.client.callTool({ name: 'exec_in_terminal', arguments: { id: 'sh', command: 'echo é' } });
    expect(result.structuredContent).toEqual({
      status: 'completed',
      exitCode: 0,
      output: 'é\n',
      truncated: false,
      nextByte: expect.any(Number),
    });
    expect(result.content).toEqual([{ type: 'text', text: JSON.stringify(result.structuredContent) }]);
    const nodes = await mcp.client.callTool({ name: 'list_nodes' });
    expect(nodes.structuredContent).toBeUndefined();
    expect(JSON.parse(nodes.content[0].text)).toMatchObject([{ id: 'local', name: 'local', status: 'online' }]);
    expect(await world.screen(pane)).toContain(`[exec from ${way === 'socket' ? 'caller' : 'tester'}] echo é`);
  });

  test.each([
    ['exec_in_terminal', { command: 'true' }, /no tab is named; pass subshell_id/],
    ['exec_in_terminal', { id: 'sh' }, /^command: is missing/],
    ['exec_in_terminal', { id: 'sh', command: ' \n' }, /^command: is empty/],
    ['exec_in_terminal', { id: 'sh', command: 'a\0b' }, /^command: .*NUL/],
    ['exec_in_terminal', { id: 'sh', command: 'true', timeout_ms: -1 }, /^timeout_ms: /],
    ['exec_in_terminal', { id: 'sh', command: 'true', timeout: 5 }, /"timeout".*timeout_ms/],
    ['read_subshell_log', { id: 'sh', fromByte: 0 }, /"fromByte".*from_byte/],
    ['read_subshell_log', { id: 'sh', limit: 262145 }, /^limit: .*262144/],
    ['get_subshell', {}, /pass id or name/],
    ['send_keys', { id: 'sh', keys: ['ls -l'] }, /"ls -l" is not a key/],
    ['wait', { handle: 'nonsense%' }, /is no handle/],
    ['wait', { handle: 'exec' }, /is no handle/],
    ['wait', { handle: 'exec:sh:gone' }, /has no exec gone/],
  ])('%s %j is refused with the cause', async (tool, input, cause) => {
    expect(await mcp.refusal(tool, input)).toMatch(cause);
  });

  test("an unknown tool is a protocol error, and a client's own extra argument is passed over", async () => {
    await expect(mcp.client.callTool({ name: 'nope' })).rejects.toThrow(/-32602.*no tool "nope"/);
    expect(await mcp.call('list_presets', { wait_for_previous: true })).toEqual([]);
  });

  test('a long call reports progress, and other calls go on beside it', async () => {
    const seen = [];
    const running = exec(`${untilFile(`${way}-progress`)}; echo over`, {}, { onprogress: (one) => seen.push(one) });
    await until(() => seen.length >= 2);
    expect(seen[1].progress).toBeGreaterThan(seen[0].progress);
    expect(await mcp.call('get_subshell', { name: 'sh' })).toMatchObject({ state: 'busy' });
    world.file(`work/${way}-progress`, '');
    expect(await running).toMatchObject({ exitCode: 0, output: 'over\n' });
  });

  test('cancelling an exec leaves its command running, and cancelling a question closes it', async () => {
    const cancel = new AbortController();
    const options = { signal: cancel.signal };
    const calls = Promise.allSettled([
      exec(`echo ${way}-begun; ${untilFile(`${way}-cancel`)}; echo ${way}-ended`, {}, options),
      mcp.call('ask_human', { body: 'Well?', options: ['Yes'], park: true, timeout_ms: 600_000 }, options),
    ]);
    await world.untilScreen(pane, new RegExp(`^${way}-begun`, 'm'));
    await until(async () => (await world.json('inbox')).length === 1);
    cancel.abort();
    expect((await calls).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
    await until(async () => (await world.json('inbox')).length === 0);
    world.file(`work/${way}-cancel`, '');
    await world.untilScreen(pane, new RegExp(`^${way}-ended`, 'm'));
  });

  test('a question outlasts its call, and wait gets the answer; it closes when its client goes', async () => {
    const question = { body: 'Ship?', options: ['Yes', 'No'], park: true, timeout_ms: 0 };
    const { status, handle } = await mcp.call('ask_human', question);
    expect(status).toBe('timed_out');
    const [{ id }] = await until(() => world.json('inbox').then((open) => open.length === 1 && open));
    expect(await mcp.call('wait', { handle, timeout_ms: 10 })).toEqual({ status: 'timed_out', handle });
    await world.cs('inbox', 'answer', id, '2');
    expect(await mcp.call('wait', { handle })).toMatchObject({ status: 'completed', outcome: 'answered', label: 'No' });

    const leaver = await open();
    await leaver.call('ask_human', question);
    await until(async () => (await world.json('inbox')).length === 1);
    await leaver.close();
    await until(async () => (await world.json('inbox')).length === 0);
  });

  test("carries on through the daemon's death and its restart, and runs a command once", async () => {
    const { nextByte } = await exec('true');
    const running = exec(
      `echo ran >>${way}-count; echo ${way}-before; ${untilFile(`${way}-death`)}; echo after; (exit 6)`,
    );
    await world.untilScreen(pane, new RegExp(`^${way}-before`, 'm'));
    await world.killDaemon();
    world.file(`work/${way}-death`, '');
    expect(await running).toMatchObject({ exitCode: 6, output: `${way}-before\nafter\n` });
    expect(readFileSync(join(world.work, `${way}-count`), 'utf8')).toBe('ran\n');

    const { handle } = await exec(`${untilFile(`${way}-stop`)}; echo resumed`, { timeout_ms: 0 });
    await world.cs('daemon', 'stop');
    world.file(`work/${way}-stop`, '');
    expect(await mcp.call('wait', { handle })).toMatchObject({ exitCode: 0, output: 'resumed\n' });
    const { lines } = await mcp.call('read_subshell_log', { id: 'sh', from_byte: nextByte });
    expect(lines.filter((line) => /^[\w-]+$/.test(line))).toEqual([`${way}-before`, 'after', 'resumed']);

    // A handle holds in another process, and the new daemon listens on the same socket.
    const other = await open();
    expect(await other.call('wait', { handle })).toMatchObject({ output: 'resumed\n' });
    await other.close();
  });
});

test('passes over a line that is not JSON, answers what was piped in, and ends with its input', async () => {
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'get_subshell', arguments: { id: 'sh' } },
  };
  const { exitCode, stdout } = await world.run(['mcp'], { input: `{broken\r\n${JSON.stringify(call)}` });
  expect(exitCode).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ id: 1, result: { structuredContent: { name: 'sh' } } });
});
