// Sends a test's own daemon broken and unexpected frames. CS_SEED picks another series.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { execa } from 'execa';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { outOfReach, unless } from '../../src/base/system/expected.js';
import { EXIT_CODES } from '../../src/protocol/errors.js';
import { MAX_FRAME_BYTES } from '../../src/protocol/limits.js';
import { methods } from '../../src/protocol/methods/index.js';
import { daemonSocket } from '../../src/protocol/paths.js';
import { until, World } from '../support/index.js';
import { rawReader } from '../support/reader.js';
import { seeded } from '../support/seeded.mjs';

const SEED = Number(process.env.CS_SEED ?? 20261225);
const random = seeded(SEED);
const below = (limit) => Math.floor(random() * limit);
const pick = (choices) => choices[below(choices.length)];

let world;
let daemon;
let guest;
let hidden;

beforeAll(async () => {
  world = new World();
  await rawReader(world, 'target', '-g', 'both');
  hidden = await rawReader(world, 'unshared', '-g', 'both');
  const key = join(world.root, 'key');
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  const added = await world.json('share', 'guest', 'pat', '--key', `${key}.pub`);
  guest = { name: 'pat', key: added.guest.keys[0] };
  await world.cs('share', 'grant', 'pat', '-t', 'target', '--access', 'edit');
  daemon = await world.daemon();
});
afterAll(() => world.destroy());

afterEach(async () => {
  expect((await world.daemon()).pid).toBe(daemon.pid);
  // The daemon logs whatever it did not expect.
  const log = unless(outOfReach, () => readFileSync(join(daemon.state_dir, 'daemon.log'), 'utf8')) ?? '';
  expect(log).toBe('');
  expect(await world.cs('t', 'list')).toContain('target');
});

async function open() {
  const socket = connect(daemonSocket(world.socket)).on('error', () => {});
  const frames = [];
  const closed = new Promise((resolve) => socket.on('close', resolve));
  createInterface(socket)
    .on('line', (line) => frames.push(JSON.parse(line)))
    .on('error', () => {});
  await once(socket, 'connect');
  return { socket, frames, closed, send: (frame) => socket.write(`${JSON.stringify(frame)}\n`) };
}

const request = (id, method, params) => ({
  id,
  method,
  params,
  protocol: 1,
  caller: { cwd: world.work, user: 'fuzz' },
});

const ODD = [
  ...[null, true, false, 0, -1, 1.5, 2 ** 31, 2 ** 53, 1e308, [], [[]], [null], {}, { name: {} }, { length: 1 }],
  ...['', ' ', '\0', '\ud800', '__proto__', 'constructor', '#{pane_id}', '%0', '(', ';', 'x'.repeat(5000), '日本語'],
];

const each = (keys, value) => Object.fromEntries(keys.map((key) => [key, [value]]));

/** Valid values for each parameter. None is a command, a host or a path. */
const PLAUSIBLE = {
  name: ['target'],
  selector: [{ name: 'target' }, { group: 'both' }, {}],
  content: [
    { as: 'raw', base64: 'YQ==' },
    { as: 'verbatim', text: 'a', submit: 'shell' },
  ],
  keys: [['a']],
  ids: [['m0'], []],
  until: ['delivery', 'reply'],
  base64: ['YQ=='],
  ...each(['id', 'exec', 'stream', 'match'], 'a'),
  ...each(['all', 'done', 'now', 'coalesce', 'exit', 'ansi', 'dismiss'], true),
  ...each(['fromByte', 'limit', 'lines', 'waitMs', 'ttlMs', 'maxHoldMs', 'index'], 1),
};

/** A copy with one value, somewhere inside, made odd or taken out. */
function mutated(value) {
  const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
  if (keys.length === 0 || random() < 0.15) return random() < 0.2 ? undefined : pick(ODD);
  const key = pick(keys);
  return Object.assign(structuredClone(value), { [key]: mutated(value[key]) });
}

function paramsFor(method) {
  const keys = Object.keys(methods[method].params.shape).filter((key) => PLAUSIBLE[key] && random() < 0.85);
  const params = Object.fromEntries(keys.map((key) => [key, pick(PLAUSIBLE[key])]));
  return random() < 0.6 ? (mutated(params) ?? null) : params;
}

/** As the owner, only those that can change nothing but the two tabs' input. */
const HARMLESS = Object.keys(methods).filter((name) =>
  /^(queue|log|events)\.|^(tabs\.(list|get|scrollback|screen|wait|keys|preview)|subshells\.list|nodes\.(find|hello))$/.test(
    name,
  ),
);
const FOR_GUEST = Object.keys(methods).filter((name) => !/^tabs\.(restart|terminate)$/.test(name));

