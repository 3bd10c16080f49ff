import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { onTerminal } from '../nodes/support.js';
import { attachClient } from '../support/attached-client.mjs';
import { openDash } from '../support/dashboard.mjs';
import { CS, expectRefusal, newWorld, until } from '../support/index.js';
import {
  crewInCheckout,
  crewOf,
  endOf,
  filesOn,
  gate,
  hook,
  inMain,
  onBranch,
  POOL,
  release,
  tasksFile,
  textIn,
  untilIn,
} from '../tasks/support.js';
import { commit, withCheckout } from '../teams/support.js';

const standingOfMain = (world) => [inMain(world, 'rev-parse', 'HEAD'), inMain(world, 'status', '--porcelain')];
const listed = async (world) => Object.fromEntries((await world.json('branch', 'list')).map((one) => [one.name, one]));
const worktreeOf = (world, name = 'w-1') => join(world.work, '.cs-worktrees', name);

test("each branch has its own work and its dependencies', and the main checkout changes only by a merge", async () => {
  const world = await crewInCheckout(2);
  const before = standingOfMain(world);
  const task = (key, after = []) => ({ key, after, text: `Write ${key}. [[do echo ${key} >${key}]]` });
  const file = tasksFile(world, task('a'), task('b'), task('c', ['a', 'b']), task('d'));
  await world.cs('poke', ...POOL, '--each', file, '--branch', 'night', '--check', 'git status');
  expect(await world.cs('queue', 'wait', '-g', 'crew')).toBe('4 of 4 succeeded');
  expect([1, 2, 3, 4].map((number) => filesOn(world, `cs/night-${number}`).join(''))).toEqual(['a', 'b', 'abc', 'd']);
  expect(standingOfMain(world)).toEqual(before);
  // No identity is configured.
  expect(inMain(world, 'log', '-1', '--format=%an %s', 'cs/night-1')).toBe('cs Write a. [[do echo a >a]]');
  expect(await world.cs('branch', 'list')).toMatch(
    /night-3 +w-\d +answered +4 +\+1 -0 +ready +Write c[^\n]*\nnight-4[^\n]*$/,
  );
  expect((await world.cs('branch', 'diff', 'night-3')).match(/^\+\w/gm)).toEqual(['+c']);
  expect(await world.cs('report')).toContain('[night-4] Write d.');

  expectRefusal(
    await world.run(['branch', 'merge', 'night-1', 'nigth-2']),
    1,
    /no branch "nigth-2" here; did you mean/,
  );
  expect(standingOfMain(world)).toEqual(before);
  expect(await world.cs('branch', 'merge', 'night-1', 'cs/night-2')).toBe('merged night-1\nmerged night-2');
  await world.cs('branch', 'merge', '--squash', 'night-3');
  expect([filesOn(world, 'HEAD'), textIn(world.work, 'c'), inMain(world, 'status', '--porcelain')]).toEqual([
    ['a', 'b', 'c'],
    'c\n',
    '',
  ]);

  expectRefusal(await world.run(['branch', 'remove', 'night-4']), 1, /not merged.*--force/);
  expectRefusal(await world.run(['branch', 'remove', '--force', 'w-1']), 1, /the tab "w-1" is using it/);
  expect(await world.cs('branch', 'prune')).toBe('');
  inMain(world, 'merge', '--squash', 'cs/night-4');
  inMain(world, 'commit', '-qm', 'Squashed by hand');
  commit(world, world.work, 'd', 'changed since\n');
  expect(await world.cs('branch', 'prune')).toBe('removed night-4');
  expect(Object.keys(await listed(world))).toEqual(['w-1', 'w-2']);

  await onBranch(world, 'later', '[[do touch e]]');
  expect(filesOn(world, 'cs/later').join('')).toBe('abcde');
  expect((await world.run(['branch', 'remove', '--force', 'later'])).stderr).toMatch(/its last commit was \w{40}/);
});

