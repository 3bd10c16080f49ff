import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newWorld, until } from '../support/index.js';
import { connect, connectAs } from './support.js';

const untilSubshell = (mcp, id, fields) =>
  until(async () => {
    const subshell = await mcp.call('get_subshell', { id });
    expect(subshell).toMatchObject(fields);
    return subshell;
  });

test('a shell is created, listed, terminated, restarted and deleted', async () => {
  const world = newWorld();
  const mcp = await connect(world);
  const { id, ...created } = await mcp.call('create_subshell', { name: 'build box', prompt: 'seq 1 30' });
  expect(created).toEqual({ name: 'build box', promptDelivered: true });
  const subshell = await untilSubshell(mcp, id, { state: 'idle', preview: expect.arrayContaining(['30']) });
  expect(subshell).toMatchObject({
    id,
    name: 'build box',
    harnessId: 'terminal',
    nodeId: 'local',
    status: 'running',
    alive: true,
    activity: 'active',
    workingDir: world.home,
    exitCode: null,
    access: 'owner',
    crossAgent: true,
  });
  expect(subshell.preview.length).toBeLessThanOrEqual(20);
  expect(await mcp.call('list_subshells')).toEqual([subshell]);
  expect(await world.cs('t', 'list')).toMatch(/Created by agents[\s\S]*build box/);

  await mcp.call('exec_in_terminal', { id, command: `sh -c 'trap "" HUP; echo $$ >pid; sleep 600'`, timeout_ms: 0 });
  const pid = await until(() => Number(readFileSync(join(world.home, 'pid'), 'utf8')));
  expect(await mcp.call('terminate_subshell', { id })).toEqual({ ok: true });
  expect(await mcp.call('get_subshell', { id })).toMatchObject({
    status: 'terminated',
    alive: false,
    activity: 'terminated',
  });
  await until(() => expect(() => process.kill(pid, 0)).toThrow());
  expect((await mcp.call('read_subshell_log', { id })).lines).toContain('30');
  expect(await mcp.refusal('send_to_subshell', { id, text: 'ls' })).toMatch(/exited/);

  expect(await mcp.call('restart_subshell', { id: 'build box' })).toEqual({ id });
  await mcp.call('exec_in_terminal', { id, command: 'exit 3' });
  await untilSubshell(mcp, id, { status: 'running', alive: false, exitCode: 3 });

  expect(await mcp.call('delete_subshell', { id })).toEqual({ ok: true });
  expect(await mcp.call('list_subshells')).toEqual([]);
});

test('a new tab records its creator, joins its workspace, has its environment and outlives it', async () => {
  const world = newWorld();
  await world.open('boss', '--env', 'API_KEY=secret');
  const mcp = await connectAs(world, 'boss');
  const { id, name } = await mcp.call('create_subshell', { name: 'boss', working_dir: world.root });
  expect(name).toBe('boss-2');
  expect(await world.tab(name)).toMatchObject({ created_by: 'boss', workspace: world.work, cwd: world.root });
  expect(await mcp.call('get_subshell', { name: 'boss' })).toMatchObject({ crossAgent: false });
  await world.cs('t', 'close', '-t', 'boss');
  const { output } = await mcp.call('exec_in_terminal', { id, command: 'echo $API_KEY $CHAN_TAB_NAME' });
  expect(output).toBe('secret boss-2\n');
});

test("an agent starts from a preset, with the preset's prompt before the caller's or replaced by it", async () => {
  const world = newWorld();
  const script = (name) => world.file(`bin/${name}`, `#!/bin/sh\nexec ${world.standinCommand(name)}\n`, 0o755);
  const preset = (name) =>
    `[presets.${name}]\nharness = "${script(name)}"\nprompt = "Be brief."\nworking_dir = "${world.work}"\n`;
  world.config(preset('one') + preset('two'));
  const mcp = await connect(world);
  expect(await mcp.call('list_presets')).toMatchObject([
    { id: 'one', name: 'one', harnessId: join(world.root, 'bin/one') },
    { id: 'two' },
  ]);
  await mcp.call('create_subshell', { preset: 'one', prompt: 'Review.' });
  await mcp.call('create_subshell', { preset: 'two', prompt: 'Review.', prompt_mode: 'replace' });
  await until(() => world.prompts('one').length > 0 && world.prompts('two').length > 0);
  expect([world.prompts('one'), world.prompts('two')]).toEqual([['Be brief.\n\nReview.'], ['Review.']]);
  expect(await mcp.call('get_subshell', { id: 'one' })).toMatchObject({ harnessId: 'standin', workingDir: world.work });
});

