import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { filesOn, inMain, TOKEN } from '../tasks/support.js';
import { commit } from '../teams/support.js';
import { begun, expectNothingLeft, item, landedOn, listOf, project, runOf, statesOf, untilAtRest } from './support.js';

test('a checklist becomes one branch with a checked commit for each task, and the checkout does not change', async () => {
  const world = project({ '.gitignore': 'deps\nbuilt\n', check: 'test -e deps && test ! -e hint && touch built' });
  world.file('work/draft', 'uncommitted');
  const head = inMain(world, 'rev-parse', 'HEAD');
  const file = listOf(
    world,
    item(world, 'b', 'cat a >b', { more: ['after: a'] }),
    '- [x] Done long ago',
    item(world, 'a', 'echo 1 >a; touch built'),
    item(world, 'c', 'for n in 1 2; do echo $n >>c; git add c; git commit -m "step $n"; done'),
  );
  const run = await runOf(world, file, '--setup', 'touch deps');

  expect([run.exitCode, run.name, run.branch, statesOf(run)]).toEqual([
    0,
    'todo',
    'cs/todo',
    { a: 'landed', b: 'landed', c: 'landed' },
  ]);
  expect(run.stderr).toMatch(/permissions are own[\s\S]*uncommitted changes are left out: draft/);
  expect(landedOn(world).sort()).toEqual(['Do a', 'Do b', 'Do c']);
  expect(run.tasks.map(({ commit }) => inMain(world, 'log', '-1', '--format=%s', commit))).toEqual([
    'Do b',
    'Do a',
    'Do c',
  ]);
  expect([filesOn(world, 'cs/todo'), inMain(world, 'show', 'cs/todo:b')]).toEqual([
    ['.gitignore', 'a', 'b', 'c', 'check'],
    '1',
  ]);
  expect([inMain(world, 'rev-parse', 'HEAD'), inMain(world, 'status', '--porcelain', '--ignored')]).toEqual([
    head,
    '?? draft',
  ]);
  expect(inMain(world, 'branch', '--format=%(refname:short)')).toBe('cs/todo\nmain');
  await expectNothingLeft(world);

  commit(world, world.work, 'mine', 'meanwhile');
  expect(await world.cs('branch', 'merge', 'todo')).toBe('merged todo');
  const again = await runOf(
    world,
    world.file(file, `${item(world, 'd', 'cat mine b >d')}\n${readFileSync(file, 'utf8')}`),
  );
  expect([again.exitCode, begun(world).sort(), landedOn(world)]).toEqual([0, ['a', 'b', 'c', 'd'], ['Do d']]);
  expect(inMain(world, 'show', 'cs/todo:d')).toBe('meanwhile1');
});

test('what needs the person frees its worker, holds up what comes after it, and is answered in the morning', async () => {
  const world = project({ 'a.test.js': "test('a', () => {})" });
  const file = listOf(
    world,
    item(world, 'asks', 'echo half >half', { says: 'BLOCKED: Which database?' }),
    item(world, 'next', undefined, { more: ['after: asks'] }),
    item(world, 'idle', 'true'),
    item(world, 'mumbles', undefined, { says: 'It is done, I think.' }),
    item(world, 'deletes', 'rm -f a.test.js'),
    item(world, 'leaks', `echo "token = '${TOKEN}'" >key.py; git add -A; git commit -m oops`),
    item(world, 'breaks', 'touch red'),
  );
  const run = await runOf(world, file, '--tries', '2');
  expect([run.exitCode, statesOf(run)]).toEqual([
    1,
    {
      asks: 'needs-you (blocked)',
      next: 'waiting (dependency)',
      idle: 'needs-you (no-change)',
      mumbles: 'needs-you (bad-reply)',
      deletes: 'needs-you (flagged)',
      leaks: 'needs-you (flagged)',
      breaks: 'failed (check)',
    },
  ]);
  expect([landedOn(world), inMain(world, 'log', '--all', '-p').includes(TOKEN)]).toEqual([[], false]);
  expect(world.prompts('w').filter((text) => text.includes('did not end with the line'))).toHaveLength(1);
  await expectNothingLeft(world, 1);
  expect(await world.cs('report')).toMatch(
    /^Run todo: 5 need you, 1 failed, 1 waiting, 0 landed\n\nNEEDS YOU\n {2}asks has a question\n {4}Which database\?\n {4}→ cs task reply asks 'ANSWER'\n[\s\S]*tests: a.test.js was deleted[\s\S]*FAILED[\s\S]*LEFT\n {2}next {2}waits for asks/,
  );

  await world.cs('task', 'reply', 'asks', 'SQLite. [[do echo rest >>half]] [[say DONE: Use SQLite]]');
  await world.cs('task', 'accept', 'idle');
  await world.cs('task', 'accept', 'deletes');
  for (const key of ['mumbles', 'leaks', 'breaks']) await world.cs('task', 'drop', key);
  await untilAtRest(world);
  expect([(await runOf(world, file)).exitCode, landedOn(world).sort()]).toEqual([
    0,
    ['Do deletes', 'Do next', 'Use SQLite'],
  ]);
  expect(inMain(world, 'show', 'cs/todo:half')).toBe('half\nrest');
});