test('a conflict or a dirty checkout changes nothing, and names the files', async () => {
  const world = await crewInCheckout();
  const one = await onBranch(world, 'one', '[[do echo one >src/main.txt]]');
  const two = await onBranch(world, 'two', '[[do echo two >src/main.txt]]');
  await onBranch(world, 'three', '[[do echo three >new]]');
  const both = await onBranch(world, 'both', 'never typed', '--after', one.id, '--after', two.id);
  expect(both).toMatchObject({ state: 'failed', reason: 'conflict', detail: 'in src/main.txt', seen_by_model: false });

  world.file(join(world.work, 'src/main.txt'), 'mine\n');
  expectRefusal(await world.run(['branch', 'merge', 'three']), 1, /uncommitted changes, in src\/main.txt/);
  inMain(world, 'checkout', '.');
  world.file(join(world.work, 'new'), 'untracked\n');
  expectRefusal(await world.run(['branch', 'merge', 'three']), 1, /overwritten.* new /);
  expect(textIn(world.work, 'new')).toBe('untracked\n');
  inMain(world, 'clean', '-f', 'new');

  const merged = await world.run(['branch', 'merge', 'one', 'two', 'three']);
  expect(merged).toMatchObject({
    exitCode: 1,
    stdout: 'merged one\nmerged three',
    stderr: expect.stringMatching(/two was not merged: it conflicts in src\/main.txt/),
  });
  expect([textIn(world.work, 'src/main.txt'), inMain(world, 'status', '--porcelain')]).toEqual(['one\n', '']);
  expect((await listed(world)).two).toMatchObject({ conflicts: ['src/main.txt'], merged: false, ahead: 1 });
});

test('no work is lost by a failed task, a hook that refuses, a wandering agent or a closed tab', async () => {
  const world = await crewInCheckout();
  expect(await onBranch(world, 'failed', '[[do touch a]]', '--check', 'false', '--tries', '1')).toMatchObject({
    reason: 'check',
  });
  expect(await onBranch(world, 'wandered', '[[do git checkout -qb own; touch b]]')).toMatchObject({
    state: 'answered',
  });
  hook(world, 'pre-commit', 'echo lint says no; exit 1');
  const refused = await onBranch(world, 'refused', '[[do touch c]]');
  expect(refused).toMatchObject({ reason: 'commit-hook', detail: 'lint says no', turns: 3 });
  expect(textIn(refused.worktree, 'c')).toBe('');
  hook(world, 'pre-commit', 'true');

  const id = await world.cs('poke', 'w-1', '--branch', 'closed', `[[do touch d; ${gate(world, 'never')}]]`);
  await untilIn(world, id, 'd');
  expect((await listed(world)).closed).toMatchObject({ dirty: true, outcome: 'delivered' });
  expect(await world.cs('branch', 'diff', 'closed')).toContain('diff --git a/d b/d');
  expectRefusal(await world.run(['branch', 'merge', 'closed']), 1, /is not finished/);
  await world.cs('t', 'close', '-t', 'w-1');
  expect(await endOf(world, id)).toMatchObject({ state: 'failed', reason: 'close' });
  release(world, 'never');
  expect(['failed', 'wandered', 'refused', 'closed'].map((name) => filesOn(world, `cs/${name}`).join(''))).toEqual([
    'a',
    'b',
    '',
    'd',
  ]);
});

test('a kill in mid-commit or mid-merge loses nothing, and does nothing twice', async () => {
  const world = await crewInCheckout();
  const stopIn = (name) => hook(world, name, `touch ${world.root}/in-${name}; ${gate(world, name)}`);
  const killIn = async (name) => {
    await until(() => existsSync(join(world.root, `in-${name}`)));
    await world.killDaemon();
    release(world, name);
  };
  stopIn('pre-commit');
  const task = onBranch(world, 'one', '[[do touch a]]');
  await killIn('pre-commit');
  expect(await task).toMatchObject({ state: 'answered' });
  await onBranch(world, 'two', '[[do touch b]]');

  stopIn('post-merge');
  const merging = world.run(['branch', 'merge', '--squash', 'one', 'two']);
  await killIn('post-merge');
  expect(await merging).toMatchObject({ exitCode: 0, stdout: 'merged one\nmerged two' });
  expect([
    filesOn(world, 'HEAD'),
    inMain(world, 'rev-list', '--count', 'HEAD'),
    inMain(world, 'status', '--porcelain'),
  ]).toEqual([['a', 'b'], '3', '']);
});

