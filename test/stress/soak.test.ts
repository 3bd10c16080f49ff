// SOAK_SEED and SOAK_MINUTES vary it. The seed fixes what each worker tries; their interleaving is the machine's.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { median, residentMb } from '../bench/measure.mjs';
import { newWorld, until } from '../support/index.js';
import { seeded } from '../support/seeded.mjs';
import { connectedClient } from '../support/socket-client.mjs';
import { Crowd } from './crowd.js';

const SEED = Number(process.env.SOAK_SEED ?? 1);
const DURATION_MS = Number(process.env.SOAK_MINUTES ?? 10) * 60_000;
/** The last daemon lives through the rest of the run, so that its memory can be followed. */
const KILLING_SHARE = 0.5;
const WORKERS = 4;

const linesOf = async (command, args) => (await execa(command, args, { reject: false })).stdout.split('\n');

/** Everything started in the world has its home in its environment. */
const processesOf = async (world) =>
  (await linesOf('ps', ['axeww', '-o', 'command='])).flatMap((line) =>
    line.includes(`HOME=${world.home}`) ? line.replace(/ [A-Z_]+=.*/, '') : [],
  );

/** Without the pipes to the shells that wait to start tmux, whose number follows the load. */
async function descriptorsOf(pid) {
  const shells = (await linesOf('pgrep', ['-P', String(pid)])).filter(Boolean).length;
  return (await linesOf('lsof', ['-p', String(pid), '-Ff'])).filter((line) => /^f\d/.test(line)).length - 3 * shells;
}

function expectAccountedFor(crowd, receipts) {
  const heard = crowd.everythingHeard();
  const problems = [];
  const lastPlace = new Map();
  for (const { id, token, worker, tab } of crowd.acknowledged) {
    const { state, delivered_at } = receipts.get(id) ?? { state: 'missing' };
    const places = heard.get(token) ?? [];
    // What is written to a terminal is lost with it, if its program is ended before it reads.
    const mayBeUnread = state === 'unconfirmed' || crowd.endedSoonAfter(tab, Date.parse(delivered_at));
    const allowed = mayBeUnread ? [0, 1] : delivered_at ? [1] : [0];
    if (state === 'queued' || state === 'missing' || !allowed.includes(places.length))
      problems.push(`${token} (${id}) to ${tab.name} is ${state}, and arrived ${places.length} times`);
    const lane = `${worker} ${tab.name}`;
    if (places[0] < lastPlace.get(lane)) problems.push(`${token} overtook an earlier message to ${tab.name}`);
    if (places.length > 0) lastPlace.set(lane, places[0]);
  }
  const acknowledged = new Set([...crowd.acknowledged, ...crowd.execs].map(({ token }) => token));
  for (const token of heard.keys()) if (!acknowledged.has(token)) problems.push(`${token} arrived though refused`);
  for (const { token, output } of crowd.execs) {
    const runs = heard.get(token)?.length ?? 0;
    if (runs > 1 || (output !== undefined && (runs !== 1 || output.trim() !== token)))
      problems.push(`${token} ran ${runs} times, and gave ${JSON.stringify(output)}`);
  }
  expect(problems).toEqual([]);
}

test('thirty tabs under random abuse lose nothing and leave nothing behind', async () => {
  const world = newWorld();
  await world.tmux('new-session', '-d', '-s', 'keeper', 'exec cat');
  // Node opens some descriptors on first use, and keeps them.
  await world.standin('first');
  await world.cs('t', 'close', '-t', 'first');
  const client = await connectedClient(world);
  onTestFinished(() => client.close());
  await client.call('daemon.status', {});
  const descriptorsAtRest = await descriptorsOf((await world.daemon()).pid);
  const crowd = await Crowd.open(world, client, 30);

  const began = Date.now();
  const progress = () => (Date.now() - began) / DURATION_MS;
  const work = async (worker) => {
    for (const random = seeded(SEED * 7919 + worker * 104_729); progress() < 1; await delay(400 * random()))
      await crowd.act(worker, random);
  };
  const memory = [];
  let kills = 0;
  const killThenWatch = async () => {
    for (const random = seeded(SEED * 15_485_863); progress() < KILLING_SHARE; kills++) {
      await delay(20_000 * random());
      await world.killDaemon();
    }
    for (const { pid } = await world.daemon(); progress() < 1; await delay(DURATION_MS / 200))
      memory.push(residentMb(pid));
  };
  await Promise.all([killThenWatch(), ...Array.from({ length: WORKERS }, (_, worker) => work(worker))]);

  await until(async () => (await client.call('queue.list', { selector: {} })).messages.length === 0, 'empty queues');
  await client.call('tabs.wait', { selector: { group: 'crowd' } });
  const { messages } = await client.call('queue.list', { selector: {}, done: true });
  expectAccountedFor(crowd, new Map(messages.map((message) => [message.id, message])));

  // The first quarter of those samples is a young process finding its size.
  const quarter = Math.floor(memory.length / 4);
  const [earlyMb, lateMb] = [median(memory.slice(quarter, 2 * quarter)), median(memory.slice(-quarter))];
  const states = {};
  for (const { state } of messages) states[state] = (states[state] ?? 0) + 1;
  console.log(JSON.stringify({ seed: SEED, kills, done: crowd.done, states, earlyMb, lateMb }));
  expect(lateMb).toBeLessThan(earlyMb * 1.1);
  expect(messages.filter(({ delivered_at }) => delivered_at).length).toBeGreaterThan(0.8 * messages.length);

  await client.call('tabs.close', { selector: { group: 'crowd' } });
  const { pid, state_dir } = await world.daemon();
  const files = () => [state_dir, `${world.socket}.cs`].flatMap((dir) => readdirSync(dir, { recursive: true }));
  const leftovers = async () => ({
    files: files().filter((name) => /\.(tmp|mcp)$|^\d+\.sock$|^(tabs|pastes|execs)\//.test(name)),
    buffers: await world.tmux('list-buffers'),
    processes: (await processesOf(world)).filter((line) => !/^tmux|daemon\.mjs|^cat$|^\/bin\/sh$/.test(line)),
    descriptors: Math.max(0, (await descriptorsOf(pid)) - descriptorsAtRest),
  });
  await expect
    .poll(leftovers, { timeout: 60_000, interval: 500 })
    .toEqual({ files: [], buffers: '', processes: [], descriptors: 0 });
  const diary = join(state_dir, 'daemon.log');
  expect(existsSync(diary) ? readFileSync(diary, 'utf8') : '').toBe('');

  client.close();
  await world.killServer();
  await expect.poll(() => processesOf(world), { timeout: 60_000, interval: 500 }).toEqual([]);
});