test('a conflict, and work that fails only together, go back to their author on the newer base', async () => {
  const world = project({ list: 'start\n', check: 'test ! -e x || test ! -e y || test -e both' });
  const meet = (key, others) =>
    `touch ${world.root}/${key}; until ls ${others.map((one) => `${world.root}/${one}`).join(' ')}; do sleep 0.05; done`;
  const appends = (key) =>
    item(
      world,
      key,
      `${meet(key, ['p', 'q'])}; if grep -q '^<<<' list; then sed -i.bak '/^[<=>]/d' list; rm list.bak; else echo ${key} >>list; fi`,
    );
  const clashes = (key) => item(world, key, `${meet(key, ['x', 'y'])}; touch ${key}; test -e x -a -e y && touch both`);
  const run = await runOf(world, listOf(world, appends('p'), appends('q'), clashes('x'), clashes('y')), '-j', '4');

  expect([run.exitCode, landedOn(world).sort()]).toEqual([0, ['Do p', 'Do q', 'Do x', 'Do y']]);
  expect(inMain(world, 'show', 'cs/todo:list').split('\n').sort()).toEqual(['p', 'q', 'start']);
  expect(world.prompts('w').filter((text) => text.includes('Resolve the conflict markers in list'))).toHaveLength(1);
  for (const revision of inMain(world, 'rev-list', 'main..cs/todo').split('\n')) {
    const files = filesOn(world, revision);
    expect(files.includes('both')).toBe(files.includes('x') && files.includes('y'));
  }
  await expectNothingLeft(world);
});

test('a reply to a landed task adds a commit, and dropping it takes both out and checks the rest again', async () => {
  const world = project();
  const needsA = { more: ['check: test -e a'] };
  const file = listOf(world, item(world, 'a'), item(world, 'b'), item(world, 'c', undefined, needsA));
  await runOf(world, file, '-j', '1');
  await world.cs('task', 'reply', 'a', 'More. [[do echo more >>a]] [[say DONE: More a]]');
  await untilAtRest(world);
  expect(landedOn(world)).toEqual(['Do a', 'Do b', 'Do c', 'More a']);

  const before = inMain(world, 'rev-parse', 'cs/todo');
  const refused = await world.run(['task', 'drop', 'a']);
  expect([refused.exitCode, inMain(world, 'rev-parse', 'cs/todo')]).toEqual([1, before]);
  expect(refused.stderr).toContain('without it, the check `test -e a` exits 1 on c; drop c first');
  for (const key of ['c', 'a']) await world.cs('task', 'drop', key);
  const run = await runOf(world, file);
  expect([run.exitCode, statesOf(run), landedOn(world)]).toEqual([
    0,
    { a: 'dropped', b: 'landed', c: 'dropped' },
    ['Do b'],
  ]);
  expect([run.tasks[1].commit, inMain(world, 'show', 'cs/todo--a:a')]).toEqual([
    inMain(world, 'rev-parse', 'cs/todo'),
    'a\nmore',
  ]);
});