test('a name stays what it is, and one that is in use or that git forbids is refused', async () => {
  const world = await crewInCheckout();
  const [name, text] = [`--it's-"$(touch\${IFS}ran)"-é`, `-m 'quoted' "$(touch ran)" # [[do touch a]]`];
  await world.cs('ask', 'w-1', `--branch=${name}`, '--', text);
  expect(inMain(world, 'log', '-1', '--format=%s', `cs/${name}`)).toBe(text);
  const tip = inMain(world, 'rev-parse', `cs/${name}`);

  inMain(world, 'branch', 'cs/mine/own');
  await world.cs('poke', 'w-1', '--in', '1h', '--branch', 'promised', 'later');
  for (const taken of [name, 'w-1', 'W-1', 'mine', 'w-1/below', 'promised'])
    expectRefusal(await world.run(['poke', 'w-1', `--branch=${taken}`, 'work']), 1, /is in use/);
  for (const bad of ['two words', 'a..b', 'a.lock', '/a', 'a/', '.a'])
    expectRefusal(await world.run(['poke', 'w-1', `--branch=${bad}`, 'work']), 2, /git allows no branch/);
  expectRefusal(
    await world.run(['poke', ...POOL, '--branch', 'w', '--each', world.file('t.txt', '\nwork')]),
    1,
    /line 2: the branch cs\/w-1 is in use/,
  );
  expect(inMain(world, 'rev-parse', `cs/${name}`)).toBe(tip);
  await world.cs('branch', 'merge', '--', name);
  expect(filesOn(world, 'HEAD')).toEqual(['a']);
});

test("what is in a tab's own worktree holds up no task, and is left alone", async () => {
  const world = await crewInCheckout();
  world.file(join(worktreeOf(world), 'notes'), 'by hand\n');
  const id = await world.cs('poke', ...POOL, '--branch', 'waits', '[[do touch a]]');
  await world.cs('queue', 'wait', id, '--reply');
  expectRefusal(await world.run(['branch', 'merge', 'w-1']), 1, /uncommitted changes, in notes/);
  commit(world, worktreeOf(world), 'notes');
  expect([filesOn(world, 'cs/waits'), filesOn(world, 'cs/w-1'), textIn(worktreeOf(world), 'notes')]).toEqual([
    ['a'],
    ['notes'],
    'text\n',
  ]);
});

test('a new worktree gets the included files and its set-up, which do not keep it once it is merged', async () => {
  const world = withCheckout(newWorld());
  commit(world, world.work, '.gitignore', '.env*\nnode_modules/\nbuilt\nsecrets/\n');
  commit(world, world.work, '.worktreeinclude', '\ufeff.env*\r\n!.env.prod\r\nsecrets/\r\nuntracked');
  for (const file of ['.env', '.env.prod', 'secrets/key', 'untracked']) world.file(join(world.work, file), 'value');
  world.config('worktree_setup = "echo no network; exit 3"');
  expectRefusal(await world.run(['t', 'new', '-t', 'w-1', '--worktree']), 1, /worktree_setup exited 3.*no network/);
  expect([await world.tab('w-1'), existsSync(worktreeOf(world))]).toEqual([undefined, false]);

  world.config('worktree_setup = "cp .env built; mkdir node_modules; touch node_modules/x"');
  await crewOf(world, 2, '--worktree');
  const has = (file) => existsSync(join(worktreeOf(world), file));
  expect(['.env', 'secrets/key', 'built', '.env.prod', 'untracked'].map(has)).toEqual([true, true, true, false, false]);
  world.file(join(worktreeOf(world, 'w-2'), '.env'), 'changed by hand');
  expect((await world.run(['t', 'close', '-g', 'crew'])).stderr).toMatch(
    /^cs: kept .*w-2.*ignored files, such as .env$/,
  );
  expect(existsSync(worktreeOf(world))).toBe(false);
});

