import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withDatabase } from '../support/database.mjs';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { crewInRepository, crewOf, filesOn, inMain, onBranch, POOL, textIn } from '../tasks/support.js';
import { commit, git, withCheckout } from '../teams/support.js';

test('the same edit in two look-alike blocks is merged twice', async () => {
  const block = (name) => `${name}:\n${'  a: 1\n'.repeat(4)}  retries: 1\n${'  z: 1\n'.repeat(4)}`;
  const world = await crewInRepository(1, { 'config.yml': block('web') + block('worker') });
  for (const line of [6, 16]) await onBranch(world, `line-${line}`, `[[do sed -i ${line}s/1/5/ config.yml]]`);
  await world.cs('branch', 'merge', 'line-6');
  expect(await world.cs('branch', 'prune')).toBe('');
  await world.cs('branch', 'merge', 'line-16');
  expect(textIn(world.work, 'config.yml').match(/retries: 5/g)).toHaveLength(2);
  expect([
    readdirSync(join(world.home, '.local/share/cs-tmux')),
    inMain(world, 'branch', '--list', 'cs/*'),
    existsSync(join(world.work, '.git/worktrees')),
  ]).toEqual([[], '', false]);
});

test('a merge refuses a failed task, a red result and a branch that has moved, unless it is told otherwise', async () => {
  const world = await crewInRepository();
  const check = ['--check', 'echo counting; test "$(ls | grep -c only)" = 1', '--tries', '1'];
  for (const name of ['one', 'two']) await onBranch(world, name, `[[do touch only-${name}]]`, ...check);
  await onBranch(world, 'failed', '[[do touch a]]', '--check', 'false', '--tries', '1');
  expect(await world.cs('branch', 'list')).toMatch(/failed +w-1 +failed \(check\) +1 +\+0 -0 +unmerged/);
  expectRefusal(await world.run(['branch', 'merge', 'failed']), 1, /is failed \(check\).*--force/);
  expect((await world.run(['branch', 'merge', '--force', 'failed'])).stderr).toContain('its check exited 1');
  expect(await world.run(['branch', 'merge', '--all'])).toMatchObject({
    exitCode: 1,
    stdout: 'merged one',
    stderr: expect.stringMatching(/^counting\ncs: two was not merged: its check exited 1 on the merged result/),
  });
  expect(filesOn(world, 'HEAD')).toEqual(['only-one']);
  expect(await world.cs('branch', 'diff', 'two', '--stat')).toMatch(/only-two \| 0\n 1 file changed/);
  await world.cs('branch', 'merge', '--no-check', 'two');

  await onBranch(world, 'moved', '[[do touch b]]');
  inMain(world, 'branch', '-f', 'cs/moved', 'cs/failed');
  expectRefusal(await world.run(['branch', 'merge', 'moved']), 1, /has moved since its task/);
  expectRefusal(await world.run(['branch', 'merge']), 2, /name the branches/);
});

test('commits that the diff does not show are refused', async () => {
  const world = await crewInRepository();
  commit(world, world.work, 'regretted');
  await onBranch(world, 'dropped', '[[do touch a]]');
  inMain(world, 'reset', '--hard', 'HEAD^');
  inMain(world, 'checkout', '-qb', 'feature');
  commit(world, world.work, 'unready');
  await onBranch(world, 'elsewhere', '[[do touch b]]');
  inMain(world, 'checkout', '-q', 'main');
  expectRefusal(await world.run(['branch', 'merge', 'dropped']), 1, /does not show: "\w+ Add regretted"/);
  expectRefusal(await world.run(['branch', 'merge', 'elsewhere']), 1, /does not show: "\w+ Add unready"/);
  await world.cs('branch', 'merge', '--force', 'dropped');
  expect(filesOn(world, 'HEAD')).toEqual(['a', 'regretted']);
});

test("a task builds on its dependency's commit, whatever has that name by then", async () => {
  const world = await crewInRepository();
  const { id } = await onBranch(world, 'night-1', '[[do touch first]]');
  await world.cs('branch', 'merge', '--squash', 'night-1');
  await onBranch(world, 'night-1', '[[do touch unrelated]]');
  await onBranch(world, 'later', '[[do touch later]]', '--after', id);
  expect(filesOn(world, 'cs/later')).toEqual(['first', 'later']);
});

