import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { isRunning } from '../support/stopped.js';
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
  textIn,
  untilIn,
} from '../tasks/support.js';

const pidIn = (world, name) => until(() => Number(textIn(world.root, name)));
/** A command that goes on for ever, and leaves its pid in a file. */
const forever = (world, name) => `sh -c 'echo $$ >${world.root}/${name}; exec /bin/sleep 600'`;

test("a task's processes end with it, detached ones too, and nobody else's do", async () => {
  const world = await crewInRepository(2);
  const beside = await world.cs(
    'poke',
    'w-2',
    '--branch',
    'beside',
    doing(world, `setsid ${forever(world, 'other')} & ${gate(world, 'end')}; touch b`),
  );
  const script = `
    ${forever(world, 'plain')} &
    setsid nohup ${forever(world, 'detached')} &
    (cd /; setsid env -i /bin/${forever(world, 'bare')} &)
    sh -c 'trap "" TERM HUP; echo $$ >${world.root}/stubborn; while :; do sleep 0.1; done' &
    (${gate(world, 'checking')}; touch late) &
    touch a; ${gate(world, 'killed')}
    cs daemon stop; cs t new -t opened --command "${forever(world, 'opened').replace('$$', '\\$\\$')}"
    tmux -S ${world.root}/own new -d ${JSON.stringify(forever(world, 'in-tmux')).replace('$$', '\\$\\$')}
    ${gate(world, 'go')}`;
  onTestFinished(() => execa('tmux', ['-S', `${world.root}/own`, 'kill-server'], { reject: false }));
  const check = `touch ${world.root}/checking; setsid ${forever(world, 'of-check')} >/dev/null 2>&1 & until test -s ${world.root}/of-check; do sleep 0.05; done`;
  const id = await world.cs('poke', 'w-1', '--branch', 'one', '--check', check, doing(world, script));
  const worktree = await untilIn(world, id, 'a');
  const persons = execa('sleep', ['600'], { cwd: worktree, detached: true, reject: false });
  onTestFinished(() => persons.kill());
  release(world, 'killed');
  const spared = [
    persons.pid,
    await pidIn(world, 'other'),
    await pidIn(world, 'opened'),
    await pidIn(world, 'in-tmux'),
    (await world.daemon()).pid,
  ];
  const ended = await Promise.all(['plain', 'detached', 'bare', 'stubborn'].map((name) => pidIn(world, name)));
  release(world, 'go');

  const receipt = await endOf(world, id);
  expect(receipt).toMatchObject({ state: 'answered', flags: [{ kind: 'strays' }] });
  expect([...ended, await pidIn(world, 'of-check')].filter(isRunning)).toEqual([]);
  expect(spared.filter(isRunning)).toEqual(spared);
  expect(filesOn(world, 'cs/one')).toEqual(['a']);
  await world.untilTab('w-1', { cwd: world.work, state: 'idle' });
  release(world, 'end');
  expect(await endOf(world, beside)).toMatchObject({ state: 'answered' });
});

test('a task is cancelled in its set-up, its turn, its hook and its check, and keeps its work', async () => {
  const world = await crewInRepository();
  const stop = (name) => `test ! -e ${world.root}/stop-in-${name} || ${forever(world, name)}`;
  world.config(`worktree_setup = ${JSON.stringify(stop('setup'))}`);
  hook(world, 'pre-commit', `test -e ${world.root}/hook || ${stop('hook')}`);
  for (const stage of ['setup', 'turn', 'hook', 'check']) {
    const flag = world.file(`stop-in-${stage}`, '');
    const id = await world.cs(
      'poke',
      ...POOL,
      '--branch',
      stage,
      '--check',
      stop('check'),
      doing(world, `touch a; ${stop('turn')}`),
    );
    const pid = await pidIn(world, stage);
    expect(await world.json('queue', 'cancel', id)).toMatchObject({ state: 'cancelled', worktree: null });
    expect(isRunning(pid)).toBe(false);
    rmSync(flag);
  }
  expect((await world.json('branch', 'list')).map(({ name }) => `${name}:${filesOn(world, `cs/${name}`)}`)).toEqual([
    'check:a',
    'hook:a',
    'turn:a',
  ]);

  const id = await world.cs('poke', ...POOL, '--wait', 'for ever [[sleep 600000]]');
  expect(await world.json('queue', 'cancel', id)).toMatchObject({ state: 'cancelled' });
  expect(world.events('w').at(-1)).toMatchObject({ outcome: 'aborted' });
  await world.cs('ask', 'w-1', 'free again');
});

