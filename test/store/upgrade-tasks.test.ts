// The tasks and branches of the last release of format 2, after an upgrade to this checkout.
import { cpSync, existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { inDatabase, withDatabase } from '../support/database.mjs';
import { CS, expectRefusal, newWorld, ROOT, until } from '../support/index.js';
import { releasedCs } from '../support/released.mjs';
import { seeded } from '../support/seeded.mjs';
import { crewOf, endOf, filesOn, gate, inMain, onBranch, POOL, release, tasksFile, textIn } from '../tasks/support.js';
import { commit, withCheckout } from '../teams/support.js';

const RELEASED = await releasedCs(2);
const withoutHold = ({ hold: _, ...rest }) => rest;
const ownWorktree = (world, name) => join(world.work, '.cs-worktrees', name);

/** A pool in mid-night, with one task at work and one in its check, beside branches and a worktree that were kept. */
async function inMidNight() {
  const world = await crewOf(withCheckout(Object.assign(newWorld(), { program: RELEASED })), 2, '--worktree');
  await world.open('gone', '--worktree');
  commit(world, ownWorktree(world, 'gone'), 'kept');
  await world.cs('t', 'close', '-t', 'gone');
  const done = await onBranch(world, 'done', '[[do touch done]]', '--check', 'test -e done');
  await onBranch(world, 'red', '[[do touch red]]', '--check', 'test -e mended', '--tries', '2');
  await world.cs('ask', 'w-1', '--choice', 'yes,no', '[[say yes]]');
  const file = tasksFile(
    world,
    { key: 'working', text: `[[do echo once >>working; touch ${world.root}/in-turn; ${gate(world, 'go')}]]` },
    {
      key: 'checking',
      text: '[[do echo once >>checking]]',
      check: `touch ${world.root}/in-check; ${gate(world, 'go')}`,
    },
    { key: 'waiting', text: '[[do touch waiting]]' },
    { key: 'after', text: '[[do touch after]]', after: ['checking', done.id] },
  );
  const each = ['poke', ...POOL, '--each', file, '--branch', 'night'];
  const ids = (await world.cs(...each)).split('\n');
  const direct = await until(() => ['in-turn', 'in-check'].every((name) => existsSync(join(world.root, name)))).then(
    () => world.cs('poke', 'w-1', '--branch', 'direct', '[[do touch direct]]'),
  );
  const [{ messages }, branches] = [await world.json('queue', 'list', '--done'), await world.json('branch', 'list')];

  async function expectTheRestWhole() {
    for (const id of [...ids.slice(1), direct])
      expect(await endOf(world, id)).toMatchObject({ state: 'answered', turns: 1 });
    expect(
      ['night-1', 'night-2', 'night-3', 'night-4', 'direct'].map((name) => filesOn(world, `cs/${name}`).join()),
    ).toEqual(['working', 'checking', 'waiting', 'after,checking,done', 'direct']);
    expect([inMain(world, 'show', 'cs/night-1:working'), inMain(world, 'show', 'cs/night-2:checking')]).toEqual([
      'once',
      'once',
    ]);
    const finished = messages.filter(({ finished_at }) => finished_at);
    expect(await Promise.all(finished.map(({ id }) => world.json('queue', 'show', id)))).toMatchObject(finished);
    expect((await world.cs(...each)).split('\n')).toEqual(ids);
    const kept = (list) => list.filter(({ name }) => ['done', 'red', 'gone'].includes(name));
    expect(kept(await world.json('branch', 'list'))).toMatchObject(kept(branches));

    expectRefusal(await world.run(['branch', 'merge', 'red']), 1, /is failed \(check\)/);
    await world.cs('task', 'reply', 'red', '[[do touch mended]]');
    await world.run(['queue', 'wait', '-g', 'crew']);
    await world.cs('branch', 'merge', 'night-4', 'done', 'red', 'gone');
    expect([textIn(world.work, 'kept'), textIn(world.work, 'mended'), existsSync(ownWorktree(world, 'gone'))]).toEqual([
      'text\n',
      '',
      false,
    ]);
    expect(await world.run(['t', 'close', '-g', 'crew'])).toMatchObject({ stderr: '' });
    expect((await world.daemon()).damaged).toEqual([]);
  }
  return { world, ids, messages, expectTheRestWhole };
}

test('with its daemon still running, the night goes on', async () => {
  const { world, ids, messages, expectTheRestWhole } = await inMidNight();
  world.program = CS;
  const byId = (list) => list.toSorted((a, b) => a.id.localeCompare(b.id));
  expect(byId((await world.json('queue', 'list', '--done')).messages)).toMatchObject(byId(messages).map(withoutHold));
  release(world, 'go');
  expect(await endOf(world, ids[0])).toMatchObject({ state: 'answered', turns: 1 });
  await expectTheRestWhole();
});

test('after a reboot, what was at work is kept, and the rest goes on', async () => {
  const { world, ids, expectTheRestWhole } = await inMidNight();
  const { state_dir, pid } = await world.daemon();
  const atThePowerCut = join(world.root, 'disk');
  cpSync(state_dir, atThePowerCut, { recursive: true });
  process.kill(pid, 'SIGSTOP');
  await world.killServer();
  // The supervisor first, or it would start another.
  process.kill(Number((await execa('ps', ['-o', 'ppid=', '-p', `${pid}`])).stdout), 'SIGKILL');
  process.kill(pid, 'SIGKILL');
  rmSync(state_dir, { recursive: true });
  cpSync(atThePowerCut, state_dir, { recursive: true });
  release(world, 'go');

  world.program = CS;
  await world.cs('restore');
  // A stand-in keeps no conversation to carry on from.
  expect(await endOf(world, ids[0])).toMatchObject({ reason: 'not-carried-on' });
  await expectTheRestWhole();
  await world.cs('daemon', 'stop');
  expectRefusal(await Object.assign(world, { program: RELEASED }).run(['t', 'list']), 1, /newer cs.*upgrade/);
});

test('SIGKILL at seeded points of the migration loses nothing', async () => {
  const world = await crewOf(Object.assign(newWorld(), { program: RELEASED }), 1);
  const [{ id }] = (await world.json('ask', ...POOL, '--check', 'echo fine', '[[say Kept.]]')).messages;
  await world.cs('queue', 'pause', '-g', 'crew');
  await world.cs(
    'poke',
    ...POOL,
    '--each',
    world.file('tasks.txt', Array.from({ length: 3000 }, (_, at) => `task ${at} ${'.'.repeat(500)}`).join('\n')),
  );
  const { messages } = await world.json('queue', 'list', '--done');
  const { state_dir } = await world.daemon();
  const formatNow = () => withDatabase(world, (database) => database.get('pragma user_version').user_version);
  expect(await formatNow()).toBe(2);

  const random = seeded(3);
  const logBytes = () => statSync(join(state_dir, 'messages.db-wal'), { throwIfNoEntry: false })?.size ?? 0;
  for (const bytes of Array.from({ length: 5 }, () => 1.5e6 * random()).sort((a, b) => a - b)) {
    const daemon = execa(process.execPath, [join(ROOT, 'dist/daemon.mjs'), world.socket], {
      env: world.env,
      extendEnv: false,
      reject: false,
    });
    // Not `until`, which would look too seldom.
    while (logBytes() <= bytes && daemon.exitCode === null) await setImmediate();
    daemon.kill('SIGKILL');
    expect((await daemon).signal).toBe('SIGKILL');
    expect(inDatabase(state_dir, (database) => database.get('pragma user_version').user_version)).toBe(2);
  }
  world.program = CS;
  expect((await world.json('queue', 'list', '--done')).messages).toMatchObject(messages.map(withoutHold));
  expect([(await world.json('queue', 'show', id)).reply, (await world.daemon()).damaged, await formatNow()]).toEqual([
    'Kept.',
    [],
    3,
  ]);
});
