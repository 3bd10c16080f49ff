// Ways in which a run could call work done that is not, or spend a night in vain.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import {
  begun,
  currentRun,
  item,
  landedOn,
  listOf,
  onStandIns,
  project,
  runOf,
  startRun,
  statesOf,
  untilAtRest,
} from '../runs/support.js';
import { expectRefusal, until } from '../support/index.js';
import { filesOn, gate, hook, inMain, release, textIn } from '../tasks/support.js';
import { commit } from '../teams/support.js';

const runWith = (world, file, check) => world.run(['run', file, '--check', check, ...onStandIns(world)]);

test('a task that keeps killing an agent that does other tasks well fails, and says that it exited', async () => {
  const world = project();
  const items = ['- [ ] Do killer.\n  [[do kill -9 $PPID]] [[then kill -9 $PPID]]'];
  const addOneUnlessFailed = async () => {
    const [killer, ...others] = (await currentRun(world))?.tasks ?? [];
    if (killer?.state === 'failed') return killer;
    if (others.some(({ state }) => state !== 'landed')) return false;
    items.push(item(world, `good-${items.length}`));
    await startRun(world, listOf(world, ...items), '--detach');
  };
  expect(await until(addOneUnlessFailed, 'the task to fail', 500_000)).toMatchObject({ reason: 'exited' });
});

describe('what stands above an item', () => {
  test('is asked about when it changes after a merge, and only noted before one', async () => {
    const world = project();
    const tests = item(world, 'tests').replace(/\n *key: .*/, '');
    const under = (heading) => listOf(world, `## ${heading}`, tests);
    await runOf(world, under('Orders'));
    expect(await runOf(world, under('Doing'))).toMatchObject({ exitCode: 0, tasks: [{ edited: true }] });
    await world.cs('branch', 'merge', 'todo');
    expect(await runOf(world, under('Orders'))).toMatchObject({ exitCode: 0, tasks: [{ edited: false }] });

    await runOf(world, under('Billing'));
    const { exitCode, tasks } = await runOf(world, under('Billing'));
    expect([exitCode, tasks.map(({ question }) => question)]).toEqual([1, [null, expect.stringMatching(/new work/)]]);
    await world.cs('task', 'reply', tasks[1].key, 'Yes.');
    expect([(await runOf(world, under('Billing'))).exitCode, landedOn(world)]).toEqual([0, ['Do tests']]);
    expect(world.prompts('w').filter((text) => text.includes('listed under: Billing'))).toHaveLength(1);
  });

  test('reaches a task that has begun when it is corrected', async () => {
    const world = project();
    const store = item(world, 'store', `${gate(world, 'go')}; touch store`);
    await startRun(world, listOf(world, 'Use Postgres.\n', store), '--detach');
    await until(() => begun(world).length === 1);
    const file = listOf(world, 'Use SQLite.\n', store);
    await world.cs('run', file, '--stop');
    release(world, 'go');
    expect(statesOf(await runOf(world, file))).toEqual({ store: 'landed' });
    const told = world.prompts('w').flatMap((text) => text.match(/Use \w+/g)?.join() ?? []);
    expect(told).toEqual(['Use Postgres', expect.stringMatching(/^(Use SQLite,?)+$/)]);
  });
});

test("a task that breaks a landed task's own check is flagged, and once that is accepted no other is", async () => {
  const world = project({ routes: 'home\n' });
  const items = [
    item(world, 'orders', 'echo orders >>routes', { more: ['check: grep -q orders routes'] }),
    item(world, 'adds', 'echo cart >>routes'),
    item(world, 'rewrites', 'echo shop >routes'),
  ];
  const run = await runOf(world, listOf(world, ...items), '--jobs', '1', '--tries', '1');
  expect(statesOf(run)).toEqual({ orders: 'landed', adds: 'landed', rewrites: 'needs-you (flagged)' });
  expect(run.tasks[2].flags).toEqual([{ kind: 'undoes', detail: expect.stringMatching(/the check of orders/) }]);
  await world.cs('task', 'accept', 'rewrites');
  expect((await runOf(world, listOf(world, ...items, item(world, 'later', 'echo till >>routes')))).exitCode).toBe(0);
});

