import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { PNG } from './support.js';

const tree = (dir) => readdirSync(dir, { recursive: true }).sort();

async function attachImage(world, name) {
  const { stdout, stderr } = await world.run(['prompt', name, '--attach', '-'], { input: PNG });
  expect(stderr).toBe('');
  return stdout;
}

async function tabWithDraft(world, name) {
  await world.open(name, '--command', 'cat');
  return dirname(await attachImage(world, name));
}

const close = (world, name) => world.cs('t', 'close', '-t', name);

async function gitStatus(world) {
  const git = (...args) => execa('git', args, { cwd: world.work, env: world.env, extendEnv: false });
  await git('init', '-q');
  return (await git('status', '--porcelain', '--untracked-files=all')).stdout;
}

test('a tab of any name has a folder of its own in Drafts, unseen by git and gone when it closes', async () => {
  const world = newWorld();
  const names = ['..', '.', 'a/b', 'a%2Fb', '../../x', '日'.repeat(120), `${'日'.repeat(119)}本`];
  const dirs = [];
  for (const name of names) dirs.push(await tabWithDraft(world, name));
  expect(new Set(dirs).size).toBe(names.length);
  expect(new Set(dirs.map((dir) => dirname(dir)))).toEqual(new Set([join(world.work, 'Drafts')]));
  expect(readFileSync(join(dirs[0], 'draft.md'), 'utf8')).toBe(`![](${dirs[0]}/image.png)\n`);
  expect(await gitStatus(world)).toBe('');

  for (const [at, name] of names.entries()) {
    await close(world, name);
    expect(dirs.map((dir) => existsSync(dir))).toEqual(dirs.map((_, other) => other > at));
  }
  expect(readdirSync(world.work)).toEqual(['.git']);
});

test('what the user had, or put there, stays and still shows in git', async () => {
  const world = newWorld();
  mkdirSync(join(world.work, 'Drafts'));
  await tabWithDraft(world, 'A');
  await close(world, 'A');
  expect(tree(world.work)).toEqual(['Drafts']);

  for (const file of ['A/image.png', 'A/draft.md', 'B/.gitignore']) world.file(`work/Drafts/${file}`, 'mine\n');
  const [before, status] = [tree(join(world.work, 'Drafts')), await gitStatus(world)];
  for (const name of ['A', 'B', 'C']) await tabWithDraft(world, name);
  expect(await gitStatus(world)).toBe(status);
  world.file('work/Drafts/C/added.txt', 'mine\n');
  for (const name of ['A', 'B', 'C']) await close(world, name);
  expect(tree(join(world.work, 'Drafts'))).toEqual([...before, 'C', 'C/added.txt']);
  expect(readFileSync(join(world.work, 'Drafts/A/image.png'), 'utf8')).toBe('mine\n');
});

test('nothing is written or deleted through a symlink', async () => {
  const world = newWorld();
  const elsewhere = join(world.root, 'elsewhere');
  for (const dir of ['', 'A/', 'late/'])
    for (const file of ['draft.md', 'image.png', '.gitignore']) world.file(`elsewhere/${dir}${file}`, 'precious');
  const before = tree(elsewhere);
  const drafts = join(world.work, 'Drafts');
  const swap = (path, target) => {
    renameSync(path, `${path}-moved`);
    symlinkSync(target, path);
  };

  mkdirSync(drafts);
  symlinkSync(elsewhere, join(drafts, 'linked'));
  expect(await tabWithDraft(world, 'linked')).toBe(join(drafts, 'linked-2'));
  swap(await tabWithDraft(world, 'swapped'), elsewhere);
  swap(join(await tabWithDraft(world, 'file'), 'draft.md'), join(elsewhere, 'draft.md'));
  expectRefusal(await world.run(['prompt', 'file', '--attach', '-'], { input: PNG }), 1, /not an ordinary file/);
  for (const name of ['linked', 'swapped', 'file']) await close(world, name);

  await tabWithDraft(world, 'A');
  swap(drafts, elsewhere);
  expect(await tabWithDraft(world, 'late')).toContain(join(world.home, '.local/state'));
  for (const name of ['A', 'late']) await close(world, name);
  expect(tree(elsewhere)).toEqual(before);
  expect(readFileSync(join(elsewhere, 'draft.md'), 'utf8')).toBe('precious');
});

test("a vanished pane's draft is kept for seven days, and a lost tab's comes back with it", async () => {
  const world = newWorld();
  const [vanishing, staying] = [await tabWithDraft(world, 'V'), await tabWithDraft(world, 'S')];
  await world.tmux('kill-pane', '-t', (await world.tab('V')).pane);
  await until(() => !existsSync(vanishing), 'the folder to be put away');
  const unsent = join((await world.daemon()).state_dir, 'unsent-drafts');
  const kept = join(unsent, readdirSync(unsent)[0]);
  expect(tree(kept)).toEqual(['draft.md', 'image.png']);
  expect(readFileSync(join(kept, 'draft.md'), 'utf8')).toContain('image.png');

  await world.killServer();
  await world.cs('restore');
  expect(dirname(await attachImage(world, 'S'))).toBe(staying);
  expect(readFileSync(join(staying, 'draft.md'), 'utf8').match(/image\.png/g)).toHaveLength(2);

  for (const [days, stays] of [
    [6.9, true],
    [7.1, false],
  ]) {
    const then = new Date(Date.now() - days * 86_400_000);
    utimesSync(kept, then, then);
    await world.cs('daemon', 'stop');
    await world.cs('t', 'list');
    expect(existsSync(kept)).toBe(stays);
  }
});

test('poke and ask --attach store exact bytes and send their path', async () => {
  const world = newWorld();
  for (const name of ['A', 'B']) await world.open(name, '-g', 'pair', '--command', world.standinCommand(name));
  const bytes = Buffer.from(Array.from({ length: 512 }, (_, at) => at % 256));
  const diff = world.file('fix.diff', bytes);
  const stored = (name) => join(world.work, 'Drafts', name);

  await world.cs('poke', 'A', '--from', 'me', '--attach', diff, 'review');
  expect((await world.run(['ask', 'A', '--from', 'me', '--attach', '-', 'look'], { input: PNG })).stdout).toBe(
    'Reply 2.',
  );
  expect(world.prompts('A').map((text) => text.trim())).toEqual([
    `[from me] review\nAttached: ${stored('A/fix.diff')}`,
    `[from me] look\n![](${stored('A/image.png')})`,
  ]);
  expect(readFileSync(stored('A/fix.diff'))).toEqual(bytes);

  await world.cs('poke', 'A', '--attach', world.file('other/fix.diff', 'changed'), 'again');
  expect([readFileSync(stored('A/fix.diff')), readFileSync(stored('A/fix-2.diff'), 'utf8')]).toEqual([
    bytes,
    'changed',
  ]);

  await world.cs('poke', '-g', 'pair', '--attach', diff, 'both');
  await close(world, 'A');
  expect(readFileSync(stored('pair/fix.diff'))).toEqual(bytes);

  const refused = (file) => world.run(['poke', 'B', '--attach', diff, '--attach', file, 'refused']);
  expectRefusal(await refused('missing.txt'), 1, /missing\.txt: there is no such file/);
  expectRefusal(await refused(world.root), 1, /is a directory/);
  expectRefusal(await refused('/dev/zero'), 2, /over the limit of 32 MiB/);
  expect(existsSync(stored('B'))).toBe(false);
  await close(world, 'B');
  expect(tree(world.work)).toEqual([]);
});
