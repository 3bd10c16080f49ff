import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';
import { connectedClient } from '../support/socket-client.mjs';

/** An agent whose queue does not move until `release`. */
async function heldAgent() {
  const world = newWorld();
  const { pane, session_id } = await world.standin('A');
  await world.tmux('copy-mode', '-t', pane);
  async function release() {
    await world.tmux('copy-mode', '-q', '-t', pane);
    await world.cs('t', 'wait', '-t', 'A');
    return world.prompts('A').map((text) => text.trimEnd().slice('[from tester] '.length));
  }
  return { world, release, session_id, stateOf: async (id) => (await world.json('queue', 'show', id)).state };
}

test('the 101st message is refused, and the hundred before it arrive in order', async () => {
  const { world, release } = await heldAgent();
  const client = await connectedClient(world);
  const texts = Array.from({ length: 100 }, (_, index) => `message ${index}`);
  for (const text of texts) await client.poke('A', text);
  client.close();
  expectRefusal(await world.run(['poke', 'A', 'one too many']), 75, /queue of "A" is full/);
  expect(await release()).toEqual(texts);
});

test.each(['restart', 'close'])('%s drops the queue, and the text stays readable', async (verb) => {
  const { world } = await heldAgent();
  const waiting = world.run(['poke', 'A', '--wait', 'never sent']);
  await world.untilTab('A', { queue_depth: 1 });
  await world.cs('t', verb, '-t', 'A');
  const { exitCode, stdout: id, stderr } = await waiting;
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`is dropped (${verb})`)]);
  expect((await world.json('queue', 'list', '--done', '-t', 'A')).messages).toMatchObject([
    { id, state: 'dropped', text: 'never sent' },
  ]);
  expect(world.prompts('A')).toEqual([]);
});

test('--ttl, --coalesce, --dedupe-key, cancel and retry', async () => {
  const { world, release, stateOf } = await heldAgent();
  const poke = (...args) => world.cs('poke', 'A', ...args);
  const brief = await poke('--ttl', '3s', 'brief');
  expect(await poke('--coalesce', 'tick')).toBe(await poke('--coalesce', 'tick'));
  const keyed = await poke('--dedupe-key', 'k', 'keyed');
  const unwanted = await poke('unwanted');
  const regretted = await poke('regretted');
  await poke('last');
  for (const id of [unwanted, regretted]) await world.cs('queue', 'cancel', id);
  await world.cs('queue', 'retry', regretted);
  expect((await world.run(['queue', 'wait', brief])).exitCode).toBe(1);
  expect(await world.cs('queue', 'list')).toMatch(/queued \(copy-mode\) +tick\n.*keyed\n.*last\n.*regretted$/);

  expect(await release()).toEqual(['tick', 'keyed', 'last', 'regretted']);
  expect(await world.cs('ask', 'A', '--dedupe-key', 'k', 'keyed')).toBe('Reply 2.');
  expect([await stateOf(brief), await stateOf(unwanted), await stateOf(keyed)]).toEqual([
    'expired',
    'cancelled',
    'answered',
  ]);
  expectRefusal(await world.run(['queue', 'retry', keyed]), 1, /was answered/);
  expectRefusal(await world.run(['queue', 'cancel', keyed]), 1, /nothing to cancel/);
  expectRefusal(await world.run(['queue', 'show', 'nosuch']), 1, /no message "nosuch"/);
});

