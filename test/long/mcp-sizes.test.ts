import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { World } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';

const ROOM = 9 * 1024;
const numbered = (count, line) => Array.from({ length: count }, (_, index) => `${index} ${line}\n`).join('');

let world;
let codex;
let script;

beforeAll(async () => {
  world = new World();
  await world.open('sh');
  [codex, script] = await Promise.all([connectMcp(world, { name: 'codex-mcp-client' }), connectMcp(world)]);
});
afterAll(async () => {
  await Promise.all([codex.close(), script.close()]);
  await world.destroy();
});

async function fitting(tool, input, room = ROOM) {
  const result = await codex.call(tool, input);
  expect(Buffer.byteLength(JSON.stringify(result)), tool).toBeLessThanOrEqual(room);
  return result;
}

async function partsOf(tool, input, room = ROOM) {
  const parts = [await fitting(tool, input, room)];
  while (parts.at(-1).more) parts.push(await fitting('wait', { handle: parts.at(-1).handle }, room));
  expect(parts.length).toBeGreaterThan(1);
  return parts;
}

test.each([
  ['lines that JSON escapes', numbered(9000, '"é" \\ 日本 😀')],
  ['one line', `${'😀"'.repeat(39_000)}\n`],
])('an exec of %s gives its code, its end and a cursor for the whole', async (_, text) => {
  world.file('work/text', text);
  const call = { id: 'sh', command: 'cat text; (exit 3)', timeout_ms: 120_000 };
  const { exitCode, output, truncated, startByte } = await fitting('exec_in_terminal', call);
  expect([exitCode, truncated, text.endsWith(output), output.isWellFormed()]).toEqual([3, true, true, true]);
  expect(Buffer.byteLength(output)).toBeGreaterThan(ROOM / 2);

  let [logged, file] = ['', ''];
  for (let read = { nextByte: startByte, truncated: true }; read.truncated; ) {
    read = await fitting('read_subshell_log', { id: 'sh', from_byte: read.nextByte, limit: 262_144 });
    logged += read.lines.join('\n') + (read.continues ? '' : '\n');
  }
  for (let read = { nextByte: 0, truncated: true }; read.truncated; file += read.content)
    read = await fitting('read_file', { path: 'text', from_byte: read.nextByte });
  expect([logged.startsWith(text), file === text]).toEqual([true, true]);
  expect((await fitting('read_subshell_log', { id: 'sh' })).lines.at(-1)).toContain('😀');
  expect((await script.call('exec_in_terminal', call)).output === text).toBe(true);
});

test('an exec that times out on a long question keeps its handle, and wait fits too', async () => {
  const command = "printf '%0100000d? ' 0; read answer; seq 20000";
  const { handle } = await fitting('exec_in_terminal', { id: 'sh', command, timeout_ms: 0 });
  await world.untilScreen((await world.tab('sh')).pane, '0?');
  expect(await fitting('wait', { handle, timeout_ms: 100 })).toMatchObject({
    handle,
    pending: expect.stringMatching(/00\? $/),
  });
  await world.cs('t', 'keys', '-t', 'sh', 'Enter');
  expect(await fitting('wait', { handle })).toMatchObject({ exitCode: 0, output: expect.stringMatching(/\n20000\n$/) });
});

test('a history with a long turn comes whole in parts', async () => {
  await world.standin('peer');
  await script.call('ask_agent', { id: 'peer', text: '"😀" word '.repeat(3000) });
  await script.call('ask_agent', { id: 'peer', text: 'and a short one' });

  const turns = [];
  let continued = false;
  const parts = await partsOf('read_history', { id: 'peer' });
  for (const part of parts) {
    const cut = continued ? Object.entries(part.turns.shift()) : [];
    for (const [key, text] of cut) turns.at(-1)[key] = (turns.at(-1)[key] ?? '') + text;
    turns.push(...part.turns);
    continued = part.continues;
  }
  expect({ turns }).toEqual(await script.call('read_history', { id: 'peer' }));
  expect(await script.refusal('wait', { handle: parts[0].handle })).toMatch(/no longer kept.*read_history/);
});

test('listings and searches come whole in parts', async () => {
  for (let index = 0; index < 300; index++) world.file(`work/many/file-${index}`, `needle ${'x'.repeat(200)}`);
  for (const [tool, input, key] of [
    ['list_files', { path: 'many' }, 'entries'],
    ['search_files', { query: 'needle' }, 'matches'],
  ]) {
    const [parts, whole] = [await partsOf(tool, input), await script.call(tool, input)];
    expect({ truncated: parts[0].truncated, [key]: parts.flatMap((part) => part[key]) }).toEqual(whole);
  }
});

test('mcp_result_kib sets the room: previews shrink to it, and a screen or many tabs come in parts', async () => {
  world.config('mcp_result_kib = 2');
  onTestFinished(() => world.config(''));
  const { pane } = await world.open('full', '--command', "seq -f '%0110.0f' 50; cat");
  await world.untilScreen(pane, '050');
  const listed = await fitting('list_subshells', {}, 2048);
  expect(listed.at(-1).preview.at(-1)).toMatch(/050$/);
  const rows = (await partsOf('read_screen', { id: 'full' }, 2048)).flatMap(({ lines }) => lines);
  expect(rows.join('\n').trim()).toBe((await world.screen(pane)).trim());

  for (let index = 0; index < 6; index++) await world.open(`more-${index}`, '--command', 'cat');
  const names = (await partsOf('list_subshells', {}, 2048)).flatMap(({ items }) => items.map(({ name }) => name));
  expect(names).toEqual(expect.arrayContaining(['sh', 'full', 'more-0', 'more-5']));
});

test('a request of 100 MB is refused with the cause, and the next is answered', async () => {
  const content = 'x'.repeat(100_000_000);
  await expect(script.call('write_file', { path: 'huge', content, id: 'inner' })).rejects.toThrow(/limit of 64 MiB/);
  expect(await script.refusal('read_file', { path: 'huge' })).toMatch(/does not exist/);

  const input = `{"jsonrpc": "2.0", "id": "a", "params": {"id": 7, "x": "${content}"}}\n${content}\n{"jsonrpc":"2.0","id":2,"method":"ping"}`;
  const { exitCode, stdout, stderr } = await world.run(['mcp'], { input });
  const error = { code: -32600, message: expect.stringMatching(/limit of 64 MiB.*send less/) };
  expect(stdout.split('\n').map((line) => JSON.parse(line))).toMatchObject([
    { id: 'a', error },
    { id: null, error },
    { id: 2, result: {} },
  ]);
  expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/^cs: .*limit of 64 MiB/)]);
});
