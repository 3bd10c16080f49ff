import { afterAll, beforeAll, expect, test } from 'vitest';
import { until, World } from '../support/index.js';
import { rawReader } from '../support/reader.js';
import { connect, connectAs, untilFile } from './support.js';

let world;

beforeAll(async () => {
  world = new World();
  await world.open('me');
});
afterAll(() => world.destroy());

const stateOf = async (id) => (await world.json('queue', 'show', id)).state;

test('send, then read from nextByte, answers a program that asks for input', async () => {
  await world.open(
    'quiz',
    '--command',
    'for what in Name Town; do printf "$what? "; read it; echo "got $it"; done; cat',
  );
  const mcp = await connect(world);
  let cursor = 0;
  for (const [question, text] of [
    ['Name? ', 'Ada'],
    ['Town? ', 'Zürich'],
  ]) {
    const read = (more = {}) => mcp.call('read_subshell_log', { id: 'quiz', from_byte: cursor, ...more });
    await until(async () => (await read()).pending === question);
    const waiting = read({ wait_ms: 120_000 });
    expect(await mcp.call('send_to_subshell', { id: 'quiz', text })).toMatchObject({
      ok: true,
      messageId: expect.any(String),
    });
    expect((await waiting).lines[0]).toBe(question + text);
    const { lines, nextByte } = await until(() => read().then((result) => result.lines.length === 2 && result));
    expect(lines).toEqual([question + text, `got ${text}`]);
    cursor = nextByte;
  }
  expect(await mcp.call('read_subshell_log', { id: 'quiz', from_byte: cursor, wait_ms: 50 })).toMatchObject({
    lines: [],
    nextByte: cursor,
    truncated: false,
  });
  expect(await mcp.call('read_screen', { id: 'quiz' })).toMatchObject({
    lines: ['Name? Ada', 'got Ada', 'Town? Zürich', 'got Zürich'],
    cursor: { x: 0, y: 4 },
  });
});

test("a reader that waits gets each line once through a restart, the daemon's death and rotations", async () => {
  world.config('log_keep_mib = 8');
  const burst = `${untilFile('go')}; rm go; run=$(($(cat runs || echo 0) + 1)); echo $run >runs`;
  const lines = `seq -f '%0998.0f' $((run * 6000 - 6000)) $((run * 6000 - 1))`;
  await world.open('bursts', '--command', `while :; do { ${burst}; } 2>/dev/null; ${lines}; done`);
  const mcp = await connect(world);
  let [cursor, count] = [0, 0];
  const upsets = [
    () => world.cs('t', 'restart', '-t', 'bursts'),
    () => world.killDaemon(),
    () => {},
    () => {},
    () => {},
  ];
  for (const [round, upset] of upsets.entries()) {
    const read = () =>
      mcp.call('read_subshell_log', { id: 'bursts', from_byte: cursor, limit: 262144, wait_ms: 120_000 });
    const first = read();
    await upset();
    world.file('work/go', '');
    for (let next = first; ; next = read()) {
      const { lines, nextByte, missed } = await next;
      expect({ missed, numbers: lines.map(Number) }).toEqual({ missed: 0, numbers: lines.map(() => count++) });
      cursor = nextByte;
      if (count === 6000 * (round + 1)) break;
    }
  }
  expect((await mcp.call('read_subshell_log', { id: 'bursts', from_byte: 0 })).missed).toBeGreaterThan(0);
});

test('submit false types exactly the text, and send_keys presses keys', async () => {
  const reader = await rawReader(world, 'raw');
  const mcp = await connect(world);
  await mcp.call('send_to_subshell', { id: 'raw', text: 'é\t#{x};', submit: false });
  await reader.received(8);
  await mcp.call('send_keys', { id: 'raw', keys: ['C-c', 'Enter'] });
  expect(String(await reader.received(10))).toBe('é\t#{x};\x03\r');
});

test("to an agent, a send is a poke in the caller's name, and ask_agent gets the reply to its own turn", async () => {
  await world.standin('helper');
  const mcp = await connectAs(world, 'me');
  await mcp.call('send_to_subshell', { id: 'helper', text: '/exit [[say Not this.]]' });
  expect(await mcp.call('ask_agent', { id: 'helper', text: '[[say Four.]]' })).toMatchObject({
    status: 'answered',
    reply: 'Four.',
  });
  expect(world.prompts('helper').map((text) => text.trim())).toEqual([
    '[from me] /exit [[say Not this.]]',
    '[from me] [[say Four.]]',
  ]);

  expect(await mcp.refusal('ask_agent', { id: 'me', text: 'hi' })).toMatch(/would wait on itself.*wait false/);
  await world.open('plain');
  await world.untilTab('plain', { state: 'idle' });
  expect(await mcp.refusal('ask_agent', { id: 'plain', text: 'touch x', wait: false })).toMatch(/runs no agent/);
  expect(await world.tab('plain')).toMatchObject({ queue_depth: 0 });
});

test('a held ask gives a handle and its hold, a cancelled one is taken back, and wait gets the reply', async () => {
  const { pane } = await world.standin('held');
  await world.tmux('send-keys', '-t', pane, '-l', 'my draft');
  await world.untilScreen(pane, 'my draft');
  const mcp = await connect(world);
  const { handle, messageId } = await mcp.call('ask_agent', { id: 'held', text: '[[say Later.]]', timeout_ms: 0 });
  await world.untilTab('held', { hold: 'draft' });
  expect(await mcp.call('wait', { handle, timeout_ms: 0 })).toMatchObject({
    status: 'timed_out',
    handle,
    state: 'queued',
    hold: 'draft',
  });

  const cancel = new AbortController();
  const cancelled = mcp.call('ask_agent', { id: 'held', text: 'never' }, { signal: cancel.signal });
  await world.untilTab('held', { queue_depth: 2 });
  cancel.abort();
  await expect(cancelled).rejects.toThrow();
  await world.untilTab('held', { queue_depth: 1 });

  await world.tmux('send-keys', '-t', pane, ...Array(8).fill('BSpace'));
  expect(await mcp.call('wait', { handle })).toEqual({ status: 'answered', reply: 'Later.', messageId });
  expect(await stateOf(messageId)).toBe('answered');
  expect(world.prompts('held')).toHaveLength(1);
});

test('a held ask stays queued when its client goes away, and the server ends', async () => {
  const { pane } = await world.standin('left');
  await world.tmux('copy-mode', '-t', pane);
  const params = { name: 'ask_agent', arguments: { id: 'left', text: 'still wanted' } };
  const input = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  expect(await world.run(['mcp'], { input })).toMatchObject({ exitCode: 0 });
  await world.tmux('copy-mode', '-q', '-t', pane);
  await world.cs('t', 'wait', '-t', 'left');
  expect(world.prompts('left')).toEqual([expect.stringContaining('still wanted')]);
});

test('of two execs at once in one shell, one runs and the other is refused', async () => {
  await world.open('shared');
  const mcp = await connect(world);
  const exec = () =>
    mcp.call('exec_in_terminal', { id: 'shared', command: `echo ran; ${untilFile('both')}`, timeout_ms: 120_000 });
  const calls = [exec(), exec()];
  await expect(Promise.race(calls)).rejects.toThrow(/busy with another exec/);
  world.file('work/both', '');
  expect(await Promise.any(calls)).toMatchObject({ exitCode: 0, output: 'ran\n' });
});
