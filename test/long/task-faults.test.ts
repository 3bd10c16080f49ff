// Faults of a worker or of the machine, which must cost no task.
import { spawn } from 'node:child_process';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { expectRefusal, newWorld, readJsonLines, until } from '../support/index.js';
import { canMount, openOnSmallDisk } from '../support/small-disk.mjs';
import {
  crewInRepository,
  doing,
  endOf,
  filesOn,
  gate,
  hook,
  inMain,
  onBranch,
  POOL,
  receiptOf,
  release,
  tasksFile,
  untilIn,
} from '../tasks/support.js';
import { git, withCheckout } from '../teams/support.js';

const batchOf = (world, count, ...flags) =>
  world.cs(
    'poke',
    ...POOL,
    '--branch',
    'night',
    ...flags,
    '--each',
    world.file('tasks.txt', Array.from({ length: count }, (_, at) => `[[do echo once >>t${at}]]`).join('\n')),
  );
const drained = (world) => world.cs('queue', 'wait', '-g', 'crew');

test("git's locks are waited out, and never deleted", async () => {
  const world = await crewInRepository(2);
  const locks = ['config.lock', 'refs/heads/cs/night-1.lock'].map((name) =>
    world.file(join(world.work, '.git', name), ''),
  );
  await batchOf(world, 4);
  await until(
    async () => (await world.json('branch', 'list')).filter(({ outcome }) => outcome === 'answered').length === 3,
  );
  for (const lock of locks) rmSync(lock);
  expect(await drained(world)).toBe('4 of 4 succeeded');

  const id = await world.cs('poke', 'w-1', '--branch', 'locked', `[[do touch a; ${gate(world, 'go')}]]`);
  const lock = world.file(
    git(world, await untilIn(world, id, 'a'), 'rev-parse', '--path-format=absolute', '--git-path', 'index.lock'),
    '',
  );
  release(world, 'go');
  await until(async () => /another git holds/.test((await receiptOf(world, id)).detail));
  rmSync(lock);
  expect(await endOf(world, id)).toMatchObject({ state: 'answered', turns: 1 });
});

test('a worker that cannot start in a worktree is held as faulty, while another does the tasks', async () => {
  const world = await crewInRepository();
  await world.open('sick', '-g', 'crew', '--env', 'SICK=1', '--command', world.standinCommand('sick'));
  await world.untilTab('sick', { state: 'idle' });
  world.config(`worktree_setup = 'test -z "$SICK" || { echo no network; exit 3; }'`);
  await batchOf(world, 5);
  expect([await drained(world), world.prompts('sick')]).toEqual(['5 of 5 succeeded', []]);
});

test.for([
  [
    'a locked signing key',
    /cannot be signed/,
    (world) => [
      ['commit.gpgSign', 'true'],
      ['gpg.program', world.file('gpg', '#!/bin/sh\nexit 2\n', 0o755)],
    ],
  ],
  [
    'a filter that fails',
    /smudge filter/,
    () => [
      ['filter.crypt.smudge', 'false'],
      ['filter.crypt.clean', 'cat'],
      ['filter.crypt.required', 'true'],
    ],
  ],
])('%s is told once with its cause, spends no turn and leaves no branch', async ([, cause, settingsFor]) => {
  const world = await crewInRepository(1, { '.gitattributes': '*.txt filter=crypt\n' });
  const told = join(world.root, 'told');
  world.config(`notify_command = 'cat >> ${told}'`);
  const settings = settingsFor(world);
  for (const setting of settings) inMain(world, 'config', ...setting);
  await batchOf(world, 2);
  await until(() => readJsonLines(told).length > 0);
  await world.untilTab('w-1', { hold: 'faulty' });
  expect((await world.json('status')).needs).toMatchObject([{ tab: 'w-1', text: expect.stringMatching(cause) }]);
  expect([world.prompts('w'), inMain(world, 'branch', '--list', 'cs/*')]).toEqual([[], '']);
  for (const [key] of settings) inMain(world, 'config', '--unset', key);
  await world.cs('queue', 'resume', '-g', 'crew');
  expect([await drained(world), readJsonLines(told).length]).toEqual(['2 of 2 succeeded', 1]);
});

test("a filter finds its keys in the worktree's git folder, as git-crypt's does", async () => {
  const world = await crewInRepository(1, { '.gitattributes': '*.txt filter=crypt\n' });
  world.file(join(world.work, '.git/git-crypt/keys/default'), '');
  for (const way of ['smudge', 'clean'])
    inMain(world, 'config', `filter.crypt.${way}`, 'cat "$(git rev-parse --git-dir)/git-crypt/keys/default" -');
  inMain(world, 'config', 'filter.crypt.required', 'true');
  expect(await onBranch(world, 'one', '[[do touch a]]')).toMatchObject({ state: 'answered' });
  expect(existsSync(join(world.work, '.git/git-crypt/keys/default'))).toBe(true);
});

test('a deleted worktree is made again, and a tab whose own is gone goes on', async () => {
  const world = await crewInRepository(1);
  expect(
    await onBranch(
      world,
      'gone',
      doing(world, 'test -e a && exec touch b; touch a; git add a; git commit -m a; rm -rf "$PWD"'),
    ),
  ).toMatchObject({ state: 'answered', turns: 2 });
  expect(filesOn(world, 'cs/gone')).toEqual(['a', 'b']);

  await world.open('own', '--worktree', '--command', world.standinCommand('own'));
  await world.untilTab('own', { state: 'idle' });
  rmSync(join(world.work, '.cs-worktrees/own'), { recursive: true });
  for (const name of ['one', 'two']) await world.cs('ask', 'own', '--branch', name, '[[do touch a]]');
});

