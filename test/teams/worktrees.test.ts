import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { commit, git, newTeam, TEAM, tabsOf, teamFile, withCheckout } from './support.js';

const branches = (world) =>
  git(world, world.work, 'branch', '--list', '--format=%(refname:short)', 'cs/*').split('\n').filter(Boolean);
const pathOf = (world, slug) => join(world.work, '.cs-worktrees', slug);

test('team stop keeps every worktree that holds work, and load goes back to it', async () => {
  const world = withCheckout(newWorld());
  commit(world, world.work, '.gitignore', '.env\n');
  git(world, world.work, 'config', 'status.showUntrackedFiles', 'no');
  const work = {
    edited: (dir) => world.file(join(dir, 'src/main.txt'), 'changed'),
    untracked: (dir) => world.file(join(dir, 'new/notes.md'), 'new'),
    ignored: (dir) => world.file(join(dir, '.env'), 'KEY=1'),
    unmerged: (dir) => commit(world, dir, 'a.txt'),
    detached: (dir) => [git(world, dir, 'checkout', '-q', '--detach'), commit(world, dir, 'b.txt')],
    leftBehind: (dir) => [commit(world, dir, 'c.txt'), git(world, dir, 'checkout', '-q', '--detach', 'HEAD~')],
    locked: (dir) => git(world, dir, 'worktree', 'lock', dir),
  };
  const kept = Object.keys(work);
  const members = [...kept, 'merged', 'clean'].map((handle) => ({
    handle,
    command: 'cat',
    worktree: true,
    is_lead: handle === 'clean',
  }));
  expect(await newTeam(world, teamFile(members))).toMatchObject({ exitCode: 0, stderr: '' });
  for (const [slug, change] of Object.entries(work)) change(pathOf(world, slug));
  commit(world, pathOf(world, 'merged'), 'd.txt');
  git(world, world.work, 'merge', '-q', 'cs/merged');

  const { exitCode, stderr } = await world.run([...TEAM, 'stop', 'team']);
  const reasons = [
    'uncommitted',
    'uncommitted',
    'ignored files, such as .env',
    'not merged',
    'not merged',
    'not merged',
    'locked',
  ];
  expect([exitCode, ...stderr.split('\n')]).toEqual([
    0,
    ...kept.map((slug, at) => expect.stringMatching(`kept the worktree .*/${slug} .*${reasons[at]}`)),
  ]);
  expect(readdirSync(pathOf(world, '')).sort()).toEqual(['.gitignore', ...kept].sort());
  expect(branches(world)).toEqual(kept.map((slug) => `cs/${slug}`).sort());

  await world.cs(...TEAM, 'load', 'team');
  const { cwd } = await world.tab('@@edited');
  expect([cwd, readFileSync(join(cwd, 'src/main.txt'), 'utf8')]).toEqual([pathOf(world, 'edited'), 'changed']);
});

test('new --worktree starts at the matching place on its own branch, and close removes only an empty one', async () => {
  const world = withCheckout(newWorld());
  const tab = await world.open('@@Fix it', 'src', '--worktree');
  const path = pathOf(world, 'Fix-it');
  expect(tab).toMatchObject({ cwd: join(path, 'src'), workspace: world.work });
  expect(git(world, path, 'branch', '--show-current')).toBe('cs/Fix-it');
  expect(git(world, world.work, 'status', '--porcelain')).toBe('');
  expectRefusal(await world.run(['t', 'n', '-t', '@@Fix it', '--worktree']), 1, /already in this workspace/);

  commit(world, path, 'fix.txt');
  const closed = await world.run(['t', 'close', '-t', '@@Fix it']);
  expect(closed).toMatchObject({ exitCode: 0, stderr: expect.stringMatching(/kept the worktree .*not merged/) });
  // A name that only looks the same gets nobody else's work.
  expect((await world.open('Fix/it', '--worktree')).cwd).toBe(pathOf(world, 'Fix-it-2'));
  await world.cs('t', 'close', '-t', 'Fix/it');
  expect([existsSync(pathOf(world, 'Fix-it-2')), branches(world)]).toEqual([false, ['cs/Fix-it']]);

  rmSync(path, { recursive: true });
  await world.open('@@Fix it', '--worktree');
  expect(existsSync(join(path, 'fix.txt'))).toBe(true);
  rmSync(path, { recursive: true });
  await world.cs('t', 'close', '-t', '@@Fix it');
  expect(git(world, world.work, 'show', 'cs/Fix-it:fix.txt')).toBe('text');
});

test('tabs opened at once get a worktree each; one stays while another tab is in it, and goes with a killed pane', async () => {
  const world = withCheckout(newWorld());
  await Promise.all([1, 2, 3].map(() => world.cs('t', 'new', '--worktree')));
  const tabs = await tabsOf(world);
  expect(tabs.map(({ cwd }) => cwd)).toEqual(['shell', 'shell-2', 'shell-3'].map((slug) => pathOf(world, slug)));
  await world.open('visitor', tabs[0].cwd);
  await world.cs('t', 'close', '-t', 'shell');
  await world.tmux('kill-pane', '-t', tabs[1].pane);
  await until(() => branches(world).length === 2, 'the killed pane to count as closed');
  expect(tabs.map(({ cwd }) => existsSync(cwd))).toEqual([true, false, true]);
});

test('a worktree is refused outside a checkout and before the first commit', async () => {
  const world = newWorld();
  expectRefusal(await world.run(['t', 'n', '--worktree']), 1, /needs a git checkout with a commit/);
  git(world, world.work, 'init', '-q');
  expectRefusal(await world.run(['t', 'n', '--worktree']), 1, /needs a git checkout with a commit/);
  expect([readdirSync(world.work), await tabsOf(world)]).toEqual([['.git'], []]);
});
