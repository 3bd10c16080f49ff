import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Topic } from '../../src/base/system/async.js';
import { MOST_SPANS } from '../../src/features/report/spans.js';
import { Timelines } from '../../src/features/report/timelines.js';

/** One tab, and a clock in seconds that the test moves, with a sweep every five. */
function night() {
  const dir = mkdtempSync(join(tmpdir(), 'cs-timelines-'));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const start = Date.now();
  const record = { id: 't1', name: 'A', group: 'default', workspace: '/w' };
  const tab = { id: 't1', record, status: { state: 'idle', agent: 'claude' }, live: true, observer: { last: {} } };
  let [tabs, seconds, registry, timelines] = [[tab], 0];
  const now = () => start + seconds * 1000;
  const world = {
    ...{ dir, tab, now },
    startDaemon() {
      const topics = { added: new Topic(), changed: new Topic(), removed: new Topic() };
      registry = { ...topics, all: () => tabs, get: () => tabs[0] };
      timelines = new Timelines(dir, registry, now);
      registry.changed.emit(tab);
    },
    become(status) {
      Object.assign(tab, { status: { ...tab.status, ...status }, stateSince: now() });
      registry.changed.emit(tab);
    },
    pass(count) {
      for (const end = seconds + count; seconds < end; ) if (++seconds % 5 === 0) timelines.save();
    },
    skip(count) {
      seconds += count;
    },
    close() {
      tabs = [];
      registry.removed.emit({ tab });
    },
    spans: () =>
      timelines
        .read(start - 10_000)[0]
        .spans.map(([from, to, state]) => [(from - start) / 1000, (to - start) / 1000, state]),
  };
  world.startDaemon();
  return world;
}

test('tells work, a dialog, a draft, a limit that runs out, and an exit apart', () => {
  const { become, pass, spans, tab, now } = night();
  for (const status of [
    { state: 'busy' },
    { state: 'blocked' },
    { state: 'idle', hold: 'draft' },
    { hold: 'paused' },
  ]) {
    pass(10);
    become(status);
  }
  pass(10);
  tab.record.limit = { since: now(), resumesAt: now() + 100_000 };
  become({ hold: 'rate-limit' });
  pass(120);
  become({ state: 'exited' });
  pass(10);
  expect(spans()).toEqual([
    [0, 10, 'idle'],
    [10, 20, 'working'],
    [20, 40, 'blocked'],
    [40, 50, 'idle'],
    [50, 150, 'limited'],
    [150, 170, 'idle'],
    [170, 180, 'exited'],
  ]);
});

test('the time of a dead daemon or a sleeping machine is left out', () => {
  const world = night();
  world.become({ state: 'busy' });
  world.pass(100);
  world.skip(40);
  world.startDaemon();
  world.pass(60);
  world.skip(3600);
  world.pass(10);
  expect(world.spans().slice(1)).toEqual([
    [0, 95, 'working'],
    [140, 200, 'working'],
    [3805, 3810, 'working'],
  ]);
});

test('a change writes nothing, and a closed tab is read back by the next daemon', () => {
  const world = night();
  world.skip(1);
  world.become({ state: 'busy' });
  expect(readdirSync(join(world.dir, 'timelines'))).toEqual([]);
  world.pass(20);
  world.close();
  world.pass(100);
  world.startDaemon();
  expect(world.spans()).toEqual([
    [0, 1, 'idle'],
    [1, 21, 'working'],
  ]);
});

test('a tab that never keeps still stays small, and keeps its start and its long spans', () => {
  const world = night();
  world.become({ state: 'blocked' });
  world.pass(600);
  for (let round = 0; round < 5000; round++) {
    world.become({ state: round % 2 ? 'idle' : 'busy' });
    world.skip(1 + (round % 7));
  }
  world.pass(5);
  const spans = world.spans();
  expect(spans.length).toBeLessThanOrEqual(MOST_SPANS);
  expect(spans.find(([, , state]) => state === 'blocked')).toEqual([0, expect.closeTo(600, -2), 'blocked']);
  expect(spans.slice(1).map(([from]) => from)).toEqual(spans.slice(0, -1).map(([, to]) => to));
  expect(statSync(join(world.dir, 'timelines/t1.json')).size).toBeLessThan(50_000);
});