test("the dashboard shows a pool's progress, and a branch is read, commented on and merged there", async () => {
  const world = await crewInCheckout();
  const file = world.file(
    'tasks.txt',
    `First [[do echo new >src/main.txt]]\nSecond [[do ${gate(world, 'go')}; touch b]]\nThird [[do touch c]]`,
  );
  await world.cs('poke', ...POOL, '--each', file, '--branch', 'night');
  const dash = await openDash(world);
  onTestFinished(() => dash.close());
  await dash.shows(/Pool crew \[#+\.+\] 1 of 3 done, 1 under way, 1 waiting/);
  await dash.press('m');
  await dash.shows(/queued \(pool\).*Third/);
  await dash.press('q');
  release(world, 'go');
  await dash.shows('3 of 3 done');

  await dash.press('b');
  await dash.shows(/▸ night-1 +ready +answered +\+1 -1 +w-1 +First/);
  await dash.press('Enter');
  await dash.shows(/src\/main.txt[\s\S]*-text[\s\S]*\+new/);
  await dash.type('cAlso [[do touch more]]\x13');
  await dash.shows('Queued');
  await world.cs('queue', 'wait', '-g', 'crew');
  expect(world.prompts('w').at(-1)).toMatch(/Also[\s\S]*cs\/night-1[\s\S]*First/);
  await dash.press('m');
  await dash.shows(/Merge night-1 into \w+\?/);
  await dash.press('y');
  await dash.shows(/▸ night-2[\s\S]*Merged night-1/);
  expect([textIn(world.work, 'src/main.txt'), filesOn(world, 'HEAD')]).toEqual(['new\n', ['more']]);
});

/** From the list of tabs: confirms the merge of `slow`, and types `keys` in the same burst. */
async function mergeSlowAndType(dash, keys) {
  await dash.shows('cs 1 tab');
  await dash.press('b');
  await dash.shows('▸ slow');
  await dash.type(`my${keys}`);
}

test('leaving the dashboard waits for a merge whose check is running, and says how it ended', async () => {
  const world = await crewInCheckout();
  const check = `${gate(world, 'go')}; test ! -e ${join(world.root, 'broken')}`;
  release(world, 'go');
  await world.cs('ask', ...POOL, '--branch', 'slow', '--check', check, 'Write [[do touch slow]]');
  async function mergeAndLeave() {
    rmSync(join(world.root, 'go'));
    const dash = await onTerminal(world, ['dash']);
    await mergeSlowAndType(dash, 'qq');
    await dash.shows('finishing what you asked for');
    release(world, 'go');
    return dash.shows(/\[exit \d+\]/);
  }

  world.file('broken', '');
  expect(await mergeAndLeave()).toMatch(/slow was not merged[\s\S]*\[exit 1\]/);
  expect(existsSync(join(world.work, 'slow'))).toBe(false);
  rmSync(join(world.root, 'broken'));
  expect(await mergeAndLeave()).toMatch(/Merged slow\.\n\[exit 0\]/);
  expect(existsSync(join(world.work, 'slow'))).toBe(true);
});

test('in a popup, Enter goes to a tab only once the merge has ended', async () => {
  const world = await crewInCheckout();
  release(world, 'go');
  await world.cs('ask', ...POOL, '--branch', 'slow', '--check', gate(world, 'go'), 'Write [[do touch slow]]');
  rmSync(join(world.root, 'go'));
  await world.tmux('bind-key', 'A', 'display-popup', '-E', '-w', '100%', '-h', '100%', process.execPath, CS, 'dash');
  const client = await attachClient(world, (await world.tab('w-1')).pane);
  onTestFinished(() => client.close());
  await client.press('C-b', 'A');
  await mergeSlowAndType(client, 'q\r');
  await client.shows('still under way');
  release(world, 'go');
  await client.shows('Merged slow.');
  await client.press('Enter');
  await client.hides('cs 1 tab');
});