test('a misspelt check holds the pool after one turn, and a schema without end is refused', async () => {
  const world = await crewInRepository();
  const [first] = (await batchOf(world, 3, '--check', 'nmp test')).split('\n');
  expectRefusal(
    await world.run(['queue', 'wait', first, '--reply', '--max-hold', '1s']),
    4,
    /held \(faulty\): its check cannot find nmp/,
  );
  await world.cs('queue', 'clear', '-g', 'crew');
  expect([(await endOf(world, first)).reason, world.prompts('w').length]).toEqual(['check', 1]);
  for (const schema of ['{"$ref": "#"}', '{"$defs": {"a": {"allOf": [{"$ref": "#/$defs/a"}]}}, "$ref": "#/$defs/a"}'])
    expectRefusal(
      await world.run(['ask', 'w-1', '--schema', world.file('schema.json', schema), 'x']),
      2,
      /schema is not valid/,
    );
  const deep = world.file(
    'deep.json',
    '{"properties": {"a": {"$ref": "#/$defs/a"}}, "$defs": {"a": {"allOf": [{"$ref": "#/$defs/a"}]}}}',
  );
  expectRefusal(
    await world.run(['ask', 'w-1', '--tries', '1', '--schema', deep, '[[say {"a": 1}]]']),
    1,
    /refers to itself/,
  );
});

test('an agent whose command changes directory is never given a task', async () => {
  const world = withCheckout(newWorld());
  await world.open('A', '--command', `cd ${world.work} && exec ${world.standinCommand('A')}`);
  await world.untilTab('A', { state: 'idle' });
  expectRefusal(
    await world.run(['ask', 'A', '--branch', 'one', '--max-hold', '8s', '[[do touch a]]']),
    4,
    /not in the task's worktree/,
  );
  expect(world.prompts('A')).toEqual([]);
});

test.runIf(canMount).for(['setup', 'turn', 'check'])('a disk that fills in the %s is waited out', async (stage) => {
  const world = newWorld();
  const disk = join(world.root, 'disk');
  Object.assign(world.env, { XDG_STATE_HOME: disk, XDG_DATA_HOME: disk });
  withCheckout(world);
  const stop = (name) => (name === stage ? `touch ${world.root}/reached; ${gate(world, 'full')}` : 'true');
  world.config(`worktree_setup = ${JSON.stringify(stop('setup'))}`);
  const filler = await openOnSmallDisk(world, disk, '8m', [
    '-t',
    'w-1',
    '-g',
    'crew',
    '--command',
    world.standinCommand('w'),
  ]);
  await world.untilTab('w-1', { state: 'idle' });
  const ids = [];
  for (const name of ['one', 'two'])
    ids.push(
      await world.cs(
        'poke',
        ...POOL,
        '--branch',
        name,
        '--check',
        stop('check'),
        doing(world, `echo once >>a; ${stop('turn')}`),
      ),
    );
  await until(() => existsSync(join(world.root, 'reached')));
  expect(() => writeFileSync(filler, Buffer.alloc(2 ** 24))).toThrow('ENOSPC');
  release(world, 'full');
  await world.run(['queue', 'wait', '-g', 'crew', '--timeout', '8s']);
  rmSync(filler);
  expect(await drained(world)).toBe('2 of 2 succeeded');
  expect(['one', 'two'].map((name) => inMain(world, 'show', `cs/${name}:a`))).toEqual(['once', 'once']);
});

test("a fault of the work that reads like one of the machine's goes back to the agent", async () => {
  const world = await crewInRepository(1, { name: 'app\n', '.gitignore': 'out\n.venv\n' });
  hook(
    world,
    'pre-commit',
    'test -e dep || exit 0; echo "error: uv.lock needs to be updated: No space left on device"; exit 128',
  );
  expect(await onBranch(world, 'hook', doing(world, 'touch dep', 'mv dep a'))).toMatchObject({
    state: 'answered',
    turns: 2,
  });
  const file = tasksFile(
    world,
    { text: doing(world, 'echo other >name', 'echo app >name; touch a') },
    { text: '[[do touch b]]' },
  );
  const check = 'mkdir -p out && cp /bin/true out/$(cat name) && ./out/app';
  await world.cs('poke', ...POOL, '--branch', 'built', '--check', check, '--each', file);
  expect(await drained(world)).toBe('2 of 2 succeeded');

  world.file(join(world.work, '.venv/tool'), '');
  world.config('worktree_setup = "mkdir .venv; cp /bin/true .venv/tool"');
  const again = tasksFile(
    world,
    { text: doing(world, 'rm .venv/tool; touch c', 'cp /bin/true .venv/tool') },
    { text: '[[do touch d]]' },
  );
  await world.cs('poke', ...POOL, '--branch', 'tool', '--check', '.venv/tool', '--each', again);
  expect(await drained(world)).toBe('2 of 2 succeeded');
});

test("a lock that a killed git left in a task's worktree is removed, while a git runs elsewhere", async () => {
  const world = await crewInRepository();
  const elsewhere = spawn('git', ['cat-file', '--batch'], { cwd: world.work });
  onTestFinished(() => elsewhere.kill());
  const script = 'touch a; touch -d "3 minutes ago" $(git rev-parse --git-path index.lock)';
  expect(await onBranch(world, 'left', doing(world, script))).toMatchObject({ state: 'answered', turns: 1 });
});
