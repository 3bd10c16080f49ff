import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { CS, newWorld } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';
import { releasedCs } from '../support/released.mjs';
import { commit, git, withCheckout } from '../teams/support.js';

/** Runs `cs` in a directory, where it must succeed. */
const inside =
  (world, cwd) =>
  async (...args) => {
    const { exitCode, stdout, stderr } = await world.run([...args, '--json'], { cwd });
    expect(exitCode, stderr).toBe(0);
    return { ...JSON.parse(stdout), stderr };
  };

const names = ({ groups }) => groups.default.map(({ name }) => name);
const headOf = (world, dir) => git(world, dir, 'rev-parse', 'HEAD');
const LOCAL_CLONES = ['-c', 'protocol.file.allow=always'];

/** A bare clone, with the worktrees `main` and `feature`, which is a commit ahead. */
function bareProject(repository, pointer) {
  const world = withCheckout(newWorld());
  const project = join(world.root, 'project');
  const [bare, main, feature] = [repository, 'main', 'feature'].map((name) => join(project, name));
  git(world, world.root, 'clone', '-q', '--bare', world.work, bare);
  if (pointer) world.file(join(project, '.git'), `gitdir: ./${repository}\n`);
  git(world, bare, 'worktree', 'add', '-q', main, git(world, world.work, 'branch', '--show-current'));
  git(world, bare, 'worktree', 'add', '-q', feature);
  commit(world, feature, 'feature.txt');
  return { world, project, bare, main, feature };
}

test.for([
  ['.bare', true],
  ['.bare', false],
  ['.git', false],
  ['app.git', false],
])('beside the bare repository %s (with a .git file: %s), tabs open in working trees', async ([name, pointer]) => {
  const { world, project, bare, main, feature } = bareProject(name, pointer);
  const workspace = name === 'app.git' ? bare : project;
  const [inMain, inFeature] = [inside(world, join(main, 'src')), inside(world, feature)];
  expect(await inMain('t', 'new', '-t', 'a')).toMatchObject({ cwd: main, workspace });
  expect(await inFeature('t', 'new', '-t', 'b')).toMatchObject({ cwd: feature, workspace });
  expect(await inside(world, workspace)('t', 'new', '-t', 'c')).toMatchObject({ cwd: main, workspace });

  const { cwd } = await inFeature('t', 'new', '-t', 'd', '--worktree');
  expect([cwd, headOf(world, cwd)]).toEqual([join(workspace, '.cs-worktrees/d'), headOf(world, feature)]);
  expect(names(await inside(world, cwd)('t', 'list'))).toEqual(['a', 'b', 'c', 'd']);
  expect((await inMain('t', 'close', '-t', 'd')).stderr).toBe('');
  expect([existsSync(cwd), git(world, bare, 'branch', '--list', 'cs/*')]).toEqual([false, '']);
});

test("what the release stored for a bare repository is found, and a tab's files are its worktree's", async () => {
  const { world, project, main } = bareProject('.bare', true);
  const [inMain, inProject] = [inside(world, main), inside(world, project)];
  world.program = await releasedCs();
  await inProject('t', 'new', '-t', 'twin');
  await inMain('t', 'new', '-t', 'twin');
  const { cwd: kept } = await inMain('t', 'new', '-t', 'closed', '--worktree');
  commit(world, kept, 'work.txt');
  await inMain('t', 'write', '-t', 'closed', '--wait', 'x');
  await inMain('t', 'close', '-t', 'closed');

  world.program = CS;
  expect(names(await inMain('t', 'list'))).toEqual(['twin', 'twin-2']);
  expect((await inMain('t', 'exec', '-t', 'twin-2', 'cs t list')).output).toContain('twin-2');
  expect((await inMain('queue', 'list', '--done')).messages).toMatchObject([{ tab: 'closed' }]);
  expect((await inMain('t', 'new', '-t', 'closed', '--worktree')).cwd).toBe(kept);
  git(world, main, 'merge', '-q', 'cs/closed');
  expect([(await inMain('t', 'close', '-t', 'closed')).stderr, existsSync(kept)]).toEqual(['', false]);

  await inMain('t', 'new', '-t', 'fresh');
  const { paths } = await inMain('prompt', 'fresh', '--attach', world.file('notes.txt', 'notes'));
  expect(paths).toEqual([join(main, 'Drafts/fresh/notes.txt')]);
  const mcp = await connectMcp(Object.assign(world, { work: main }));
  onTestFinished(mcp.close);
  expect(JSON.stringify(await mcp.call('read_file', { path: 'src/main.txt' }))).toContain('text');
});

