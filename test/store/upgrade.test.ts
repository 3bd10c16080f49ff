// What the last release of format 1 stored, and what it still runs, after an upgrade to this checkout.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { execa } from 'execa';
import { join as shellJoin } from 'shlex';
import { expect, onTestFinished, test } from 'vitest';
import { CS, expectRefusal, newWorld, ROOT } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';
import { releasedCs } from '../support/released.mjs';
import { seeded } from '../support/seeded.mjs';
import { Sshd } from '../support/sshd.mjs';

const RELEASED = await releasedCs();
const from = (text) => `[from tester] ${text} `;

function releasedWorld() {
  return Object.assign(newWorld(), { program: RELEASED });
}

/** A has a receipt, a message that is pasted and not yet submitted, and two that wait. B is in a turn. */
async function atWork() {
  const world = releasedWorld();
  const [{ pane }] = await Promise.all([world.standin('A'), world.standin('B')]);
  await world.cs('ask', 'A', '--dedupe-key', 'k', '[[say An answer. 日本語]]');
  await world.run(['ask', 'A', '[[fail 500]]']);
  await world.cs('poke', 'B', '--wait', '[[do until [ -e go ]; do sleep 0.05; done]] [[say From B.]]');
  world.config('[agents.standin]\nsubmit_delay = "1h"\n');
  await world.cs('poke', 'A', 'half way');
  await world.untilScreen(pane, '» [from tester] half way');
  await world.tmux('copy-mode', '-t', pane);
  await world.untilTab('A', { hold: 'copy-mode' });
  world.config('');
  for (const text of ['second\nline', 'third']) await world.cs('poke', 'A', text);

  const [attached] = (await world.json('prompt', 'A', '--attach', world.file('notes.txt', 'kept'))).paths;
  await execa('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', join(world.root, 'key')]);
  await world.cs('share', 'guest', 'visitor', '--key', join(world.root, 'key.pub'));
  await world.cs('share', 'grant', 'visitor', '-t', 'A', '--access', 'view');
  const { state_dir } = await world.daemon();
  const action = { at: new Date().toISOString(), guest: 'visitor', method: 'tabs.keys', tabs: ['A'] };
  world.file(join(state_dir, 'guest-actions.jsonl'), JSON.stringify({ format: 1, ...action }));
  const shared = () => Promise.all([world.json('share', 'list'), world.json('share', 'log')]);
  const [{ messages }, guests] = [await world.json('queue', 'list', '--done'), await shared()];

  async function expectTheRestWhole() {
    expect(await world.cs('ask', 'A', '--dedupe-key', 'k', '[[say An answer. 日本語]]')).toBe('An answer. 日本語');
    expect(await shared()).toEqual(guests);
    expect(readFileSync(attached, 'utf8')).toBe('kept');
    expect((await world.daemon()).damaged).toEqual([]);
    await world.cs('t', 'close', '-t', 'A');
    expect(existsSync(attached)).toBe(false);
  }
  return { world, pane, messages, state_dir, expectTheRestWhole };
}

test('with its daemon and a `cs mcp` still running, everything goes on', async () => {
  const { world, pane, messages, expectTheRestWhole } = await atWork();
  const mcp = await connectMcp(world, { argv: [process.execPath, RELEASED, 'mcp'] });
  onTestFinished(mcp.close);
  const { handle } = await mcp.call('ask_agent', { id: 'B', text: '[[say Queued before.]]', timeout_ms: 0 });

  world.program = CS;
  const upgraded = (await world.json('queue', 'list', '--done', '--limit', '100')).messages;
  const withoutHold = ({ hold: _, ...rest }) => rest;
  expect(upgraded.filter(({ text }) => !text.includes('Queued before'))).toMatchObject(messages.map(withoutHold));
  world.file('work/go', '');
  await world.tmux('copy-mode', '-q', '-t', pane);
  expect(await world.cs('queue', 'wait', '--reply', messages.find(({ tab }) => tab === 'B').id)).toBe('From B.');
  expect(await mcp.call('wait', { handle })).toMatchObject({ reply: 'Queued before.' });
  expect(await mcp.call('ask_agent', { id: 'A', text: '[[say After.]]' })).toMatchObject({ reply: 'After.' });
  expect(world.prompts('A').slice(2, 5)).toEqual(['half way', 'second\nline', 'third'].map(from));
  expect(world.prompts('A')).toHaveLength(6);
  expect(await mcp.refusal('read_screen', { id: 'nosuch' })).toContain('list_subshells');
  await expectTheRestWhole();
});

test('after a reboot, what was under way says so, and what waited is delivered', async () => {
  const { world, messages, state_dir, expectTheRestWhole } = await atWork();
  const atThePowerCut = join(world.root, 'disk');
  cpSync(state_dir, atThePowerCut, { recursive: true });
  await world.killServer();
  await world.cs('daemon', 'stop');
  rmSync(state_dir, { recursive: true });
  cpSync(atThePowerCut, state_dir, { recursive: true });

  world.program = CS;
  await world.cs('restore');
  await world.cs('t', 'wait', '-t', 'A');
  const receipts = (await world.json('queue', 'list', '--done')).messages;
  expect(receipts).toMatchObject(messages.map(({ id, text, queued_at }) => ({ id, text, queued_at })));
  expect(receipts.map(({ state, reason }) => reason ?? state).join(' ')).toBe(
    'answered api-error pane-gone pane-gone answered answered',
  );
  expect(world.prompts('A').slice(2)).toEqual(['second\nline', 'third'].map(from));
  await expectTheRestWhole();

  await world.cs('daemon', 'stop');
  expectRefusal(await Object.assign(world, { program: RELEASED }).run(['t', 'list']), 1, /newer cs.*upgrade/);
});