test('a turn that never ends meets its time limit, which a dialog does not use up', async () => {
  const world = await crewInRepository();
  const endless = await onBranch(world, 'endless', `[[do touch a; ${gate(world, 'never')}]]`, '--time-limit', '2s');
  expect([endless.reason, filesOn(world, 'cs/endless')]).toEqual(['time-limit', ['a']]);
  expectRefusal(await world.run(['ask', 'w-1', '--time-limit', '1s', '[[sleep 600000]]']), 1, /failed \(time-limit\)/);

  const id = await world.cs('poke', 'w-1', '--branch', 'asks', '--time-limit', '5s', '[[run touch a]]');
  await world.untilTab('w-1', { state: 'blocked' });
  expect((await world.run(['queue', 'wait', id, '--reply', '--timeout', '7s'])).exitCode).toBe(124);
  await world.cs('t', 'keys', '-t', 'w-1', 'Enter');
  expect(await endOf(world, id)).toMatchObject({ state: 'answered' });
});

test("after Escape the files stay, and the task goes on to its check after the person's next turn", async () => {
  const world = await crewInRepository();
  const { pane } = await world.tab('w-1');
  async function interrupted(name) {
    const id = await world.cs(
      'poke',
      'w-1',
      '--branch',
      name,
      '--check',
      'test -e b',
      `[[do touch a; ${gate(world, 'never')}]]`,
    );
    const worktree = await untilIn(world, id, 'a');
    await world.tmux('send-keys', '-t', pane, 'Escape');
    await world.untilTab('w-1', { hold: 'interrupted', cwd: worktree });
    expect(textIn(worktree, 'a')).toBe('');
    return id;
  }
  const id = await interrupted('by-hand');
  const behind = await world.cs('poke', 'w-1', '[[do touch unrelated]]');
  expect(await world.cs('report')).toMatch(/NEEDS YOU\n +w-1 +has a message held: a task's turn was interrupted/);
  await world.killDaemon();
  await world.untilTab('w-1', { hold: 'interrupted' });
  await world.tmux('send-keys', '-t', pane, 'C-c');
  await world.untilScreen(pane, 'Type a message');
  await world.tmux('send-keys', '-t', pane, '-l', '[[sleep 1500]] [[do touch b]]');
  await world.untilScreen(pane, 'touch b]]');
  await world.tmux('send-keys', '-t', pane, 'Enter');
  expect([(await endOf(world, id)).state, filesOn(world, 'cs/by-hand')]).toEqual(['answered', ['a', 'b']]);
  await endOf(world, behind);

  const replied = await interrupted('by-reply');
  await world.cs('task', 'reply', 'by-reply', '[[do touch b]]');
  expect(await endOf(world, replied)).toMatchObject({ state: 'answered', turns: 2 });
});

test.for(['daemon', 'agent', 'tmux'])(
  'a SIGKILL of the %s in any stage loses no work and repeats none',
  async (victim) => {
    const world = await crewInRepository(1, {}, newWorld(), '--restart');
    const stages = ['setup', 'turn', 'hook', 'check'];
    const stop = (name) =>
      `if test -e ${world.root}/stop-in-${name}; then touch ${world.root}/in-${name}; ${gate(world, `go-${name}`)}; fi`;
    world.config(`worktree_setup = ${JSON.stringify(`touch by-setup; ${stop('setup')}`)}`);
    hook(world, 'pre-commit', stop('hook'));
    const kill = {
      daemon: () => world.killDaemon(),
      async agent() {
        process.kill((await world.pidsOf('w-1'))[0], 'SIGKILL');
      },
      async tmux() {
        process.kill(Number(await world.tmux('display', '-p', '#{pid}')), 'SIGKILL');
        await until(async () => (await world.cs('restore')) === 'w-1');
      },
    }[victim];
    for (const stage of stages) {
      world.file(`stop-in-${stage}`, '');
      const id = await world.cs(
        'poke',
        ...POOL,
        '--branch',
        stage,
        '--check',
        `touch by-check; ${stop('check')}`,
        doing(world, `echo once >>a; ${stop('turn')}`),
      );
      await until(() => existsSync(join(world.root, `in-${stage}`)));
      await kill();
      release(world, `go-${stage}`);
      const { state, reason } = await endOf(world, id);
      // A stand-in keeps no conversation, so nothing shows how much of a turn that was cut short it has done.
      expect(reason ?? state, stage).toBe(stage === 'turn' && victim !== 'daemon' ? 'not-carried-on' : 'answered');
      expect([filesOn(world, `cs/${stage}`), inMain(world, 'show', `cs/${stage}:a`)], stage).toEqual([['a'], 'once']);
    }
    await world.untilTab('w-1', { cwd: world.work, state: 'idle' });
    expect(readdirSync(join(world.home, '.local/share/cs-tmux'))).toEqual([]);
  },
);

test("a worker that was lost with its server is no longer using its cancelled task's worktree", async () => {
  const world = await crewInRepository(1, { '.gitignore': '*.local\n' });
  // An ignored file is on no branch, so the worktree is kept.
  const text = doing(world, `touch a.local; ${gate(world, 'never')}`);
  // Without --persist it would fail with its server, and leave nothing to cancel.
  const id = await world.cs('poke', 'w-1', '--branch', 'lost', '--persist', text);
  await world.untilTab('w-1', { cwd: await untilIn(world, id, 'a.local') });
  await world.killServer();
  await until(async () => (await receiptOf(world, id)).state === 'queued', 'the task to wait for its worker');
  await world.cs('queue', 'cancel', id);
  expect(existsSync((await endOf(world, id)).worktree)).toBe(true);
  await world.cs('branch', 'remove', '--force', 'lost');
  expect(readdirSync(join(world.home, '.local/share/cs-tmux'))).toEqual([]);
});

test("a person's draft and turn are not cut short when the agent is started again, and nothing that they write is lost", async () => {
  const world = await crewInRepository();
  const { pane } = await world.tab('w-1');
  const stop = (name) => `touch ${world.root}/in-${name}; ${gate(world, name)}`;
  const reached = (name) => until(() => existsSync(join(world.root, `in-${name}`)));
  const type = (text) => world.tmux('send-keys', '-t', pane, '-l', text).then(() => world.untilScreen(pane, text));
  world.config(`worktree_setup = ${JSON.stringify(stop('setup'))}`);
  const id = await world.cs('poke', 'w-1', '--branch', 'one', '--check', stop('check'), '[[do touch a]]');

  await reached('setup');
  await type('half a thought');
  release(world, 'setup');
  await world.untilTab('w-1', { hold: 'draft', cwd: world.work });
  await world.tmux('send-keys', '-t', pane, 'C-c');

  await reached('check');
  await type('[[sleep 1500]] [[do touch late]]');
  await world.tmux('send-keys', '-t', pane, 'Enter');
  const worktree = await untilIn(world, id, 'late');
  await type('another thought');
  release(world, 'check');
  await world.untilTab('w-1', { hold: 'draft', cwd: worktree });
  await world.tmux('send-keys', '-t', pane, 'C-c');
  const { state, flags } = await endOf(world, id);
  expect([state, filesOn(world, 'cs/one'), filesOn(world, flags[0].detail.split(' ').at(-1))]).toEqual([
    'answered',
    ['a'],
    ['a', 'late'],
  ]);
});
