import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { signalProcess } from '../../src/base/system/processes.js';
import { until } from '../support/index.js';
import { labWorld, newMark, raiseLimit, release, turnsWith, UNASKING_COMMANDS } from '../support/lab.mjs';
import { seeded } from '../support/seeded.mjs';
import { filesOn, POOL, tasksFile } from '../tasks/support.js';
import { git, withCheckout } from '../teams/support.js';

const TASKS = 60;
const LONG_MS = 400_000;
const CREW = {
  ...UNASKING_COMMANDS,
  // It asks before each command.
  stuck: 'claude',
};

function tasksFor(mark, mends) {
  const random = seeded(14);
  return Array.from({ length: TASKS }, (_, at) => ({
    key: `t${at}`,
    text: `${mark}_${at}_ ${at === 24 ? `[[await ${mark}]] ` : ''}[[do echo ${at} >t${at}]]`,
    after:
      at > 5 && at !== 24
        ? [...new Set([0, 1].filter(() => random() < 0.25).map(() => `t${1 + Math.floor(random() * (at - 1))}`))]
        : [],
    // The mock does nothing when it is told to carry on, so the check says what is left to do.
    check: `test -e t${at} && test ${at % 10} != 3 -o -e t${at}.mended || { cat ${mends}/mend-${mark}-${at}; exit 1; }`,
  }));
}

test('60 tasks are each done once, through a limit, a killed agent, a dialog, daemon kills and a restore', {
  timeout: 900_000,
}, async () => {
  const mark = newMark();
  const world = labWorld({ CLAUDE_CODE_MAX_RETRIES: '0' });
  onTestFinished(() => world.destroy());
  world.work = join(world.work, mark);
  world.file(join(world.work, 'src/main.txt'), '');
  withCheckout(world);
  const start = git(world, world.work, 'rev-parse', 'HEAD');
  const tasks = tasksFor(mark, world.root);
  const ownFiles = (at) => (at % 10 === 3 ? [`t${at}`, `t${at}.mended`] : [`t${at}`]);
  for (const at of tasks.keys()) world.file(`mend-${mark}-${at}`, `[[do touch ${ownFiles(at).join(' ')}]]`);

  const dialogs = () => world.json('dialog', 'list');
  const answer = ({ id, options }, label) =>
    world.run(['dialog', 'answer', id, `${options.findIndex((option) => label.test(option)) + 1}`]);
  for (const [name, command] of Object.entries(CREW)) {
    await world.open(name, '-g', 'crew', '--worktree', '--restart', '--command', command);
    await until(async () => {
      for (const dialog of await dialogs()) await answer(dialog, /^(Yes, I trust|Trust and continue|Trust folder)/);
      return (await world.tab(name)).state === 'idle';
    }, `${name} to start`);
  }
  const each = ['poke', ...POOL, '--each', tasksFile(world, ...tasks), '--branch', 'night'];
  const receipts = async () => (await world.json('queue', 'list', '--done')).messages;
  const untilDone = (count) =>
    until(
      async () => {
        const ended = (await receipts()).filter(({ finished_at }) => finished_at);
        return ended.length >= count;
      },
      `${count} tasks`,
      LONG_MS,
    ).catch(async (cause) => {
      throw new Error(`${await world.cs('t', 'list')}\n${await world.cs('report')}`, { cause });
    });

  await world.cs('queue', 'pause', '-g', 'crew');
  const ids = (await world.cs(...each)).split('\n');
  await world.cs('queue', 'resume', 'stuck');
  await world.untilTab('stuck', { state: 'blocked' });
  await world.cs('queue', 'resume', '-g', 'crew');
  await untilDone(4);
  await world.killDaemon();

  const lift = raiseLimit('codex', { mark });
  onTestFinished(lift);
  await until(async () => (await world.tab('codex')).resumes_at, 'the limit', LONG_MS);
  await world.killDaemon();
  await untilDone(14);
  lift();
  await world.cs('queue', 'resume', 'codex');

  await until(() => turnsWith(`${mark}_24_`).length > 0, 'the task that waits', LONG_MS);
  const { tab: doomed } = await world.json('queue', 'show', ids[24]);
  for (const pid of await world.pidsOf(doomed)) signalProcess(pid, 'SIGKILL');
  await until(() => turnsWith(`${mark}_24_`)[0].end, `the agent in ${doomed} to hang up`);
  release(mark);
  await untilDone(30);
  expect((await world.cs(...each)).split('\n')).toEqual(ids);
  await world.killDaemon();
  await untilDone(36);
  expect(await world.json('queue', 'show', ids[0])).toMatchObject({ tab: 'stuck', state: 'delivered' });

  await world.killServer();
  await world.cs('restore');
  for (const count of [44, 52]) {
    await untilDone(count);
    await world.killDaemon();
  }
  const waited = world.run(['queue', 'wait', '-g', 'crew']);
  let isOver = false;
  waited.then(() => {
    isOver = true;
  });
  await until(
    async () => {
      for (const dialog of await dialogs()) await answer(dialog, /^Yes$/);
      return isOver;
    },
    'the pool to run dry',
    LONG_MS,
  );

  const report = await world.cs('report');
  expect(report).toContain(`0 failed, 0 left, ${TASKS} answered`);
  expect(ids.filter((id) => !report.includes(id))).toEqual([]);
  expect(new Set((await receipts()).map(({ tab }) => tab))).toEqual(new Set(Object.keys(CREW)));

  const filesOf = (at) => [...ownFiles(at), ...tasks[at].after.flatMap((key) => filesOf(Number(key.slice(1))))];
  for (const at of tasks.keys()) {
    expect(filesOn(world, `cs/night-${at + 1}`).sort(), `task ${at}`).toEqual([...new Set(filesOf(at))].sort());
    // A request that was refused or cut off before any answer is made again, where the agent has forgotten it.
    const answered = turnsWith(`${mark}_${at}_`).filter(({ end }) => !['limited', 'aborted'].includes(end?.outcome));
    expect(answered.length, `task ${at}`).toBeLessThan(2);
    expect(turnsWith(`${mark}_${at}_`).length, `task ${at}`).toBeGreaterThan(0);
  }
  expect([git(world, world.work, 'rev-parse', 'HEAD'), git(world, world.work, 'status', '--porcelain')]).toEqual([
    start,
    '',
  ]);
  await world.cs('branch', 'merge', ...tasks.map((_, at) => `night-${at + 1}`));
  expect(filesOn(world, 'HEAD').sort()).toEqual(tasks.flatMap((_, at) => ownFiles(at)).sort());
});
