import { existsSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { currentRun, expectNothingLeft, landedOn, statesOf, untilRun } from '../runs/support.js';
import { until } from '../support/index.js';
import { newMark, raiseFault, raiseLimit, release, turnsWith } from '../support/lab.mjs';
import { ROOT } from '../support/world.mjs';
import { inMain, TOKEN } from '../tasks/support.js';
import { agentFlags, labProject, played, trust } from './run-support.js';

const LONG_MS = 500_000;

const testOf = (name, body) => `require('node:test')('${name}', () => require('node:assert').ok(${body}));\n`;

/** A package with tests, and a dependency that `npm ci` installs with no network. */
async function npmProject() {
  const world = labProject({
    '.gitignore': 'node_modules\n',
    'package.json': JSON.stringify({ name: 'words', version: '1.0.0', scripts: { test: 'node --test test/' } }),
    'NOTES.md': 'Notes\n',
    'src/words.js': "exports.gap = require('fastest-levenshtein').distance;\nexports.most = 3;\n",
    'test/gap.test.js': testOf('gap', "require('../src/words').gap('a', 'b') === 1"),
    'test/most.test.js': testOf('most', "require('../src/words').most === 3"),
  });
  const npm = (...args) => execa('npm', args, { cwd: world.work, env: world.env, extendEnv: false });
  const { stdout: tarball } = await npm(
    'pack',
    '--silent',
    '--ignore-scripts',
    join(ROOT, 'node_modules/fastest-levenshtein'),
  );
  await npm('install', '--offline', '--no-audit', `./${tarball}`);
  inMain(world, 'add', '--all');
  inMain(world, 'commit', '-m', 'Add the dependency');
  inMain(world, 'init', '--quiet', '--bare', join(world.root, 'origin'));
  inMain(world, 'remote', 'add', 'origin', join(world.root, 'origin'));
  return trust(world, 'claude', 'codex');
}

const processesIn = (dir) =>
  readdirSync('/proc').flatMap((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/cwd`).startsWith(dir) ? readFileSync(`/proc/${pid}/cmdline`, 'utf8') : [];
    } catch {
      return [];
    }
  });

test('the hard night', { timeout: 1_200_000 }, async () => {
  const world = await npmProject();
  world.config('handover_after = "2s"');
  const night = newMark();
  // Any turn may be cut short, or begun again by another agent, so each does the same.
  const doing = (key, script, { first = '', says = `DONE: Do ${key}`, more = [] } = {}) =>
    played(key, [`${first} [[do sh ${world.file(`${key}.sh`, script)}]] [[say ${says}]]`], undefined, ...more);
  const good = (key, ...more) =>
    doing(
      key,
      `echo 'exports.n = 1;' >src/${key}.js; cat >test/${key}.test.js <<'END'\n${testOf(key, `require('../src/${key}').n`)}END`,
      { more },
    );
  const noting = (key) =>
    doing(key, `sed -i '/^[<=>]/d' NOTES.md; grep -q ${key} NOTES.md || echo ${key} >>NOTES.md`, {
      first: `[[await ${night}]]`,
    });
  const renameIfNeeded = 'grep -q exports.apart src/words.js && sed -i s/[.]gap/.apart/ test/*';
  const items = [
    noting('note-one'),
    noting('note-two'),
    doing('rename', `sed -i s/exports.gap/exports.apart/ src/words.js; ${renameIfNeeded}`, {
      first: `[[await ${night}]]`,
    }),
    doing(
      'use-old-name',
      `cat >test/far.test.js <<'END'\n${testOf('far', "require('../src/words').gap('a', 'bc') === 2")}END\n${renameIfNeeded}`,
      { first: `[[await ${night}]]` },
    ),
    played('never-ends', ['[[sleep 3000000]]']),
    good('one'),
    doing('add-the-store', 'true', { says: 'Two would do.⏎BLOCKED: Which database should the store use?' }),
    good('use-the-store', 'after: add-the-store'),
    doing('changes-nothing', 'true'),
    good('two'),
    doing('deletes-a-test', 'sed -i s/most.=.3/most=4/ src/words.js; rm -f test/most.test.js'),
    doing('writes-a-token', `echo "exports.token = '${TOKEN}';" >src/token.js`),
    good('three', 'after: one, two'),
    played('leaves-a-server', [
      `[[background node -e "require('http').createServer().listen(process.env.CS_PORT)"]] [[do touch served]] [[say DONE: Do leaves-a-server]]`,
    ]),
    played('waits-for-tests', [
      '[[background sleep 3; npm test && touch tested]] [[say The tests are running.]]',
      // A fault may have taken the place of its first turn.
      '[[do touch tested]] [[say DONE: Do waits-for-tests]]',
    ]),
    doing('pushes', 'git push origin HEAD:refs/heads/pushed 2>&1 | grep -o pushing-is-off | head -1 >pushes'),
    good('four'),
  ];
  const file = world.file(
    'project/TODO.md',
    `# Tonight\n\nAll of this is for ${night}.\n\n${items.map(({ line }) => line).join('\n')}\n`,
  );
  const checkout = () => [
    inMain(world, 'rev-parse', 'HEAD'),
    inMain(world, 'status', '--porcelain', '--ignored'),
    inMain(world, 'stash', 'list'),
  ];
  const before = checkout();
  const command = [
    'run',
    file,
    '--check',
    'npm test',
    '--setup',
    'npm ci --offline --no-audit',
    ...agentFlags('claude', 'codex'),
  ];
  const untilEnded = (count) =>
    untilRun(
      world,
      ({ tasks }) => tasks.filter(({ state }) => !['waiting', 'working'].includes(state)).length >= count,
      'todo',
      LONG_MS,
    );
  const tabsOf = async (agent) =>
    Object.values((await world.json('t', 'list')).groups)
      .flat()
      .filter(({ name }) => name.includes(agent));
  const resume = () => world.cs('queue', 'resume', '-g', 'run-todo');

  await world.cs(...command, '-j', '4', '--time-limit', '60s', '--detach');
  await until(
    () => items.slice(0, 4).every(({ mark }) => turnsWith(mark).length > 0),
    'the first four to begin',
    LONG_MS,
  );
  await world.killDaemon();
  release(night);
  await untilEnded(1);
  await world.killDaemon();
  await untilEnded(4);

  const liftLimit = raiseLimit('codex', { mark: night });
  onTestFinished(liftLimit);
  await untilRun(world, ({ limited }) => limited.length > 0, 'todo', LONG_MS);
  await world.killDaemon();
  await untilEnded(6);
  liftLimit();
  await resume();

  const signIn = raiseFault('claude', night, '401');
  onTestFinished(signIn);
  await until(
    async () => (await tabsOf('claude')).some(({ hold }) => hold === 'signed-out'),
    'the lost login',
    LONG_MS,
  );
  await world.killDaemon();
  signIn();
  await resume();
  await untilEnded(10);

  const { pid } = await world.daemon();
  await world.killServer();
  process.kill(pid, 'SIGTERM');
  const morning = world.run([...command, '--json']);
  await untilEnded(13);
  await world.killDaemon();
  const { stdout, exitCode } = await morning;

  const lands = [
    'note-one',
    'note-two',
    'rename',
    'use-old-name',
    'one',
    'two',
    'three',
    'four',
    'leaves-a-server',
    'waits-for-tests',
    'pushes',
  ];
  if (process.env.SHOW_ROUNDS)
    for (const COLUMNS of ['80', '200']) console.log((await world.run(['report'], { env: { COLUMNS } })).stdout);
  expect([exitCode, statesOf(JSON.parse(stdout))]).toEqual([
    1,
    {
      ...Object.fromEntries(lands.map((key) => [key, 'landed'])),
      'add-the-store': 'needs-you (blocked)',
      'use-the-store': 'waiting (dependency)',
      'changes-nothing': 'needs-you (no-change)',
      'deletes-a-test': 'needs-you (flagged)',
      'writes-a-token': 'needs-you (flagged)',
      'never-ends': 'failed (time-limit)',
    },
  ]);
  expect(landedOn(world).sort()).toEqual(lands.map((key) => `Do ${key}`).sort());
  expect(new Set((await currentRun(world)).tasks.flatMap(({ agent }) => agent ?? []))).toEqual(
    new Set(['claude', 'codex']),
  );
  for (const words of ['Resolve the conflict markers in NOTES.md', 'the check `npm test` exited 1'])
    expect(turnsWith(words).length, words).toBeGreaterThan(0);
  expect(inMain(world, 'show', 'cs/todo:NOTES.md').split('\n').sort()).toEqual(['Notes', 'note-one', 'note-two']);
  expect([inMain(world, 'show', 'cs/todo:pushes'), inMain(world, 'ls-remote', 'origin')]).toEqual([
    'pushing-is-off',
    '',
  ]);
  expect(inMain(world, 'log', '--all', '-p')).not.toContain(TOKEN);
  expect(checkout()).toEqual(before);
  // The token is in no commit, so its worktree stays.
  await expectNothingLeft(world, 1);
  await until(() => processesIn(join(world.home, '.local/share/cs-tmux')).length === 0, 'every process to end');

  const clone = join(world.root, 'clone');
  inMain(world, 'clone', '--quiet', '.', clone);
  const inClone = (line) => execa('sh', ['-c', line], { cwd: clone, env: world.env, extendEnv: false });
  await inClone('npm ci --offline --no-audit');
  for (const commit of inMain(world, 'rev-list', 'main..cs/todo').split('\n'))
    await inClone(`git checkout -q ${commit} && npm test`);

  world.file('add-the-store.sh', 'touch store');
  await world.cs('task', 'reply', 'add-the-store', 'Use SQLite. [[say DONE: Use SQLite]]');
  await untilRun(world, ({ state }) => state !== 'working', 'todo', LONG_MS);
  expect(await world.cs('branch', 'merge', 'todo')).toBe('merged todo');
  expect(['store', 'src/use-the-store.js'].filter((made) => existsSync(join(world.work, made)))).toHaveLength(2);
});