test('SIGKILL at seeded points of the migration loses nothing', async () => {
  const world = releasedWorld();
  const { pane } = await world.standin('A');
  const [{ id: first }] = (await world.json('ask', 'A', '[[say Kept.]]')).messages;
  await world.tmux('copy-mode', '-t', pane);
  await world.cs('poke', 'A', 'waiting');
  const { state_dir } = await world.daemon();
  await world.cs('daemon', 'stop');
  const old = join(state_dir, 'messages');
  const record = JSON.parse(
    readFileSync(join(old, `${first}.json`), 'utf8')
      .split('\n')
      .at(-1),
  );
  const COPIES = 1500;
  for (let count = 1; count <= COPIES; count++) {
    const id = `mcopy${count}`;
    writeFileSync(join(old, `${id}.json`), JSON.stringify({ ...record, id, seq: 10 + count, requestId: id }));
    writeFileSync(join(old, `${id}.body`), from(`text ${count}`));
    writeFileSync(join(old, `${id}.reply`), `reply ${count} ${'.'.repeat(2000)}`);
  }
  const { messages } = await world.json('queue', 'list', '--done');
  await world.cs('daemon', 'stop');

  const random = seeded(2);
  const sizeOf = (name) => statSync(join(state_dir, name), { throwIfNoEntry: false })?.size ?? -1;
  const ascending = (count, most) => Array.from({ length: count }, () => most * random()).sort((a, b) => a - b);
  const points = [
    () => existsSync(join(old, 'format.json')),
    () => sizeOf('messages.db-wal') > 0,
    ...ascending(3, 3e6).map((bytes) => () => sizeOf('messages.db-wal') > bytes),
    () => sizeOf('messages.db') > 1e6,
    ...ascending(3, 3 * COPIES).map((gone) => () => readdirSync(old).length < 3 * COPIES - gone),
  ];
  const filesLeft = [];
  for (const reached of points) {
    const daemon = execa(process.execPath, [join(ROOT, 'dist/daemon.mjs'), world.socket], {
      env: world.env,
      extendEnv: false,
      reject: false,
    });
    // Not `until`, which would look too seldom.
    while (!reached() && daemon.exitCode === null) await setImmediate();
    daemon.kill('SIGKILL');
    expect((await daemon).signal).toBe('SIGKILL');
    filesLeft.push(readdirSync(old).length);
  }
  expect(filesLeft[0]).toBeGreaterThan(3 * COPIES);

  world.program = CS;
  const withoutHold = ({ hold: _, ...rest }) => rest;
  expect((await world.json('queue', 'list', '--done')).messages).toMatchObject(messages.map(withoutHold));
  expect([readdirSync(old), (await world.daemon()).damaged]).toEqual([['format.json'], []]);
});

test('a damaged file is set aside and reported, and the rest loads', async () => {
  const world = releasedWorld();
  const { pane } = await world.standin('A');
  await world.tmux('copy-mode', '-t', pane);
  const [broken, whole] = [await world.cs('poke', 'A', 'broken'), await world.cs('poke', 'A', 'whole')];
  const { state_dir } = await world.daemon();
  await world.cs('daemon', 'stop');
  writeFileSync(join(state_dir, 'messages', `${broken}.json`), '{"format":1,"id');
  world.program = CS;
  expect((await world.json('queue', 'list')).messages).toMatchObject([{ id: whole }]);
  expect((await world.daemon()).damaged).toEqual([expect.stringContaining(broken)]);
  expect(readdirSync(join(state_dir, 'messages'))).toContain(`${broken}.body`);
});

test('a text that cannot be read fails its message, and nothing else', async () => {
  const world = releasedWorld();
  const { pane } = await world.standin('A');
  await world.tmux('copy-mode', '-t', pane);
  const id = await world.cs('poke', 'A', 'unreadable');
  const body = join((await world.daemon()).state_dir, 'messages', `${id}.body`);
  await world.cs('daemon', 'stop');
  rmSync(body);
  mkdirSync(body);
  await world.tmux('copy-mode', '-q', '-t', pane);
  world.program = CS;
  expect((await world.run(['queue', 'wait', id])).stderr).toContain('failed (text-unreadable)');
  expect([world.prompts('A'), (await world.daemon()).damaged]).toEqual([[], [expect.stringContaining(id)]]);
});

test.for([
  ['a node that has the release', CS, RELEASED],
  ['a caller that has the release', RELEASED, CS],
])('%s is refused, with both protocols named', async ([, near, far]) => {
  const [here, there] = [Object.assign(newWorld(), { program: near }), Object.assign(newWorld(), { program: far })];
  const sshd = await Sshd.start(there);
  onTestFinished(() => sshd.stop());
  const added = await here.run([
    'node',
    'add',
    'box',
    ...sshd.flags(),
    '--command',
    shellJoin([process.execPath, far]),
  ]);
  const [ours, theirs] = near === CS ? [2, 1] : [1, 2];
  expectRefusal(
    added,
    1,
    new RegExp(`protocol ${theirs}\\) and this is \\S+ \\(protocol ${ours}\\); upgrade the older`),
  );
});

test('the daemon of the release is seen and stopped', async () => {
  const world = releasedWorld();
  await world.standin('A');
  const { pid } = await world.daemon();
  world.program = CS;
  expect(await world.json('daemon', 'status')).toMatchObject({ running: true, pid });
  expect(await world.json('daemon', 'stop')).toMatchObject({ stopped: true, pid });
});
