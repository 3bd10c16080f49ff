// What one task's git commands can do to another task or to the person, with whom it shares a repository.
import { join } from 'node:path';
import { expect, test } from 'vitest';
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
  release,
  tasksFile,
  textIn,
  untilIn,
} from '../tasks/support.js';
import { commit } from '../teams/support.js';

const changedOn = (world, name) => inMain(world, 'diff', '--name-only', 'main', `cs/${name}`);

test.for([
  ['tracked', { a: 'a\n', b: 'b\n' }],
  ['new', {}],
])("two tasks that pop each other's stash of %s files are told, and how to get their own back", async ([, files]) => {
  const world = await crewInRepository(2, files);
  const tell = (name) => `touch ${join(world.root, name)}`;
  const stash = (name) => `echo work >>${name}; git stash -u; git rev-parse stash >${join(world.root, `${name}.id`)}`;
  const mend = (name) => `git checkout .; git clean -f; git stash apply $(cat ${join(world.root, `${name}.id`)})`;
  const scripts = {
    a: `${gate(world, 'b-up')}; ${stash('a')}; ${tell('a-in')}; ${gate(world, 'b-in')}; git stash pop; ${tell('a-out')}`,
    b: `${tell('b-up')}; ${gate(world, 'a-in')}; ${stash('b')}; ${tell('b-in')}; ${gate(world, 'a-out')}; git stash pop`,
  };
  const ids = {};
  for (const [name, script] of Object.entries(scripts))
    ids[name] = await world.cs('poke', ...POOL, '--branch', name, '--tries', '1', doing(world, script, mend(name)));
  for (const [name, id] of Object.entries(ids)) {
    expect(await endOf(world, id)).toMatchObject({ state: 'answered', turns: 2, flags: [{ kind: 'outside' }] });
    expect(changedOn(world, name)).toBe(name);
    const own = textIn(world.root, `${name}.id`).trim();
    expect(world.prompts('w').join('\n')).toContain(`Your own entries were ${own}.`);
  }
});

test('what the person stashes while a task works is put back if the agent pops it, and left if they drop it', async () => {
  const world = await crewInRepository(1, { mine: 'x\n' });
  for (const [name, script, byPerson] of [
    ['dropped', 'git stash -u; git stash pop', ['stash', 'drop']],
    ['popped', 'git stash; git stash pop', ['stash', 'list']],
  ]) {
    const id = await world.cs(
      'poke',
      ...POOL,
      '--branch',
      name,
      doing(world, `touch a; ${gate(world, name)}; ${script}`),
    );
    await untilIn(world, id, 'a');
    world.file(join(world.work, 'mine'), `private ${name}\n`);
    inMain(world, 'stash', '-m', 'my idea');
    inMain(world, ...byPerson);
    const stash = inMain(world, 'stash', 'list', '--format=%H %gs');
    release(world, name);
    expect(await endOf(world, id)).toMatchObject({ state: 'answered', turns: 1 });
    expect([changedOn(world, name), inMain(world, 'stash', 'list', '--format=%H %gs')]).toEqual(['a', stash]);
  }
  expect(inMain(world, 'stash', 'list')).toMatch(/^stash@\{0}: On main: my idea$/);
});

test("another task's branch that an agent deletes is put back, and one that the person removes is not", async () => {
  const world = await crewInRepository();
  for (const name of ['first', 'unwanted']) await onBranch(world, name, `[[do touch ${name}]]`);
  const tidy = doing(world, `git branch -D cs/first; touch a; ${gate(world, 'go')}`);
  const id = await world.cs('poke', ...POOL, '--branch', 'tidy', tidy);
  await untilIn(world, id, 'a');
  await world.cs('branch', 'remove', '--force', 'unwanted');
  release(world, 'go');
  expect((await endOf(world, id)).flags).toEqual([
    { kind: 'outside', detail: 'the branch cs/first was deleted while it worked, and has been put back' },
  ]);
  await world.cs('branch', 'merge', '--all');
  expect(filesOn(world, 'main')).toEqual(['a', 'first']);
});

test('a branch that an agent makes in a worktree of its own is flagged, also under cs/', async () => {
  const world = await crewInRepository();
  const { flags } = await onBranch(world, 'x', doing(world, `git worktree add -b cs/side ${world.root}/side; touch a`));
  expect(flags).toEqual([{ kind: 'outside', detail: expect.stringContaining('the branch cs/side was made') }]);
});

