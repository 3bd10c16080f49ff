import { expect, onTestFinished, test, vi } from 'vitest';
import { lastAttempt } from '../../src/core/messages/message.js';
import { outlineOf } from '../../src/core/messages/receipt.js';
import { BranchNames } from '../../src/work/queue/branch-names.js';
import { seeded } from '../support/seeded.mjs';
import { VirtualClock } from '../support/virtual-clock.mjs';
import { Night } from './night-simulation.mjs';

const NIGHTS = Number(process.env.MODEL_NIGHTS ?? 2000);
const TRIES = 3;

/** In a shuffled order, so that a task may come after one further down. */
function tasksFor(random, count) {
  const tasks = [];
  for (let at = 0; at < count; at++) {
    const after = tasks.filter(() => random() < 1 / (at + 2)).map(({ key }) => key);
    const failures = Math.floor(random() ** 5 * (TRIES + 1));
    tasks.splice(Math.floor(random() * (at + 1)), 0, {
      text: `Do ${at}.`,
      key: `k${at}`,
      branch: `b${at}`,
      check: 'test',
      after,
      failures,
    });
  }
  return tasks;
}

async function nightOf(seed) {
  const random = seeded(seed * 7919);
  const clock = new VirtualClock();
  const tasks = tasksFor(random, seed % 50 === 0 ? 60 : 10);
  const night = new Night(clock, random, tasks);
  const [stuck, ...others] = night.workers;
  const sometime = (act) => clock.after(700 * tasks.length * random(), act);
  const ids = await night.runFile();
  let idsAgain;
  sometime(async () => {
    idsAgain = await night.runFile();
  });
  for (let kill = 0; kill < 5; kill++) sometime(() => night.startDaemon());
  sometime(() => night.cutShort(others[0], 'exited'));
  sometime(() => night.workers.map((tab) => night.cutShort(tab, 'pane-gone')));
  sometime(() => night.show(stuck, 'dialog'));
  await clock.run(600_000);
  const unfinished = ids.map((id) => night.store.get(id)).filter(({ phase }) => !('at' in phase));
  night.show(stuck, undefined);
  await clock.run(6_000_000);
  night.daemon = undefined;
  return { night, tasks, ids, idsAgain, unfinished, stuck };
}

test('through kills, limits, a stuck worker and a second run, each task is done once and on its own branch', async () => {
  const names = vi
    .spyOn(BranchNames, 'at')
    .mockImplementation(async () => new BranchNames({ commit: 'c' }, [], () => []));
  onTestFinished(() => names.mockRestore());
  const kinds = new Set();

  for (let seed = 1; seed <= NIGHTS; seed++) {
    const { night, tasks, ids, idsAgain, unfinished, stuck } = await nightOf(seed);
    const { store, heard, branches } = night;
    const taskOf = (key) => tasks.find((task) => task.key === key);
    const needsOf = (key) => [...new Set(taskOf(key).after.flatMap((other) => [other, ...needsOf(other)]))];
    const isBlocked = (key) => needsOf(key).some((other) => taskOf(other).failures >= TRIES);
    const forwarded = store
      .all()
      .flatMap(({ id, carries }) => (carries ? `${store.body(id)}`.match(/(?<=eply to )\w+/g) : []));
    const atDialog = unfinished.filter(({ tabId }) => tabId === stuck.id).map(({ dedupeKey }) => dedupeKey);

    const found = tasks.map(({ key, branch }, at) => {
      const { state, reason } = outlineOf(store.get(ids[at]));
      kinds.add(reason ?? state);
      const times = (list, item) => list.filter((one) => one === item).length;
      const files = [...(branches.get(branch) ?? [])].sort();
      return { key, end: reason ?? state, heard: times(heard, key), forwarded: times(forwarded, ids[at]), files };
    });
    const expected = tasks.map(({ key, failures }) => {
      if (isBlocked(key)) return { key, end: 'dependency', heard: 0, forwarded: 1, files: [] };
      return {
        key,
        end: failures >= TRIES ? 'check' : 'answered',
        heard: 1,
        forwarded: 1,
        files: [key, ...needsOf(key)].sort(),
      };
    });
    const heldUp = unfinished.filter(
      ({ dedupeKey: key }) => ![key, ...needsOf(key)].some((one) => atDialog.includes(one)),
    );
    const untyped = unfinished.filter((one) => one.tabId === stuck.id && !lastAttempt(one));
    if (atDialog.length > 0) kinds.add('stuck');
    expect({ found, idsAgain, offences: night.offences, heldUp, untyped }, `seed ${seed}`).toEqual({
      ...{ found: expected, idsAgain: ids },
      ...{ offences: [], heldUp: [], untyped: [] },
    });
  }
  expect([...kinds].sort()).toEqual(['answered', 'check', 'dependency', 'stuck']);
});