test('a repeat is served as well as a message of its own, and takes nothing from the first', async () => {
  const { world, release } = await heldAgent();
  const poke = (...args) => world.cs('poke', 'A', ...args);
  const giveUp = async (...args) =>
    expect((await world.run(['ask', 'A', '--timeout', '0.2', ...args])).exitCode).toBe(124);
  const dropped = await poke('--dedupe-key', 'd', 'dropped');
  await world.cs('t', 'restart', '-t', 'A');
  await world.tmux('copy-mode', '-t', (await world.untilTab('A', { state: 'idle' })).pane);
  expect(await poke('--dedupe-key', 'd', 'dropped')).toBe(dropped);

  await poke('same');
  await giveUp('--coalesce', 'same');
  await giveUp('--dedupe-key', 'w', 'withdrawn');
  await poke('--dedupe-key', 'w', 'withdrawn');
  await poke('urgent');
  await poke('--coalesce', '--now', 'urgent');
  const unwanted = await poke('--dedupe-key', 'c', 'cancelled');
  await world.cs('queue', 'cancel', unwanted);
  expect(await world.run(['poke', 'A', '--dedupe-key', 'c', 'cancelled'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(`is cancelled; \`cs queue retry ${unwanted}\``),
  });
  expect(await release()).toEqual(['urgent', 'dropped', 'same', 'withdrawn']);
});

test('an acknowledgement names the held message that is in the way', async () => {
  const world = newWorld();
  await world.open('sh');
  await world.untilTab('sh', { state: 'idle' });
  const mistake = await world.cs('poke', 'sh', 'hello');
  const { stderr } = await world.run(['t', 'w', '-t', 'sh', '--submit', 'shell', 'true']);
  expect(stderr).toMatch(RegExp(`behind ${mistake}, which is held \\(no-agent\\).*cs queue cancel ${mistake}`));
});

test('a poke that times out stays queued; an ask that gives up is cancelled', async () => {
  const { world, release } = await heldAgent();
  expect((await world.run(['poke', 'A', '--wait', '--timeout', '200ms', 'stays'])).exitCode).toBe(124);
  expect((await world.run(['ask', 'A', '--timeout', '0.2', 'timed out'])).exitCode).toBe(124);
  expect((await world.run(['ask', 'A', '--max-hold', '200ms', 'held'])).exitCode).toBe(4);
  const interrupted = world.run(['ask', 'A', 'interrupted']);
  await world.untilTab('A', { queue_depth: 2 });
  interrupted.kill('SIGINT');
  expect((await interrupted).exitCode).toBe(130);
  expect(await release()).toEqual(['stays']);
});

test('ask prints its own reply, and fails with its turn', async () => {
  const world = newWorld();
  await world.standin('A');
  const answers = await Promise.all(
    ['one', 'two', 'three'].map((word) => world.run(['ask', 'A', `[[say It is ${word}.]]`])),
  );
  expect(answers.map(({ stdout }) => stdout)).toEqual(['It is one.', 'It is two.', 'It is three.']);
  expect(answers[0].stderr).toContain('read from its screen');
  expectRefusal(await world.run(['ask', 'A', '[[fail 500]]']), 1, /api-error/);
  expectRefusal(await world.run(['ask', 'A', '[[fail 429]]']), 69, /rate-limit/);
  expectRefusal(await world.run(['ask', 'A', '--max-hold', '300ms', '[[run true]]']), 4, /dialog/);
});

test('a wait on oneself, or in a circle, is refused before anything is queued', async () => {
  const { world, session_id } = await heldAgent();
  const other = await world.standin('B');
  const as = (id) => ({ env: { CHAN_SESSION_ID: id } });
  expectRefusal(await world.run(['ask', 'A', 'me'], as(session_id)), 1, /wait on itself/);
  expectRefusal(await world.run(['t', 'wait', '-t', 'A'], as(session_id)), 1, /wait on itself/);

  const asking = world.run(['ask', 'A', 'first'], as(other.session_id));
  await world.untilTab('A', { queue_depth: 1 });
  const probe = () => world.run(['t', 'wait', '-t', 'B'], as(session_id));
  await until(async () => (await probe()).stderr.includes('"B" is waiting on "A"'));
  expectRefusal(await world.run(['poke', 'B', '--wait', 'back'], as(session_id)), 1, /neither would go on/);
  expect((await world.json('queue', 'list')).messages).toMatchObject([{ from: 'B', text: 'first' }]);
  asking.kill('SIGINT');
  await asking;
});

test('wait --match sees what a command printed, however quick, and not its echo', async () => {
  const world = newWorld();
  await world.open('sh');
  await world.cs('t', 'w', '-t', 'sh', '--submit', 'shell', '--wait', 'echo "port $((40 + 2))" # NEVER');
  await world.cs('t', 'wait', '-t', 'sh', '--match', '^port \\d+$');
  expectRefusal(await world.run(['t', 'wait', '-t', 'sh', '--match', 'NEVER', '--timeout', '1']), 124, /timed out/);
  expectRefusal(await world.run(['t', 'wait', '-t', 'sh', '--match', '(']), 2, /regular expression/);
});

test('what is queued for a program that exits fails, and says why', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.cs('poke', 'A', '[[do until [ -e go ]; do sleep 0.05; done]]');
  await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', '/exit');
  const id = await world.cs('poke', 'A', 'too late');
  world.file('work/go', '');
  const { exitCode, stderr } = await world.run(['queue', 'wait', id]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining('failed (exited)')]);
});

test('control characters are removed from a submitted text, and 1 MiB arrives whole', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.cs('ask', 'A', 'a\x1b[201~\rb\tc\r\nd\x03');
  const largest = 'x'.repeat(1024 * 1024);
  expect((await world.run(['poke', 'A', '--wait', '-'], { input: largest })).exitCode).toBe(0);
  const [cleaned, whole] = world.prompts('A');
  expect(cleaned).toBe('[from tester] a[201~b\tc\nd ');
  expect(whole === `[from tester] ${largest} `).toBe(true);
});

test.each([[[]], [['--check', 'true']]])(
  'the key of an expired message goes to a new text, and the old one is never sent (%j)',
  async (flags) => {
    const { world, release, stateOf } = await heldAgent();
    const old = await world.cs('poke', 'A', '--dedupe-key', 'k', '--ttl', '100ms', ...flags, 'old');
    await until(async () => (await stateOf(old)) === 'expired');
    const id = await world.cs('poke', 'A', '--dedupe-key', 'k', 'new');
    expect(await world.cs('poke', 'A', '--dedupe-key', 'k', 'new')).toBe(id);
    expect(await release()).toEqual(['new']);
    expect(await stateOf(old)).toBe('expired');
  },
);

test('--max-hold does not count an agent that is starting', async () => {
  const world = newWorld();
  await world.open('A', '--command', world.standinCommand('A', '--start-delay', '3000'));
  expect(await world.cs('ask', 'A', '--max-hold', '1s', '[[say Up.]]')).toBe('Up.');
});

test('text cannot reorder the lists or the history', async () => {
  const world = newWorld();
  await world.standin('A');
  await world.cs('ask', 'A', 'pay \u202eevil [[say to \u2066whom]]');
  const shown = [await world.cs('queue', 'list', '--done'), await world.cs('history', 'A'), await world.cs('report')];
  expect(shown.filter((text) => !text.includes('evil') || /[\u202e\u2066]/.test(text))).toEqual([]);
});