test('a file that was done eight days ago is not done again, also by another tab', async () => {
  const world = await crewInRepository();
  const [plain, onBranches] = [world.file('plain.txt', 'one\ntwo'), world.file('code.txt', '[[do touch a]]')];
  const send = async (tab) => [
    await world.cs('poke', ...POOL, '--each', plain),
    await world.cs('poke', tab, '--each', onBranches, '--branch', 'night'),
  ];
  const ids = await send('w-1');
  await world.cs('queue', 'wait', '-g', 'crew');
  await world.cs('branch', 'merge', '--all');
  const { id: other } = (await world.json('ask', ...POOL, 'no part of a file')).messages[0];
  await withDatabase(world, (database) =>
    database.exec('update messages set touched_at = touched_at - 8 * 86400000; update pools set since = 0'),
  );
  await until(async () => (await world.run(['queue', 'show', other])).exitCode === 1);
  await world.standin('late');
  expect(await send('late')).toEqual(ids);
  expect([world.prompts('w').length, (await world.json('queue', 'list')).messages]).toEqual([4, []]);
});

test('a tab in a repository whose path starts alike is kept apart, and tab worktrees stay ignored', async () => {
  const world = withCheckout(newWorld());
  const other = `${world.work}2`;
  git(world, world.root, 'clone', '-q', world.work, other);
  await world.open('w', '--worktree');
  commit(world, join(world.work, '.cs-worktrees/w'), 'kept');
  inMain(world, 'clean', '-fdx');
  expect(inMain(world, 'status', '--porcelain')).toBe('');
  await world.cs('t', 'close', '-t', 'w');
  expect((await world.run(['t', 'new', '-t', 'w', '--worktree'], { cwd: other })).exitCode).toBe(0);
  expect(await world.cs('branch', 'remove', '--force', 'w')).toBe('removed w');
});

test('--each reads a checklist, and JSONL on standard input, and refuses one JSON document', async () => {
  const world = await crewInRepository();
  await world.cs('queue', 'pause', '-g', 'crew');
  const todo = world.file(
    'TODO.md',
    '# Plan\n\nUse tabs.\n\n## Parser\n- [x] Old\n- [ ] Add it\n  key: add\n  with tests\n1. [ ] Use it\n   after: add\n',
  );
  const { messages } = await world.json('poke', ...POOL, '--each', todo);
  expect(messages).toMatchObject([
    { key: 'add', text: expect.stringMatching(/^Add it\nwith tests\n\n.*Plan > Parser[\s\S]*Use tabs/) },
    { after: [messages[0].id] },
  ]);
  const piped = await world.run(['poke', ...POOL, '--each', '-', '--json'], {
    input: '{"text": "Do it", "branch": "own"}\n',
  });
  expect(JSON.parse(piped.stdout).messages).toMatchObject([{ text: 'Do it', branch: 'cs/own' }]);
  const prd = world.file('prd.json', JSON.stringify({ stories: [{ title: 'a' }] }, null, 2));
  expectRefusal(await world.run(['poke', ...POOL, '--each', prd]), 2, /one document.*checklist/);
  expectRefusal(
    await world.run(['poke', ...POOL, '--each', world.file('notes.md', '# Notes\nwords')]),
    2,
    /has no checkbox/,
  );
});

test("all the replies to a person's own batch arrive", async () => {
  const world = await crewOf(newWorld(), 1);
  await world.standin('lead');
  const file = world.file('tasks.txt', Array.from({ length: 25 }, (_, at) => `task ${at}`).join('\n'));
  await world.cs('poke', ...POOL, '--each', file, '--reply-to', 'lead');
  await world.cs('queue', 'wait', '-g', 'crew');
  await world.cs('queue', 'wait', '-t', 'lead', '--max-hold', '0s');
  expect(
    world
      .prompts('lead')
      .join()
      .match(/Reply to m/g),
  ).toHaveLength(25);
});

test("a branch that brings another's work must pass that one's check too", async () => {
  const world = await crewInRepository(1, { api: 'v1\n' });
  const { id } = await onBranch(world, 'code', '[[do cp api client]]', '--check', 'cmp api client');
  await onBranch(world, 'docs', '[[do touch doc]]', '--after', id);
  commit(world, world.work, 'api', 'v2\n');
  expect(await world.run(['branch', 'merge', '--all'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('the check of code, whose work it brings, exited 1'),
  });
  expect(filesOn(world, 'main')).toEqual(['api']);
});
