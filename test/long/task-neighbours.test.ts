// What one task's git commands can do to another task or to the person, with whom it shares a repository.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  crewInRepository,
  doing,
  endOf,
  filesOn,
  gate,
  inMain,
  onBranch,
  POOL,
  release,
  textIn,
  untilIn,
} from '../tasks/support.js';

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