test.for(['before', 'after'])(
  "an agent's entry that another pops, who began %s it was made, ends on its own branch",
  async (order) => {
    const world = await crewInRepository(2, { a: 'a\n' });
    const id = join(world.root, 'id');
    const owner = doing(
      world,
      `${gate(world, 'stash')}; echo work >>a; git stash; git rev-parse stash >${id}; touch stashed; ${gate(world, 'end')}`,
      `git stash apply $(cat ${id})`,
    );
    const taker = doing(world, `touch b; ${gate(world, 'pop')}; git stash; git stash pop`, 'git checkout a');
    const start = async (name, text, file) => {
      const task = await world.cs('poke', ...POOL, '--branch', name, text);
      await untilIn(world, task, file);
      return task;
    };
    const early = order === 'before' && (await start('taker', taker, 'b'));
    release(world, 'stash');
    const ofOwner = await start('owner', owner, 'stashed');
    release(world, 'pop');
    expect(await endOf(world, early || (await start('taker', taker, 'b')))).toMatchObject({
      state: 'answered',
      turns: 2,
    });
    release(world, 'end');
    expect(await endOf(world, ofOwner)).toMatchObject({ state: 'answered', turns: 2 });
    expect([changedOn(world, 'owner'), changedOn(world, 'taker')]).toEqual(['a\nstashed', 'b']);
  },
);

test("what the person pops and commits is not undone in an agent's merge, and an entry that it applies is asked about", async () => {
  const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;
  const world = await crewInRepository(1, { app: lines('old', 'old') });
  const stash = (text) => {
    world.file(join(world.work, 'app'), text);
    inMain(world, 'stash');
  };
  stash(lines('fix', 'old'));
  const id = await world.cs(
    'poke',
    ...POOL,
    '--branch',
    'x',
    doing(world, `touch a; ${gate(world, 'go')}; git merge main`),
  );
  await untilIn(world, id, 'a');
  commit(world, world.work, 'app', lines('old', 'new'));
  inMain(world, 'stash', 'pop');
  inMain(world, 'commit', '-am', 'Fix');
  release(world, 'go');
  expect(await endOf(world, id)).toMatchObject({ state: 'answered', turns: 1 });
  expect([changedOn(world, 'x'), inMain(world, 'stash', 'list')]).toEqual(['a', '']);

  stash(lines('private', 'new'));
  const applied = await onBranch(world, 'y', doing(world, 'touch b; git stash apply', 'git checkout app'));
  expect([applied.state, applied.turns, changedOn(world, 'y')]).toEqual(['answered', 2, 'b']);
});

test.for([
  ['pops', 'git stash -q --keep-index; sleep 1; git stash pop -q'],
  ['keeps a backup', 'git stash store -m "automatic backup" $(git stash create); sleep 1; git stash drop -q'],
])("a hook that stashes and %s mixes no task's work, and raises no flag", async ([, script]) => {
  const world = await crewInRepository(3);
  hook(world, 'pre-commit', script);
  const file = tasksFile(world, ...[1, 2, 3, 4, 5].map((at) => ({ text: `[[do echo work >f${at}]]` })));
  const ids = (await world.cs('poke', ...POOL, '--branch', 'n', '--each', file)).split('\n');
  for (const [at, id] of ids.entries()) {
    expect(await endOf(world, id)).toMatchObject({ state: 'answered', turns: 1, flags: [] });
    expect(changedOn(world, `n-${at + 1}`)).toBe(`f${at + 1}`);
  }
  expect(inMain(world, 'stash', 'list')).toBe('');
});

test("what others have done on main is neither a task's change nor its fault, also after another task or a reply", async () => {
  const world = await crewInRepository(1, { 'test/old.test.js': "test('a', () => {});\n" });
  const { id } = await onBranch(world, 'first', '[[do touch a]]');
  inMain(world, 'rm', 'test/old.test.js');
  inMain(world, 'commit', '-m', 'Remove a test');
  const merge = 'git merge --no-edit main';
  const after = (name, script) => onBranch(world, name, doing(world, script), '--after', id, '--tries', '1');
  expect(await after('idle', merge)).toMatchObject({ reason: 'no-change' });
  expect(await after('worked', `${merge}; touch b`)).toMatchObject({ state: 'answered', flags: [] });
  await world.cs('task', 'reply', id, doing(world, 'git rebase main'));
  expect(await endOf(world, id)).toMatchObject({ reason: 'no-change' });
});