/** Sends requests in batches, cancels those that wait, and returns every answer. */
async function answersTo(connection, names, count) {
  const { send, frames } = connection;
  const ends = [];
  for (let sent = 0; sent < count; ) {
    const ids = Array.from({ length: 25 }, () => `r${sent++}`);
    for (const id of ids) {
      const method = pick(names);
      send({ ...request(id, method, paramsFor(method)), resent: random() < 0.2 });
    }
    send(request(`mark${sent}`, 'tabs.list', {}));
    await until(() => frames.some(({ id }) => id === `mark${sent}`), `batch ${sent} of seed ${SEED}`);
    for (const id of ids) send({ cancel: id });
    const ended = () => frames.filter((frame) => ids.includes(frame.id) && !('event' in frame));
    await until(() => ended().length >= ids.length, `every answer of batch ${sent} of seed ${SEED}`);
    expect(
      ended()
        .map(({ id }) => id)
        .sort(),
    ).toEqual(ids.sort());
    ends.push(...ended());
  }
  for (const { error } of ends.filter((frame) => 'error' in frame)) expect(EXIT_CODES).toHaveProperty([error.kind]);
  // Or the series would be testing only the schemas, or none of them.
  expect(ends.filter((frame) => 'result' in frame).length).toBeGreaterThan(count / 20);
  expect(ends.filter(({ error }) => error?.kind === 'usage').length).toBeGreaterThan(count / 20);
  connection.socket.destroy();
  return frames;
}

test("each of a guest's odd requests gets one answer, and none reaches the tab that is not shared", async () => {
  const connection = await open();
  connection.send({ peer: { guest } });
  const said = JSON.stringify(await answersTo(connection, FOR_GUEST, 2500));
  expect(said).toContain('target');
  expect([said.includes('unshared'), said.includes(hidden.session_id)]).toEqual([false, false]);
  expect(hidden.bytes()).toHaveLength(0);
});

test("each of the owner's odd requests gets one answer", async () => {
  await answersTo(await open(), HARMLESS, 1500);
});

test('bytes that are no frame end their own connection and no other', async () => {
  const bystander = await open();
  const valid = () => request('first', 'nodes.hello', {});
  const line = () => Buffer.from(JSON.stringify(valid()));
  const spoilers = [
    () => Buffer.from(Array.from({ length: 1 + below(300) }, () => below(256))),
    () => line().subarray(0, below(line().length)),
    () => line().map((byte) => (random() < 0.02 ? below(256) : byte)),
    () => JSON.stringify(mutated(valid())) ?? '',
    () => JSON.stringify({ [pick(['cancel', 'passed', 'peer'])]: pick(ODD) }),
    () => JSON.stringify({ ...valid(), node: pick(ODD) }),
    () => `${'['.repeat(50_000)}${']'.repeat(pick([0, 50_000]))}`,
    () => JSON.stringify(valid()).replace('{}', `{"a":${'['.repeat(50_000)}${']'.repeat(50_000)}}`),
  ];
  const outcomes = { hungUp: 0, wentOn: 0 };
  for (let round = 0; round < 1000; round++) {
    const { socket, frames, send } = await open();
    const bytes = Buffer.concat([Buffer.from(pick(spoilers)()), Buffer.from('\n')]);
    const split = below(bytes.length);
    await new Promise((resolve) => socket.write(bytes.subarray(0, split), resolve));
    socket.write(bytes.subarray(split));
    send(request('next', 'nodes.hello', {}));
    await until(() => socket.closed || frames.some(({ id }) => id === 'next'), `round ${round} of seed ${SEED}`);
    outcomes[socket.closed ? 'hungUp' : 'wentOn']++;
    socket.destroy();
  }
  expect(Math.min(outcomes.hungUp, outcomes.wentOn)).toBeGreaterThan(100);
  bystander.send(request('still', 'nodes.hello', {}));
  await until(() => bystander.frames.length > 0);
  expect(bystander.frames).toMatchObject([{ id: 'still', result: { guest: null } }]);
  bystander.socket.destroy();
});

test('a frame at the limit is answered, and a longer one is refused without being read to its end', async () => {
  const { socket, frames, closed } = await open();
  socket.write(`${JSON.stringify(request('full', 'nodes.hello', {})).padEnd(MAX_FRAME_BYTES)}\n`);
  await until(() => frames.length > 0);
  expect(frames).toMatchObject([{ id: 'full', result: {} }]);

  const chunk = Buffer.alloc(1024 * 1024, 'x');
  const began = performance.now();
  let written = 0;
  for (; !socket.destroyed && written < 2 * MAX_FRAME_BYTES; written += chunk.length)
    await Promise.race([new Promise((resolve) => socket.write(chunk, resolve)), closed]);
  expect(written).toBeLessThan(MAX_FRAME_BYTES + 8 * chunk.length);
  // It takes a fraction of a second, unless the cost of a frame grows faster than its length.
  expect(performance.now() - began).toBeLessThan(10_000);
});