test('a launch that is refused names the cause and leaves no tab', async () => {
  const world = newWorld();
  const at = (path) => join(world.root, path);
  for (const dir of ['src/app', 'src-evil']) mkdirSync(at(dir), { recursive: true });
  symlinkSync(at('src-evil'), at('src/link'));
  world.config(`allow_dirs = ["${at('src')}"]\n[presets.reviewer]\nharness = "claude"`);
  const mcp = await connect(world);
  const { id } = await mcp.call('create_subshell', { harness: 'terminal', working_dir: at('src/app') });

  const outside = /src-evil is outside allow_dirs/;
  for (const [input, cause] of [
    [{ harness: 'claude' }, /only harness "terminal" is allowed; pass one of reviewer/],
    [{ harness: 'codex' }, /only harness "terminal" is allowed; ask the user/],
    [{ harness: 'codex', preset: 'reviewer' }, /runs claude, not codex/],
    [{ preset: 'constructor' }, /no preset "constructor"; use one of reviewer/],
    [{ working_dir: `${at('src')}/../src-evil` }, outside],
    [{ working_dir: at('src/link') }, outside],
    [{ working_dir: at('src-evil') }, outside],
    [{ working_dir: undefined }, /home is outside allow_dirs/],
    [{ working_dir: at('src/none') }, /is not a directory/],
    [{ node: 'nowhere' }, /nowhere/],
    [{ name: 'x'.repeat(121) }, /^name: .*120/],
    [{ prompt: 'x'.repeat(2 ** 20 + 1) }, /1 MiB/],
  ] as const)
    expect(await mcp.refusal('create_subshell', { working_dir: at('src'), ...input })).toMatch(cause);
  expect((await mcp.call('list_subshells')).map((subshell) => subshell.id)).toEqual([id]);
  expect((await world.tmux('list-panes', '-a', '-F', '#{@cs-id}')).split('\n')).toEqual([id]);
});

test('an unknown id or an oversized argument is refused by every tool, and nothing is typed', async () => {
  const world = newWorld();
  const { pane } = await world.open('sh');
  const mcp = await connect(world);
  const rest = { command: 'true', text: 'hi', keys: ['x'], body: 'Well?', options: ['Yes'] };
  const takingId = (await mcp.client.listTools()).tools.filter(({ inputSchema }) => inputSchema.properties.id);
  expect(takingId).toHaveLength(12);
  for (const { name } of takingId)
    expect(await mcp.refusal(name, { id: 'nope', ...rest })).toMatch(/no live terminal session matched.*nope/);

  const huge = 'é'.repeat(2 ** 19 + 1);
  expect(await mcp.refusal('exec_in_terminal', { id: 'sh', command: huge })).toMatch(/1 MiB/);
  expect(await mcp.refusal('ask_agent', { id: 'sh', text: huge })).toMatch(/1 MiB/);
  for (const submit of [true, false])
    expect(await mcp.refusal('send_to_subshell', { id: 'sh', text: huge, submit })).toMatch(/1 MiB/);
  expect(await mcp.refusal('send_to_subshell', { id: 'sh', text: 'x'.repeat(30_000_000) })).toMatch(/1 MiB/);
  expect((await world.json('queue', 'list', '--done')).messages).toEqual([]);
  await world.untilScreen(pane, /^[^\n]*[$#]$/);
});

test('the preview of a tab that has exited shows its last words', async () => {
  const world = newWorld();
  const mcp = await connect(world);
  await world.open('brief', '--command', 'echo fatal: bad flag; exit 2');
  await untilSubshell(mcp, 'brief', { alive: false });
  expect((await mcp.call('get_subshell', { id: 'brief' })).preview).toEqual(['fatal: bad flag']);
});

test('agents may have 32 tabs alive, and terminating one makes room', async () => {
  const world = newWorld({ env: { SHELL: '/bin/sh' } });
  const mcp = await connect(world);
  const results = await Promise.allSettled(Array.from({ length: 33 }, () => mcp.call('create_subshell')));
  expect(results.flatMap((result) => (result.status === 'rejected' ? result.reason.message : []))).toEqual([
    expect.stringMatching(/already have 32 tabs alive/),
  ]);
  await mcp.call('terminate_subshell', { id: 'shell' });
  expect(await mcp.call('create_subshell')).toMatchObject({ name: 'shell-33' });
});

test('an adopted pane cannot be terminated or restarted, and deleting only lets go of it', async () => {
  const world = newWorld();
  await world.open('first');
  const pane = await world.tmux('new-window', '-d', '-P', '-F', '#{pane_id}', '-c', world.work, 'exec cat');
  await world.cs('t', 'adopt', pane, '-t', 'mine');
  const mcp = await connect(world);
  for (const tool of ['terminate_subshell', 'restart_subshell'])
    expect(await mcp.refusal(tool, { id: 'mine' })).toMatch(/is an adopted pane/);
  await mcp.call('delete_subshell', { id: 'mine' });
  expect(await world.tmux('display', '-p', '-t', pane, '#{pane_id} #{pane_current_command}')).toBe(`${pane} cat`);
});