test("--worktree starts from the caller's commit, and warns of a kept one that is behind", async () => {
  const world = withCheckout(newWorld());
  const linked = join(world.root, 'linked');
  git(world, world.work, 'worktree', 'add', '-q', linked);
  commit(world, linked, 'ahead.txt');
  const cs = inside(world, linked);
  const { cwd, stderr } = await cs('t', 'new', '-t', 'A', '--worktree');
  expect([headOf(world, cwd), stderr]).toEqual([headOf(world, linked), '']);
  const named = await cs('t', 'new', world.work, '-t', 'named', '--worktree');
  expect(headOf(world, named.cwd)).toBe(headOf(world, world.work));

  // One that an agent opens for a helper has nothing of its own, and the agent's commit stays the agent's.
  commit(world, cwd, 'mine.txt');
  const helper = await inside(world, cwd)('t', 'new', '-t', 'helper', '--worktree');
  expect(headOf(world, helper.cwd)).toBe(headOf(world, cwd));
  expect((await cs('t', 'close', '-t', 'A')).stderr).toContain('not merged');
  expect([(await cs('t', 'close', '-t', 'helper')).stderr, existsSync(helper.cwd)]).toEqual(['', false]);

  for (const file of ['1', '2', '3', '4']) commit(world, linked, file);
  const again = await cs('t', 'new', '-t', 'A', '--worktree');
  expect(again).toMatchObject({ cwd, stderr: expect.stringContaining(`${cwd}, which is 4 commits behind ${linked}`) });
});

test('a checkout whose git folder lies elsewhere is the workspace of the worktrees made in it', async () => {
  const world = withCheckout(newWorld());
  git(world, world.work, 'init', '-q', `--separate-git-dir=${join(world.root, 'elsewhere.git')}`);
  const { cwd } = await inside(world, world.work)('t', 'new', '-t', 'a', '--worktree');
  expect(await inside(world, cwd)('t', 'new', '-t', 'b')).toMatchObject({ cwd: world.work, workspace: world.work });
});

test('submodules: one is a workspace with its worktrees, and a worktree goes unless its clone of one holds work', async () => {
  const world = withCheckout(newWorld());
  const [library, sub] = [join(world.root, 'library'), join(world.work, 'libs/sub')];
  git(world, world.root, 'clone', '-q', world.work, library);
  git(world, world.work, ...LOCAL_CLONES, 'submodule', '-q', 'add', library, 'libs/sub');
  git(world, world.work, 'commit', '-qm', 'Add a submodule');

  const inSub = inside(world, sub);
  const own = await inSub('t', 'new', '-t', 'own', '--worktree');
  expect(own).toMatchObject({ cwd: join(sub, '.cs-worktrees/own'), workspace: sub });
  expect((await inside(world, own.cwd)('t', 'new', '-t', 'plain')).cwd).toBe(sub);
  expect([(await inSub('t', 'close', '-t', 'own')).stderr, existsSync(own.cwd)]).toEqual(['', false]);

  const cs = inside(world, world.work);
  const work = {
    clean: () => {},
    edited: (dir) => world.file(join(dir, 'libs/sub/new.txt'), 'new'),
    unpushed(dir) {
      commit(world, join(dir, 'libs/sub'), 'fix.txt');
      git(world, dir, 'commit', '-qam', 'Move the submodule');
      git(world, dir, 'submodule', '-q', 'deinit', '--all');
      git(world, world.work, 'merge', '-q', 'cs/unpushed');
    },
  };
  const notes = [];
  for (const [name, change] of Object.entries(work)) {
    const { cwd } = await cs('t', 'new', '-t', name, '--worktree');
    git(world, cwd, ...LOCAL_CLONES, 'submodule', '-q', 'update', '--init');
    change(cwd);
    notes.push((await cs('t', 'close', '-t', name)).stderr);
  }
  expect(notes).toEqual(['', expect.stringContaining('uncommitted'), expect.stringContaining('not pushed')]);
  expect(readdirSync(join(world.work, '.cs-worktrees')).sort()).toEqual(['.gitignore', 'edited', 'unpushed']);
});