test("a check that would test the person's checkout is refused, but not a tool that lives there", async () => {
  const world = project({ 'ci.sh': 'cd "$(dirname "$0")" && sh check', '.gitignore': 'tools' });
  const file = listOf(world, item(world, 'one'));
  for (const check of [
    `cd ${world.work} && sh check`,
    `sh '${world.work}/ci.sh'`,
    `make --directory=${world.work}/`,
    `make -C${world.work}`,
    `node --test ${world.work}/src/*.js`,
    `PYTHONPATH=lib:${world.work}/src pytest`,
  ])
    expectRefusal(await runWith(world, file, check), 2, /would test your checkout/);
  const own = world.file('other.md', item(world, 'own', undefined, { more: [`check: (cd ${world.work}; true)`] }));
  expectRefusal(await startRun(world, own), 2, /would test your checkout/);
  const tool = world.file('work/tools/run', 'true $(dirname $0)');
  expect((await runWith(world, file, `sh ${tool} && sh ${world.work}/check`)).exitCode).toBe(0);
});

test('the check sees a file that was changed outside a sparse checkout', async () => {
  const world = project({ check: 'test ! -e lib/red', 'app/a': 'a', 'lib/old': 'old', 'lib/gone': 'gone' });
  inMain(world, 'sparse-checkout', 'set', 'app');
  const writing = (name) => item(world, name, `mkdir -p lib; echo new >lib/${name}`);
  const run = await runOf(world, listOf(world, writing('red'), writing('old')), '--tries', '1');
  expect(statesOf(run)).toEqual({ red: 'failed (check)', old: 'landed' });
});

test.for(['cwd', '-C'])('set-up and the check run in the folder that %s names', async (how) => {
  const world = project({
    'my web/check': 'test -e dep -a -e .env',
    '.gitignore': 'dep\n.env',
    '.worktreeinclude': '.env',
  });
  const dir = join(world.work, 'my web');
  world.file(join(dir, '.env'), '');
  const inDir = (...args) => (how === '-C' ? world.run(['-C', dir, ...args]) : world.run(args, { cwd: dir }));
  const file = listOf(
    world,
    item(world, 'one', 'test -e dep && touch one'),
    item(world, 'red', 'rm -f check; mkdir check'),
  );
  const flags = ['--check', 'sh check', '--setup', 'touch dep', '--tries', '1', '--json', ...onStandIns(world)];
  const { stdout, stderr } = await inDir('run', file, ...flags);
  expect(statesOf(JSON.parse(stdout)), stderr).toEqual({ one: 'landed', red: 'needs-you (flagged)' });
  expect(await inDir('branch', 'merge', 'todo')).toMatchObject({ exitCode: 0 });
  expect(filesOn(world, 'main')).toContain('my web/one');
});

test('a conflict that was settled by leaving one side out is remarked on', async () => {
  const world = project({ logo: '\0old', text: 'old\n' });
  const first = item(world, 'first', "printf '\\0first' >logo; echo first >text");
  const script = `${gate(world, 'go')}; test -e second || printf '\\0second' >logo; echo second >text; touch second`;
  const running = runOf(world, listOf(world, first, item(world, 'second', script)));
  await until(async () => (await currentRun(world))?.tasks[0].state === 'landed' && begun(world).length === 2);
  release(world, 'go');
  expect((await running).tasks[1]).toMatchObject({
    state: 'landed',
    flags: [
      { kind: 'one-sided', detail: "the other tasks' side of the conflict in text was left out" },
      { kind: 'one-sided', detail: 'its own side of the conflict in logo was left out' },
    ],
  });
});

