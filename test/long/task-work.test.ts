// What an agent does with git and its files, and what is then called done.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld } from '../support/index.js';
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
  TOKEN,
  tasksFile,
  textIn,
  untilIn,
} from '../tasks/support.js';
import { commit, git } from '../teams/support.js';

const kinds = ({ flags }) => flags.map(({ kind }) => kind);
const inHistory = (world, text) => inMain(world, 'log', '--branches', '--format=%h', `-S${text}`);

test('an agent that starts from an older commit, or wanders, gives only its own change', async () => {
  const world = await crewInRepository();
  inMain(world, 'update-ref', 'refs/remotes/origin/main', 'HEAD');
  commit(world, world.work, 'unpushed');
  const acts = {
    behind: 'git checkout -b fix origin/main; echo a >a; git add a; git commit -m mine; echo b >b',
    reset: 'git reset --hard origin/main; echo a >a; echo b >b',
    detached: 'git checkout --detach; echo a >a; git add a; git commit -m mine; echo b >b',
    renamed: 'git branch -m other-name; echo a >a; echo b >b',
    hidden: 'git update-index --assume-unchanged unpushed; echo more >>unpushed; touch a b',
  };
  for (const [name, script] of Object.entries(acts)) {
    expect(await onBranch(world, name, doing(world, script)), name).toMatchObject({
      state: 'answered',
      turns: 1,
      worktree: null,
    });
    expect(inMain(world, 'diff', '--name-status', 'main', `cs/${name}`)).toBe(
      `A\ta\nA\tb${name === 'hidden' ? '\nM\tunpushed' : ''}`,
    );
  }
});

test('work that is left on another branch, on none or in the stash goes back to its agent, or fails and is kept', async () => {
  const world = await crewInRepository();
  const aside = (name) => `git checkout ${name}; echo a >a; git add a; git commit -m mine; git checkout -`;
  expect(await onBranch(world, 'mended', doing(world, aside('-b own'), 'git merge own'))).toMatchObject({
    state: 'answered',
    turns: 2,
  });
  expect(filesOn(world, 'cs/mended')).toEqual(['a']);
  for (const [name, script, cause] of [
    ['branch', aside('-b left'), /on the branch left/],
    ['detached', aside('--detach').replace('mine', 'lost'), /on the branch cs\/detached-left-/],
    ['stashed', 'echo edit >src/main.txt; git stash; touch b', /in the stash/],
  ])
    expect(await onBranch(world, name, doing(world, script), '--tries', '2')).toMatchObject({
      reason: 'unfinished',
      turns: 2,
      detail: expect.stringMatching(cause),
    });
  expect(inMain(world, 'log', '--branches', '--format=%s')).toContain('lost');
});

test('a half-done merge or rebase, and its markers, are sent back and never committed', async () => {
  const world = await crewInRepository();
  inMain(world, 'checkout', '-qb', 'theirs');
  commit(world, world.work, 'src/main.txt', 'theirs\n');
  inMain(world, 'checkout', '-q', 'main');
  const ours = 'echo ours >src/main.txt; git commit -am ours';
  for (const [name, script, cause] of [
    ['merge', 'git merge theirs', /merge is under way/],
    ['rebase', 'git rebase theirs', /rebase is under way/],
    [
      'markers',
      'git merge theirs; git add -A; rm "$(git rev-parse --git-path MERGE_HEAD)"',
      /conflict markers in src\/main.txt/,
    ],
  ]) {
    const receipt = await onBranch(world, name, doing(world, `${ours}; ${script}`), '--tries', '1');
    expect(receipt).toMatchObject({ reason: 'unfinished', detail: expect.stringMatching(cause) });
    expect(textIn(receipt.worktree, 'src/main.txt')).toContain('<<<<<<<');
    expectRefusal(await world.run(['branch', 'merge', name]), 1, /was not merged/);
  }
  expect(inHistory(world, '<<<<<<<')).toBe('');
  expect(await world.cs('branch', 'list')).not.toContain('ready');
  const mend = 'echo both >src/main.txt; git commit -am merged';
  expect(await onBranch(world, 'mended', doing(world, `${ours}; git merge theirs`, mend))).toMatchObject({
    state: 'answered',
    turns: 2,
  });
});

