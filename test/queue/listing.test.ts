import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { withDatabase } from '../support/database.mjs';
import { expectRefusal, newWorld } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';

test('queue list filters by time, state, number and workspace, and shows times', async () => {
  const world = newWorld();
  const elsewhere = join(world.root, 'elsewhere');
  mkdirSync(elsewhere);
  const { pane } = await world.standin('A');
  const old = (await world.json('ask', 'A', 'old')).messages[0].id;
  await world.run(['ask', 'A', '[[fail 500]]']);
  await world.cs('-C', elsewhere, 't', 'new', '-t', 'sh');
  await world.cs('-C', elsewhere, 't', 'w', '-t', 'sh', '--submit', 'shell', '--wait', 'true');
  await world.tmux('copy-mode', '-t', pane);
  for (const flags of [['waits'], ['--now', 'urgent']]) await world.cs('poke', 'A', ...flags);
  await withDatabase(world, (database) =>
    database.run('update messages set touched_at = touched_at - 7200000 where id = ?', old),
  );

  const texts = async (...flags) => (await world.json('queue', 'list', ...flags)).messages.map(({ text }) => text);
  expect(await texts('--done')).toEqual(['old', '[[fail 500]]', 'urgent', 'waits']);
  expect(await texts('--since', '1h')).toEqual(['[[fail 500]]', 'urgent', 'waits']);
  expect(await texts('--state', 'answered,failed')).toEqual(['old', '[[fail 500]]']);
  expect(await texts('--done', '--limit', '3')).toEqual(['[[fail 500]]', 'urgent', 'waits']);
  expect(await texts('--limit', '1')).toEqual(['urgent']);
  expect(await texts('--all', '--state', 'delivered')).toEqual(['true']);
  expect(await texts('-t', 'A', '--state', 'expired')).toEqual([]);
  expect(await world.cs('queue', 'list', '--done')).toMatch(
    /^ID .*TEXT +QUEUED +WAITED +TOOK\n.* old +[\d -]+:\d\d:\d\d +[\d.]+s +[\d.]+s\n/,
  );
  expectRefusal(await world.run(['queue', 'list', '--state', 'done']), 2, /Use queued, delivered/);
  expectRefusal(await world.run(['queue', 'list', '--since', 'yesterday']), 2, /a duration/);
  expectRefusal(
    await world.run(['queue', 'list', '-t', 'nosuch', '--since', '1h']),
    1,
    /no live terminal session matched/,
  );
});

test('under --json, a command that fails or gives up prints one object, with the receipts so far', async () => {
  const world = newWorld();
  const { pane } = await world.standin('A');
  async function failure(...args) {
    const { exitCode, stdout, stderr } = await world.run([...args, '--json']);
    const { error, messages } = JSON.parse(stdout);
    expect(stderr).toContain(`cs: ${error.message}`);
    return [exitCode, error.kind, ...messages.map(({ state }) => state)];
  }
  expect(await failure('ask', 'A', '[[fail 429]]')).toEqual([69, 'rate-limit', 'failed']);
  expect(await failure('ask', 'nosuch', 'hello')).toEqual([1, 'no-match']);
  expect(await failure('t', 'list', '--nosuch')).toEqual([2, 'usage']);
  expect(await failure('queue', 'list', '-t', 'nosuch')).toEqual([1, 'no-match']);
  const id = await world.cs('poke', 'A', '--wait', '[[sleep 600000]]');
  expect(await failure('queue', 'wait', id, '--reply', '--timeout', '0.2')).toEqual([124, 'timeout', 'delivered']);
  await world.tmux('copy-mode', '-t', pane);
  expect(await failure('ask', 'A', '--max-hold', '0.2', 'held')).toEqual([4, 'held', 'cancelled']);
  expect(await failure('poke', 'A', '--wait', '--timeout', '0.2', 'stays')).toEqual([124, 'timeout', 'queued']);
});

test('a repeated key with another text gets the first receipt, and a warning', async () => {
  const world = newWorld();
  await world.standin('A');
  const ask = (text) => world.run(['ask', 'A', '--dedupe-key', 'k', '--from', text, '[[say First.]]']);
  await ask('one sender');
  expect((await ask('another')).stderr).not.toContain('warning');
  expect(await world.run(['ask', 'A', '--dedupe-key', 'k', '[[say Second.]]'])).toMatchObject({
    exitCode: 0,
    stdout: 'First.',
    stderr: expect.stringMatching(/warning: .*another text/),
  });
});

test('the history of an agent with no transcript is what cs sent it, and a shell has none', async () => {
  const world = newWorld();
  await Promise.all([world.standin('A'), world.open('sh')]);
  for (const text of ['one', 'two [[fail 500]]', 'three\nlines [[say Third.]]']) await world.run(['ask', 'A', text]);
  const { stdout, stderr } = await world.run(['history', 'A', '-n', '2']);
  expect(stdout).toMatch(
    /^## .* api-error .*\n> \[from tester\] two .*\n\n## .* answered .* m\w+\n> .* three\n> lines .*\n\nThird\.$/,
  );
  expect(stderr).toContain('only what cs sent it');
  const mcp = await connectMcp(world);
  onTestFinished(mcp.close);
  expect((await mcp.call('read_history', { id: 'A' })).turns).toHaveLength(3);
  expect(await mcp.refusal('read_history', { id: 'sh' })).toMatch(/no agent has run.*read_subshell_log/);
  expectRefusal(await world.run(['history', 'A', '-n', '0']), 2, /Use 1 to/);
  expect(await world.cs('h')).toContain('Usage: cs');
});