test('a hook that refuses three tasks in a row holds the run, which then takes those tasks up again', async () => {
  const world = project();
  hook(
    world,
    'pre-commit',
    `test ! -e a -a ! -e b -a ! -e c -o -e ${world.root}/mended || { echo bad branch name; exit 1; }`,
  );
  const file = listOf(world, ...['first', 'a', 'b', 'c', 'd'].map((key) => item(world, key)));
  const held = await runOf(world, file, '--jobs', '1', '--tries', '1');
  expect([held.state, held.problems[0].text, begun(world)]).toEqual([
    'held',
    expect.stringMatching(/hook has refused 3 tasks.*bad branch name/),
    ['first', 'a', 'b', 'c'],
  ]);
  release(world, 'mended');
  expect([(await runOf(world, file)).exitCode, landedOn(world).length]).toEqual([0, 5]);
});

test('the Markdown says that each commit passed the check only if each did', async () => {
  const world = project();
  const claim = async () => (await world.cs('report', '--markdown')).match(/.*this check:/)[0];
  const items = [item(world, 'one')];
  await runOf(world, listOf(world, ...items));
  expect(await claim()).toMatch(/^Each commit passed/);
  await runWith(world, listOf(world, ...items), 'sh check && true');
  expect(await claim()).toMatch(/^Not every commit/);
  await runOf(world, listOf(world, ...items));
  inMain(world, 'switch', 'cs/todo');
  commit(world, world.work, 'mine');
  inMain(world, 'switch', 'main');
  expect(await claim()).toMatch(/^Not every commit/);
});

test("a run says when the person's branch is ahead, and a drop keeps their merge of it", async () => {
  const world = project();
  const items = ['a', 'b', 'c'].map((key) => item(world, key));
  expect((await runOf(world, listOf(world, items[0]))).stderr).not.toMatch(/lacks/);
  commit(world, world.work, 'mine');
  expect((await runOf(world, listOf(world, items[0], items[1]))).stderr).toMatch(/cs\/todo lacks.*git merge main/);
  for (const command of ['switch cs/todo', 'merge --no-edit main', 'switch main']) inMain(world, ...command.split(' '));
  expect((await runOf(world, listOf(world, ...items))).stderr).not.toMatch(/lacks/);
  await world.cs('task', 'drop', 'a');
  expect(inMain(world, 'diff', '--name-only', 'main...cs/todo')).toBe('b\nc');
});

test("a file that has the path of its task's worktree does not land", async () => {
  const world = project();
  const file = listOf(world, item(world, 'pinned', 'echo "cat $PWD/check" >script'));
  expect((await runOf(world, file, '--tries', '1')).tasks).toMatchObject([
    { reason: 'unfinished', detail: expect.stringMatching(/script has this worktree's own path/) },
  ]);
});

test('a check that is added while a task is being checked applies to it, and one that is added later is marked', async () => {
  const world = project({
    check: 'test ! -e late || { touch "$HOME/checking"; until test -e "$HOME/go"; do sleep 0.05; done; }',
  });
  const plain = ['early', 'late'].map((key) => item(world, key));
  await startRun(world, listOf(world, ...plain), '--jobs', '1', '--tries', '1', '--detach');
  await until(() => textIn(world.home, 'checking') === '');
  const file = listOf(world, ...plain.map((one) => `${one}\n  check: false`));
  await startRun(world, file, '--detach');
  world.file(join(world.home, 'go'), '');
  expect((await untilAtRest(world)).tasks).toMatchObject([{ state: 'landed', edited: true }, { reason: 'check' }]);
});

test('after a stop, a begun item that was taken out is withdrawn, and an edit in the queue is kept', async () => {
  const world = project();
  const [old, next] = [item(world, 'old', gate(world, 'never')), item(world, 'next')];
  await startRun(world, listOf(world, old, next), '--jobs', '1', '--detach');
  await until(() => begun(world).length === 1);
  const { tasks } = await world.json('run', listOf(world, next), '--stop');
  await world.cs('queue', 'edit', tasks[1].id, 'Do edited. [[do touch edited]] [[say DONE: Do edited]]');
  expect(statesOf(await runOf(world, listOf(world, next)))).toEqual({ old: 'dropped (withdrawn)', next: 'landed' });
  expect(landedOn(world)).toEqual(['Do edited']);
});