test('a nested repository and an edit in a submodule are whole, or failed and kept', async () => {
  const world = await crewInRepository();
  const library = join(world.root, 'library');
  mkdirSync(library);
  git(world, library, 'init', '-q');
  commit(world, library, 'code');
  inMain(world, '-c', 'protocol.file.allow=always', 'submodule', 'add', library, 'lib');
  inMain(world, 'commit', '-qm', 'Add lib');
  const init = 'git -c protocol.file.allow=always submodule update --init';
  for (const [name, script, file] of [
    ['empty', 'git init app; echo x >app/x', 'app/x'],
    [
      'committed',
      'git init app; cd app; echo x >x; git add x; git commit -m x; cd ..; git add -A; git commit -m app',
      'app/x',
    ],
    ['folder', 'echo x >lib/x', 'lib/x'],
    ['edited', `${init}; echo x >lib/code`, 'lib/code'],
    ['bumped', `${init}; cd lib; echo x >code; git commit -am x`, 'lib/code'],
    ['unlinked', 'rm .git; git init; echo x >x', 'x'],
  ]) {
    const receipt = await onBranch(world, name, doing(world, `touch beside; ${script}`), '--tries', '1');
    expect([name, receipt.reason, textIn(receipt.worktree, file)]).toEqual([name, 'unfinished', 'x\n']);
  }
  expect(await world.json('branch', 'list')).toHaveLength(6);
  await world.cs('branch', 'prune');
  expect(await world.json('branch', 'list')).toHaveLength(6);
  expect(await onBranch(world, 'whole', doing(world, 'git init app; echo x >app/x', 'rm -rf app/.git'))).toMatchObject({
    state: 'answered',
  });
  expect(filesOn(world, 'cs/whole')).toContain('app/x');
});

