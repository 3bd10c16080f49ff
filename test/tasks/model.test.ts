import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { isOpen } from '../../src/core/messages/message.js';
import { openDatabase } from '../../src/core/messages/store/schema.js';
import { outlineOf } from '../../src/work/queue/receipt.js';
import { upgradeIn } from '../../src/work/upgrade.js';
import { seeded } from '../support/seeded.mjs';
import { VirtualClock } from '../support/virtual-clock.mjs';
import { Night } from './night-simulation.mjs';

const NIGHTS = Number(process.env.MODEL_NIGHTS ?? 200);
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
      after,
      failures,
    });
  }
  return tasks;
}

async function nightOf(seed, store) {
  const random = seeded(seed * 7919);
  const clock = new VirtualClock();
  const tasks = tasksFor(random, seed % 50 === 0 ? 60 : 10);
  const night = new Night({ ...store, clock, random, tasks, name: `n${seed}` });
  const [stuck, down, crashing] = night.workers;
  const sometime = (act) => clock.after(700 * tasks.length * random(), act);
  const ids = await night.runFile();
  const openTasks = () => ids.flatMap((id) => night.daemon.tasks.getOpen(id) ?? []);
  let idsAgain;
  sometime(async () => {
    idsAgain = await night.runFile();
  });
  for (let kill = 0; kill < 5; kill++) sometime(() => night.startDaemon());
  sometime(() => night.cutShort(crashing, 'exited'));
  sometime(() => night.workers.map((worker) => night.cutShort(worker, 'pane-gone')));
  sometime(() => Object.assign(stuck, { trouble: 'dialog' }));
  sometime(() => Object.assign(down, { trouble: random() < 0.5 ? 'api-error' : 'rate-limit' }));
  await clock.run(700 * tasks.length);
  await clock.run(1_200_000, () =>
    openTasks().every((task) => task.parked || (task.tabId === stuck.id && task.round.deliveredAt)),
  );
  const unfinished = openTasks();
  stuck.trouble = undefined;
  await clock.run(6_000_000, () => openTasks().length === 0);
  const { daemon } = night;
  night.daemon = undefined;
  return { night, daemon, tasks, ids, idsAgain, unfinished, stuck, down };
}

test('through kills, a stuck worker, one whose vendor is down and a second run, each task is done once', async () => {
  const dir = mkdtempSync(join(tmpdir(), 'cs-nights-'));
  const database = Object.assign(openDatabase(dir, upgradeIn(dir)), { flush: async () => {} });
  onTestFinished(() => {
    database.close();
    rmSync(dir, { recursive: true });
  });
  const kinds = new Set();

  for (let seed = 1; seed <= NIGHTS; seed++) {
    const { night, daemon, tasks, ids, idsAgain, unfinished, stuck, down } = await nightOf(seed, { database, dir });
    const { ledger, health } = daemon;
    const taskOf = (key) => tasks.find((task) => task.key === key);
    const needsOf = (key) => [...new Set(taskOf(key).after.flatMap((other) => [other, ...needsOf(other)]))];
    const isBlocked = (key) => needsOf(key).some((other) => taskOf(other).failures >= TRIES);
    const forwarded = ledger
      .open(night.lead.id)
      .flatMap((message) => `${ledger.body(message)}`.match(/(?<=eply to )\w+/g));
    const atDialog = unfinished
      .filter(({ tabId, round }) => tabId === stuck.id && round.deliveredAt)
      .map(({ dedupeKey }) => dedupeKey);

    const found = tasks.map(({ key }, at) => {
      const { state, reason } = outlineOf(daemon.tasks.get(ids[at]));
      kinds.add(reason ?? state);
      const times = (list, item) => list.filter((one) => one === item).length;
      return { key, end: reason ?? state, begun: times(night.begun, key), forwarded: times(forwarded, ids[at]) };
    });
    const expected = tasks.map(({ key, failures }) => {
      const end = isBlocked(key) ? 'dependency' : failures >= TRIES ? 'bad-reply' : 'answered';
      return { key, end, begun: isBlocked(key) ? 0 : 1, forwarded: 1 };
    });
    const heldUp = unfinished.filter(
      ({ dedupeKey: key }) => ![key, ...needsOf(key)].some((one) => atDialog.includes(one)),
    );
    if (atDialog.length > 0) kinds.add('stuck');
    if (health.faultOf(down.id)) kinds.add('faulty');
    expect({ found, idsAgain, offences: night.offences, heldUp }, `seed ${seed}`).toEqual({
      found: expected,
      idsAgain: ids,
      offences: [],
      heldUp: [],
    });
    for (const message of ledger.open().filter(isOpen)) ledger.commit(message, { type: 'cancelled' });
    for (const pool of daemon.pools.all()) daemon.pools.forget(pool);
    for (const { id } of night.workers) health.forget(id);
  }
  expect([...kinds].sort()).toEqual(['answered', 'bad-reply', 'dependency', 'faulty', 'stuck']);
});