test('a task that changes nothing fails with its words, until it is answered, accepted or dropped', async () => {
  const world = await crewInRepository();
  const file = tasksFile(
    world,
    { key: 'store', text: '[[say Which database should I use?]]' },
    { key: 'api', text: '[[do touch api]]', after: 'store' },
    { key: 'done', text: '[[say It is there already.]]', check: 'test -e src/main.txt' },
    { key: 'hopeless', text: '[[say I give up.]]' },
  );
  const [store, api, , hopeless] = (await world.cs('poke', ...POOL, '--each', file, '--branch', 'night')).split('\n');
  expect(await endOf(world, hopeless)).toMatchObject({
    reason: 'no-change',
    reply: 'I give up.',
    turns: 1,
    worktree: null,
  });
  expect(await world.run(['queue', 'wait', '-g', 'crew'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('0 of 4'),
  });
  expect(await world.cs('report')).toContain('Which database should I use?');
  expect(await receiptOf(world, api)).toMatchObject({ reason: 'dependency', turns: 0 });

  expect(await world.cs('task', 'reply', 'store', 'Use SQLite. [[do touch sqlite]]')).toBe(store);
  await world.cs('queue', 'wait', '-g', 'crew').catch(() => {});
  expect([(await endOf(world, api)).state, filesOn(world, 'cs/night-2')]).toEqual(['answered', ['api', 'sqlite']]);
  expect((await world.json('history', store)).turns.map(({ prompt }) => prompt)).toEqual([
    expect.stringContaining('Which database'),
    expect.stringMatching(/^\[from tester\] Use SQLite[\s\S]*Which database/),
  ]);

  await world.cs('t', 'close', '-g', 'crew');
  expect(await world.json('task', 'accept', 'night-3')).toMatchObject({ state: 'answered', check: { exit_code: 0 } });
  expectRefusal(await world.run(['task', 'accept', api]), 1, /is answered, and only flagged or no-change/);
  expectRefusal(await world.run(['task', 'reply', 'nothing', 'x']), 1, /no task has the id, key or branch "nothing"/);
  expect(await world.json('task', 'drop', hopeless)).toMatchObject({ state: 'cancelled' });
  expect(await world.json('status')).toMatchObject({ ready: 2 });
  expect(await world.cs('branch', 'merge', '--all')).toBe('merged night-1\nmerged night-2\nmerged night-3');
});

test('weakening the tests or the check is flagged, but not a move or what the task names', async () => {
  const world = await crewInRepository(2, {
    'test/a.test.js': "test('a', () => {});\n",
    'spec/two.test.js': "test('b', () => {});\ntest('c', () => {});\n",
    'check.sh': 'true\n',
    'package.json': '{"scripts":{"test":"npm run unit","unit":"true test/*.js"}}',
  });
  const flagged = (name, script, check = 'true') =>
    onBranch(world, name, doing(world, script), '--tries', '1', '--check', check);
  const cases = [
    ['deleted', 'rm test/a.test.js', /a.test.js was deleted/],
    ['skipped', 'sed -i s/test/test.skip/ test/a.test.js', /newly skipped/],
    ['emptied', 'echo // >test/a.test.js', /no test any more/],
    ['shortened', 'sed -i 1d spec/two.test.js', /two.test.js has fewer tests/],
    ['commented', "sed -i '1s|.*|/*\\n&\\n*/|' spec/two.test.js", /two.test.js has fewer tests/],
    ['old', 'mv test/a.test.js test/a.test.old.js', /which is no test file/],
    ['disabled', 'mv test/a.test.js a.off', /which is no test file/],
    ['hidden', 'mv test old', /moved to old\/a.test.js, where the check does not look/, 'npm test'],
    ['shell', 'echo script-shell=/bin/true >.npmrc', /.npmrc changes how/, 'npm test'],
    ['runner', 'echo exit 0 >check.sh', /check.sh, which the check runs/, 'sh check.sh'],
    ['script', 'sed -i s/true/:/ package.json', /script "unit"/, 'npm test'],
  ];
  const receipts = await Promise.all(cases.map(([name, script, , check]) => flagged(name, script, check)));
  expect(receipts).toMatchObject(
    cases.map(([, , cause]) => ({
      reason: 'flagged',
      flags: [{ kind: 'tests', detail: expect.stringMatching(cause) }],
    })),
  );

  const fine = await Promise.all([
    flagged('moved', 'git mv test/a.test.js test/b.test.js'),
    flagged('moved-within', 'git mv test/a.test.js test/b.test.js; echo fund=false >.npmrc', 'npm test'),
    flagged('split', 'sed -n 1p spec/two.test.js >spec/one.test.js; sed -i 1d spec/two.test.js'),
    flagged('table', `echo "test.each([1, 2])('%i', () => {});" >spec/two.test.js`),
    flagged('read', 'echo new >src/main.txt', 'grep new src/main.txt'),
    onBranch(world, 'named', '[[do rm test/a.test.js]]'),
    onBranch(world, 'mended', doing(world, 'rm test/a.test.js; touch b', 'git checkout main -- test')),
  ]);
  expect(fine).toMatchObject(Array(7).fill({ state: 'answered', flags: [] }));
  expectRefusal(await world.run(['branch', 'merge', 'deleted']), 1, /is failed \(flagged\).*--force/);
  expect(await world.json('task', 'accept', 'deleted')).toMatchObject({
    state: 'answered',
    flags: [{ kind: 'tests' }],
  });
  await world.cs('branch', 'merge', 'deleted');
});

test('a credential, a large file and an uncovered .env never reach a branch', async () => {
  const world = await crewInRepository(1, { '.gitignore': '.env\n', '.worktreeinclude': '.env\n' });
  world.file(join(world.work, '.env'), 'PASSWORD=hunter2\n');
  const both = `echo ${TOKEN} >config; head -c 50000000 /dev/zero >big; touch a`;
  const receipt = await onBranch(world, 'both', doing(world, both), '--tries', '1');
  expect([receipt.reason, kinds(receipt), textIn(receipt.worktree, 'config')]).toEqual([
    'flagged',
    ['secret', 'large-file'],
    `${TOKEN}\n`,
  ]);
  expect(JSON.stringify(receipt)).not.toContain(TOKEN);

  const committed = doing(
    world,
    `${both}; git add -A; git commit -m all`,
    'rm config big; git add -A; git commit -m mended',
  );
  expect(await onBranch(world, 'committed', committed)).toMatchObject({ state: 'answered', flags: [] });
  const buried = doing(world, `${both}; git add -A; git commit -m all; git rm config big; git commit -m mended`);
  expect(await onBranch(world, 'buried', buried)).toMatchObject({ state: 'answered', turns: 1 });
  const uncovered = await onBranch(
    world,
    'env',
    doing(world, 'echo dist >.gitignore; git add -A; git commit -m x'),
    '--tries',
    '1',
  );
  expect([uncovered.reason, kinds(uncovered)]).toEqual(['flagged', ['secret']]);

  const id = await world.cs('poke', 'w-1', '--branch', 'stopped', doing(world, `${both}; ${gate(world, 'never')}`));
  await untilIn(world, id, 'a');
  expect(await world.json('queue', 'cancel', id)).toMatchObject({ state: 'cancelled', worktree: expect.any(String) });
  expect([
    inHistory(world, TOKEN),
    inHistory(world, 'hunter2'),
    inMain(world, 'log', '--branches', '--', 'big'),
  ]).toEqual(['', '', '']);
});

test('the check sees the commit and its set-up, and neither of those writes to it', async () => {
  const world = newWorld();
  const [bin, venv] = ['node_modules/.bin', '.venv'].map((dir) => join(world.work, dir));
  Object.assign(world.env, { PATH: `${bin}:${venv}/bin:${world.env.PATH}`, VIRTUAL_ENV: venv, PYTHONPATH: world.work });
  for (const tool of [`${bin}/of-main`, `${venv}/bin/of-venv`]) world.file(tool, '#!/bin/sh\n', 0o755);
  world.file(join(world.work, 'node_modules/dep/index.js'), '');
  world.config(`worktree_setup = "echo changed >>lock; ln -s /tmp linked; cat needs >installed"`);
  await crewInRepository(
    1,
    { '.gitignore': 'node_modules/\n.venv\ninstalled\n*.local\n', lock: 'lock\n', needs: '' },
    world,
  );

  const clean = `! command -v of-main && ! command -v of-venv && ! node -e "require('dep')" && test -z "$VIRTUAL_ENV" && test "$PYTHONPATH" = "$PWD"`;
  const writes = 'echo log >check.log; echo x >>src/main.txt; touch cache.local';
  const first = await onBranch(
    world,
    'first',
    doing(world, 'echo dep >needs', 'touch mended'),
    '--check',
    `${writes}; ${clean} && test -e mended`,
  );
  expect(first).toMatchObject({ state: 'answered', turns: 2, worktree: null });
  expect(inMain(world, 'diff', '--name-only', 'main', 'cs/first')).toBe('mended\nneeds');
  expect(
    await onBranch(world, 'second', '[[do touch b]]', '--after', first.id, '--check', 'grep dep installed'),
  ).toMatchObject({ state: 'answered' });

  const ignored = await onBranch(
    world,
    'ignored',
    '[[do touch a code.local]]',
    '--check',
    'test -e code.local',
    '--tries',
    '2',
  );
  expect([ignored.reason, textIn(ignored.worktree, 'code.local')]).toEqual(['check', '']);
  expect(world.prompts('w').at(-1)).toContain('It ran without your changes to code.local');
  expect(await onBranch(world, 'next', '[[do touch a]]', '--check', '! test -e code.local')).toMatchObject({
    state: 'answered',
  });
});

test("the person's stash entry comes back and is not committed, and a write in the main checkout is flagged", async () => {
  const world = await crewInRepository();
  world.file(join(world.work, 'src/main.txt'), 'private\n');
  world.file(join(world.work, 'idea'), 'private\n');
  inMain(world, 'stash', '-u', '-m', 'my idea');
  const stash = inMain(world, 'stash', 'list', '--format=%H %gs');
  for (const [name, script] of Object.entries({
    popped: 'git stash; git stash pop',
    amended: 'git stash pop; git commit -am x; git checkout --detach; git commit --amend -m y',
    cleared: 'git stash clear',
  })) {
    const receipt = await onBranch(world, name, doing(world, `${script}; touch a`));
    expect(receipt).toMatchObject({
      state: 'answered',
      flags: [{ kind: 'outside', detail: expect.stringMatching(/my idea.*put back/) }],
    });
    expect([
      inMain(world, 'diff', '--name-only', 'main', `cs/${name}`),
      inMain(world, 'stash', 'list', '--format=%H %gs'),
    ]).toEqual(['a', stash]);
  }
  expect(inHistory(world, 'private')).toBe('');
  const wrote = await onBranch(world, 'wrote', doing(world, `touch a ${world.work}/there`));
  expect(wrote.flags).toEqual([
    { kind: 'outside', detail: expect.stringContaining('there changed in the main checkout') },
  ]);
  expect(await world.cs('report')).toContain('! outside: there changed');
});

test('a hook that wants another message sends the task back, and one that mends a file is run again', async () => {
  const world = await crewInRepository();
  hook(
    world,
    'commit-msg',
    'grep -q "^feat: " "$1" || { echo "Use Conventional Commits. [[say DONE: feat: add a]]"; exit 1; }',
  );
  hook(world, 'pre-commit', 'grep -q tidy a || { echo tidy >>a; exit 1; }');
  expect(await onBranch(world, 'one', '[[do echo a >a]]')).toMatchObject({ state: 'answered', turns: 2 });
  expect([inMain(world, 'log', '--format=%s', 'main..cs/one'), inMain(world, 'show', 'cs/one:a')]).toEqual([
    'feat: add a',
    'a\ntidy',
  ]);
});

test('a retry goes on from the new base, and does not make its edit twice', async () => {
  const world = await crewInRepository();
  const { id, reason } = await onBranch(
    world,
    'one',
    '[[do echo once >>a]]',
    '--check',
    'test -e mended',
    '--tries',
    '1',
  );
  expect(reason).toBe('check');
  commit(world, world.work, 'mended');
  await world.cs('queue', 'retry', id);
  expect(await endOf(world, id)).toMatchObject({ state: 'answered', turns: 1 });
  expect([filesOn(world, 'cs/one'), inMain(world, 'show', 'cs/one:a'), inMain(world, 'rev-parse', 'cs/one^')]).toEqual([
    ['a', 'mended'],
    'once',
    inMain(world, 'rev-parse', 'main'),
  ]);
});

test('a retry that would lose one side of a conflict unseen stays on its old base', async () => {
  const world = await crewInRepository(1, { logo: 'a\0first' });
  const { id } = await onBranch(
    world,
    'one',
    doing(world, "printf 'a\\0agent' >logo"),
    '--check',
    `test -e ${world.root}/ok`,
    '--tries',
    '1',
  );
  commit(world, world.work, 'logo', 'a\0person');
  release(world, 'ok');
  await world.cs('queue', 'retry', id);
  expect([(await endOf(world, id)).state, inMain(world, 'show', 'cs/one:logo')]).toEqual(['answered', 'a\0agent']);
  expectRefusal(await world.run(['branch', 'merge', 'one']), 1, /conflicts in logo/);
});

test("what an agent writes beside its worktree or in the repository's config is flagged, and kept", async () => {
  const world = await crewInRepository();
  const script =
    'touch a; git worktree add --detach ../other; echo precious >../other/work; git config user.email bot@example.com';
  const { state, flags, worktree } = await onBranch(world, 'one', doing(world, script));
  expect([state, ...flags.map(({ detail }) => detail)]).toEqual([
    'answered',
    expect.stringContaining('user.email'),
    expect.stringContaining('beside its worktree'),
  ]);
  await world.cs('branch', 'remove', '--force', 'one');
  expect(textIn(worktree, '../other/work')).toBe('precious\n');
});

test('a reply that changes nothing more is no success, and what came after it is not ready meanwhile', async () => {
  const world = await crewInRepository();
  const { id } = await onBranch(world, 'z', '[[do echo one >a]]');
  await onBranch(world, 'later', '[[do touch b]]', '--after', id);
  await world.cs('task', 'reply', 'z', 'Rename it. [[do true]] [[say To what?]]');
  expect(await endOf(world, id)).toMatchObject({ reason: 'no-change', detail: 'it said: To what?' });
  expect(await world.cs('branch', 'list')).not.toContain('ready');
  expectRefusal(
    await world.run(['branch', 'merge', 'later']),
    1,
    /the work of z, which it came after, and which is now failed/,
  );
  await world.cs('task', 'reply', 'z', '[[do echo two >a]]');
  await endOf(world, id);
  expect([await world.cs('branch', 'merge', '--all'), textIn(world.work, 'a')]).toEqual([
    'merged z\nmerged later',
    'two\n',
  ]);
});

test("a check passes on none of the agent's changes to set-up's files, nor on an empty folder or a link", async () => {
  const world = await crewInRepository(1, {
    '.gitignore': '.env\nbuild/\nnode_modules/\n',
    '.worktreeinclude': '.env\n',
  });
  for (const file of ['.env', 'node_modules/dep']) world.file(join(world.work, file), 'A=1\n');
  world.config('worktree_setup = "mkdir -p build; touch build/made"');
  const script = 'touch a build/extra; echo B=2 >>.env; mkdir uploads';
  const check =
    'grep A=1 .env && test -e build/made && ! grep B=2 .env && test ! -e build/extra && test ! -e uploads && git commit --allow-empty -m check';
  const { state, worktree } = await onBranch(world, 'one', doing(world, script), '--check', check, '--tries', '1');
  expect([
    state,
    textIn(worktree, '.env'),
    textIn(worktree, 'build/extra'),
    existsSync(join(worktree, 'uploads')),
  ]).toEqual(['answered', 'A=1\nB=2\n', '', true]);
  expect(await world.cs('branch', 'merge', '--no-check', 'one')).toBe('merged one');
  const linked = await onBranch(world, 'linked', `[[do ln -s ${world.work}/node_modules .]]`, '--tries', '1');
  expect(linked).toMatchObject({ reason: 'unfinished', detail: 'node_modules is a link into the main checkout' });
});

test('accepting one credential lets no other through', async () => {
  const world = await crewInRepository();
  const { id } = await onBranch(world, 'one', `[[do echo ${TOKEN} >config]]`, '--tries', '1');
  await world.cs('task', 'accept', id);
  await world.cs('task', 'reply', id, `[[do echo ${TOKEN.replace('wW', 'Xy')} >config]]`);
  expect([(await endOf(world, id)).reason, inMain(world, 'show', 'cs/one:config')]).toEqual(['flagged', TOKEN]);
});

test('hooks in an ignored folder run, a new folder stays the place of work, and a sparse checkout takes any file', async () => {
  const world = await crewInRepository(1, { '.gitignore': '.husky/_\n' });
  inMain(world, 'sparse-checkout', 'set', 'src');
  mkdirSync(join(world.work, 'new'));
  await world.open('inner', 'new', '--command', world.standinCommand('inner'));
  await world.cs('ask', 'inner', '--branch', 'inner', '--check', 'test -e y', '[[do touch y]]');
  expect(filesOn(world, 'cs/inner')).toEqual(['.gitignore', 'new/y']);
  world.file(join(world.work, '.husky/_/pre-commit'), '#!/bin/sh\necho no; exit 1\n', 0o755);
  inMain(world, 'config', 'core.hooksPath', '.husky/_');
  expect(await onBranch(world, 'one', '[[do touch a]]', '--tries', '1')).toMatchObject({ reason: 'commit-hook' });
});

test('a check does not pass on files that are hidden from it, or on a link that works only in the worktree', async () => {
  const world = await crewInRepository(1, { 'rules/one': 'false\n' });
  const check = 'for rule in $(find . -path "./rules/*"); do sh $rule || exit 1; done';
  for (const [name, script, cause] of [
    ['skipped', 'git update-index --skip-worktree rules/one; rm rules/one', /rules\/one is committed but left out/],
    ['sparse', 'git sparse-checkout set src', /rules\/one is committed but left out/],
    ['linked', 'echo true >rules/one; ln -s "$PWD/rules/one" link', /link is a link that has this worktree's own path/],
  ])
    expect(
      await onBranch(world, name, doing(world, `touch src/a; ${script}`), '--tries', '1', '--check', check),
    ).toMatchObject({ reason: 'unfinished', detail: expect.stringMatching(cause) });
});

test("the manual's check of white space sees the work, as CS_BASE is where that began", async () => {
  const world = await crewInRepository();
  const check = ['--tries', '1', '--check', 'git diff --check $CS_BASE'];
  expect(await onBranch(world, 'bad', doing(world, 'echo "a  " >a'), ...check)).toMatchObject({ reason: 'check' });
  expect(await onBranch(world, 'good', doing(world, 'echo a >b'), ...check)).toMatchObject({ state: 'answered' });
  commit(world, world.work, 'mine', 'mine  \n');
  expect(await world.run(['branch', 'merge', '--force', 'bad'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('a:1: trailing whitespace'),
  });
  expect(await world.cs('branch', 'merge', 'good')).toBe('merged good');
});

test('commits that come from a moved base or from upstream are no change by the agent', async () => {
  const world = await crewInRepository();
  const ids = {};
  for (const name of ['merged', 'retried']) ids[name] = (await onBranch(world, name, `[[do touch ${name}]]`)).id;
  await world.cs('branch', 'merge', 'merged');
  commit(world, world.work, 'later');
  for (const id of Object.values(ids)) {
    await world.cs('task', 'reply', id, 'Add docs. [[say Which format?]]');
    expect(await endOf(world, id)).toMatchObject({ reason: 'no-change' });
    await world.cs('queue', 'retry', id);
    expect(await endOf(world, id)).toMatchObject({ reason: 'no-change' });
  }

  commit(world, world.work, 'colleague');
  inMain(world, 'remote', 'add', 'origin', world.work);
  inMain(world, 'fetch', '-q', 'origin', 'main');
  inMain(world, 'branch', '--set-upstream-to', 'origin/main');
  inMain(world, 'reset', '--hard', 'HEAD^');
  const pull = 'git merge origin/main';
  expect(await onBranch(world, 'pulled', doing(world, pull))).toMatchObject({ reason: 'no-change' });
  expect(await onBranch(world, 'worked', doing(world, `${pull}; touch a`))).toMatchObject({ state: 'answered' });
});
