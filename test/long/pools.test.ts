import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { expectRefusal, newWorld, readJsonLines, until } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';
import { isRunning } from '../support/stopped.js';
import { crewOf, endOf, gate, POOL, release, tasksFile, textIn } from '../tasks/support.js';

const texts = (world, name = 'w') =>
  world.prompts(name).map((text) => text.replace(/^\[from \S+\] | ?\[\[[\s\S]*| $/g, ''));
const waiting = async (world) => (await world.json('queue', 'list')).messages;

test("a pool's message goes to whoever is free, past one at a dialog and one with a queue of its own", async () => {
  const world = await crewOf(newWorld(), 3);
  await world.cs('poke', 'w-1', 'asks [[ask May I?]]');
  await world.cs('poke', 'w-2', `busy [[do ${gate(world, 'own')}]]`);
  await world.cs('poke', 'w-2', 'own');
  await world.cs('poke', 'w-3', '--wait', `busy [[do ${gate(world, 'free')}]]`);
  const { messages } = await world.json(
    'poke',
    ...POOL,
    '--each',
    world.file('tasks.txt', '\ufeffone\r\n\r\ntwo\r\nthree'),
  );
  expect(messages).toMatchObject(
    ['one', 'two', 'three'].map((text) => ({ text, tab: null, group: 'crew', hold: 'pool' })),
  );
  expect(await world.cs('queue', 'list', '-g', 'crew')).toMatch(/crew \(pool\) +tester +queued \(pool\) +one/);
  expect(await world.cs('report')).toMatch(/crew \(pool\) +3 waiting/);
  await until(async () => (await world.tmux('show', '-gv', '@cs-status')).includes('4 queued'));
  await world.cs('queue', 'move', messages[2].id, '--first');
  await world.cs('queue', 'edit', messages[1].id, 'second');

  release(world, 'free');
  for (const { id } of messages) expect(await endOf(world, id)).toMatchObject({ state: 'answered', tab: 'w-3' });
  expect(texts(world).slice(3)).toEqual(['three', 'one', 'second']);
  expect(await world.cs('ask', ...POOL, 'last [[say Done.]]')).toBe('Done.');
  expectRefusal(await world.run(['queue', 'wait', '-g', 'crew', '--max-hold', '1s']), 4, /"w-1" is held \(dialog\)/);
  release(world, 'own');
});

test('a pool outlives its members and says so, and is done when a new one comes', async () => {
  const world = await crewOf(newWorld(), 1);
  const told = join(world.root, 'told');
  world.config(`notify_command = 'cat >> ${told}'\nnotify_on = ['exited', 'done']`);
  await world.cs('queue', 'pause', '-g', 'crew');
  await world.cs('poke', ...POOL, '--each', world.file('tasks.txt', 'one\ntwo\n'));
  await world.cs('t', 'close', '-g', 'crew');
  await until(() => readJsonLines(told).length > 0);
  expect(await world.cs('report')).toMatch(/NEEDS YOU\n +crew \(pool\) +has no agent/);
  expectRefusal(await world.run(['poke', ...POOL, 'three']), 1, /no live terminal session matched/);
  expectRefusal(await world.run(['queue', 'wait', '-g', 'crew', '--max-hold', '0s']), 4, /has no agent/);

  const wait = world.cs('queue', 'wait', '-g', 'crew');
  await world.killDaemon();
  await world.open('late', '-g', 'crew', '--command', world.standinCommand('w', '--start-delay', '2000'));
  expect(await wait).toBe('2 of 2 succeeded');
  await until(() => readJsonLines(told).some(({ reason }) => reason === 'done'));
  expect(readJsonLines(told).map(({ summary }) => summary)).toEqual([
    'the pool crew has no agent to take its messages in work: 2 messages waiting',
    'the pool crew has finished in work: 2 done',
  ]);
});

test('a failed dependency fails what comes after it, until it is retried; a second run queues only what is new', async () => {
  const world = await crewOf(newWorld(), 2);
  const tasks = [
    { key: 'c', text: 'c', after: 'b' },
    { key: 'a', text: 'a', check: `test -e ${world.root}/mended` },
    { key: 'b', text: 'b', after: ['a'] },
    { text: 'free' },
  ];
  const each = ['poke', ...POOL, '--tries', '1', '--each'];
  const [c, a, b] = (await world.cs(...each, tasksFile(world, ...tasks))).split('\n');
  expect(await endOf(world, c)).toMatchObject({
    state: 'failed',
    reason: 'dependency',
    detail: `${b} is failed`,
    tab: null,
  });
  expectRefusal(await world.run(['queue', 'retry', c]), 1, new RegExp(`comes after ${b}.*retry that one first`));

  const again = await world.run([...each, tasksFile(world, { text: 'new' }, ...tasks)]);
  expect(again.stdout.split('\n').slice(1, 4)).toEqual([c, a, b]);
  expect(again.stderr).toMatch(/queued 1 of 5[\s\S]*line 2 and 2 more: it ended without success/);
  release(world, 'mended');
  await world.killDaemon();
  expect(await world.cs('queue', 'retry', '--failed', '-g', 'crew')).toBe(a);
  await world.cs('queue', 'wait', c, '--reply');
  await world.run(['queue', 'wait', '-g', 'crew']);
  expect(texts(world).toSorted()).toEqual(['a', 'a', 'b', 'c', 'free', 'new']);
  expect(texts(world).filter((text) => text.length === 1)).toEqual(['a', 'a', 'b', 'c']);
});

test('`after` blocks nothing behind it, and clearing a pool cancels all of it', async () => {
  const world = await crewOf(newWorld(), 2);
  const slow = await world.cs('poke', 'w-1', `slow [[do ${gate(world, 'go')}]]`);
  const later = await world.run(['poke', 'w-2', '--after', slow, 'later']);
  expect(later.stderr).toMatch(/held \(after\)/);
  await world.cs('ask', 'w-2', 'passes');
  await world.cs(
    'poke',
    ...POOL,
    '--after',
    slow,
    '--each',
    tasksFile(world, { key: 'x', text: 'x' }, { text: 'y', after: 'x' }),
  );
  await world.cs('queue', 'edit', later.stdout, 'edited');
  const cleared = await world.json('queue', 'clear', '-g', 'crew');
  expect(cleared.messages.map(({ state }) => state)).toEqual(['cancelled', 'cancelled', 'cancelled']);
  await world.cs('queue', 'retry', later.stdout);
  release(world, 'go');
  await world.cs('queue', 'wait', later.stdout, '--reply');
  expect(texts(world)).toEqual(['slow', 'passes', 'edited']);
});

test('bad tasks are refused by their line, with nothing queued', async () => {
  const world = await crewOf(newWorld(), 1);
  await world.cs('queue', 'pause', '-g', 'crew');
  const each = (...tasks) => world.run(['poke', ...POOL, '--each', tasksFile(world, { text: 'fine' }, ...tasks)]);
  expectRefusal(await each({ text: 'a', after: 'nobody' }), 2, /line 2: it comes after "nobody"/);
  expectRefusal(await each({ text: 'a', key: 'a', after: 'a' }), 2, /line 2: .*circle/);
  expectRefusal(await each({ text: 'a', branch: 'b' }), 1, /a branch needs a git checkout with a commit/);
  const schema = world.file('schema.json', '{"type": "objekt"}');
  const file = world.file('tasks.txt', 'one');
  for (const [flags, code, cause] of [
    [[...POOL, '--schema', schema, '--each', file], 2, /schema is not valid/],
    [[...POOL, '--each', world.file('wide.txt', Buffer.from('\ufeffone', 'utf16le'))], 2, /not UTF-8/],
    [[...POOL, '--each', 'missing'], 1, /no such file/],
    [[...POOL, '--each', '/dev/zero'], 2, /over the limit of 16 MiB/],
    [[...POOL, '--each', file, 'words'], 2, /takes the texts from its file/],
    [['-g', 'crew', '--each', file], 2, /add --any/],
    [['w-1', '--any', 'text'], 2, /needs a group/],
    [['w-1', '--after', 'mnothing', 'text'], 2, /"mnothing"/],
    [['w-1', '--choice', 'yes,Yes', 'text'], 2, /cannot be told/],
    [['w-1', '--tries', '2', 'text'], 2, /--tries is for/],
    [['w-1', '--reply-to', 'nobody', 'text'], 1, /no tab "nobody"/],
  ])
    expectRefusal(await world.run(['poke', ...flags]), code, cause);
  expectRefusal(await world.run(['t', 'new', '-t', 'w', '--count', '2']), 1, /"w-1" is in use, so no tab was opened/);
  expect(await waiting(world)).toEqual([]);

  const lines = (count, word) => Array.from({ length: count }, (_, at) => `${word} ${at}`).join('\n');
  expect((await world.run(['poke', ...POOL, '--each', '-'], { input: lines(9998, 'task') })).exitCode).toBe(0);
  expectRefusal(
    await world.run(['poke', ...POOL, '--each', '-'], { input: lines(5, 'more') }),
    75,
    /line 3: the pool "crew" is full/,
  );
  expect(await waiting(world)).toHaveLength(9998);
});

test("a check's output goes back to its agent, and nothing comes between the tries", async () => {
  const world = newWorld();
  await crewOf(world, 1, '--env', 'OWN=value');
  const check = `${gate(world, 'go')}; test -z "$TMUX_PANE" && printf '%s\\n' "$OWN" 'it'"'"'s -- $HOME' && test -e mended || { echo '[[do touch mended]] [[say Mended.]]'; exit 7; }`;
  const id = await world.cs('poke', 'w-1', '--check', check, 'work [[say Done.]]');
  await until(() => world.events('w').some(({ event }) => event === 'turn_end'));
  const next = await world.cs('poke', 'w-1', '--now', 'next');
  await world.killDaemon();
  expect(await world.json('queue', 'show', id)).toMatchObject({ state: 'delivered', reply: null });
  release(world, 'go');
  await world.cs('queue', 'wait', next, '--reply');
  expect(await endOf(world, id)).toMatchObject({
    state: 'answered',
    reply: 'Mended.',
    turns: 2,
    check: { exit_code: 0, output: "value\nit's -- $HOME" },
  });
  expect(world.prompts('w')).toEqual([
    expect.stringContaining('work'),
    expect.stringMatching(/exited 7[\s\S]*it's -- \$HOME/),
    '[from tester] next ',
  ]);

  const failed = await world.run(['ask', 'w-1', '--check=-x', '--tries', '2', 'never']);
  expectRefusal(failed, 1, /failed \(check\): its check did not pass \(it exited 127\)/);
});

test('a check that hangs or floods is ended, with all that it started', async () => {
  const world = await crewOf(newWorld(), 1);
  const checked = async (check, ...flags) =>
    endOf(world, await world.cs('poke', 'w-1', '--tries', '1', '--check', check, ...flags, 'work'));
  const hangs = `trap '' TERM; sleep 600 & echo $! >pid; echo begun; wait`;
  const hung = await checked(hangs, '--check-timeout', '3s');
  expect(hung).toMatchObject({ reason: 'check', check: { exit_code: 124, output: 'begun\n(stopped after 3 s)' } });
  await until(() => !isRunning(Number(textIn(world.work, 'pid'))));

  const { check } = await checked('yes | head -c 100000000; echo the end; exit 1');
  expect([check.output.length < 10_000, check.output.slice(-7)]).toEqual([true, 'the end']);

  const id = await world.cs('poke', 'w-1', '--check', `echo $$ >running; sleep 600`, 'work');
  const pid = await until(() => Number(textIn(world.work, 'running')));
  expect(await world.json('queue', 'cancel', id)).toMatchObject({ state: 'cancelled' });
  await until(() => !isRunning(pid));
  await world.cs('ask', 'w-1', 'free again');
});

test('replies that wait together are sent on as one turn, once, through a daemon kill', async () => {
  const world = await crewOf(newWorld(), 2);
  await world.standin('lead');
  await world.cs('poke', 'lead', '--wait', `busy [[do ${gate(world, 'go')}]]`);
  const file = world.file('tasks.txt', 'a [[say Alpha.]]\nb [[fail 500]]\nc [[say Gamma.]]');
  const ids = (await world.cs('poke', ...POOL, '--no-persist', '--reply-to', 'lead', '--each', file)).split('\n');
  await world.killDaemon();
  await world.run(['queue', 'wait', '-g', 'crew']);
  await world.killDaemon();
  release(world, 'go');
  await world.cs('queue', 'wait', '-t', 'lead');
  const [, turn, ...others] = world.prompts('lead');
  expect(others).toEqual([]);
  expect(turn.match(/^\d(?=\. \[from w-\d\])/gm)).toEqual(['1', '2', '3']);
  for (const part of [`Reply to ${ids[0]}:\nAlpha.`, `No reply to ${ids[1]}: the turn ended in an API error`, 'Gamma.'])
    expect(turn).toContain(part);
});

test('replies that agents have forwarded count for the loop guard, and so do tasks that an agent gives a pool', async () => {
  const world = await crewOf(newWorld(), 1);
  world.config('loop_limit = 2');
  await world.standin('lead');
  await world.standin('boss');
  await world.cs('ask', 'boss', '[[do for w in one two; do cs ask w-1 --reply-to lead $w; done]]');
  await world.standin('other');
  await world.cs('ask', 'other', '[[do cs ask w-1 --reply-to lead three]]');
  await world.untilTab('lead', { hold: 'loop' });
  await world.cs('queue', 'resume', 'lead');

  await world.cs('ask', 'lead', '[[do for n in 1 2 3; do cs poke -g crew --any task$n; done]]');
  await until(() => texts(world).includes('task2'));
  expect(await waiting(world)).toMatchObject([{ text: 'task3', hold: 'loop' }]);
  expect(await world.cs('report')).toMatch(/w-1 +is held at a loop/);
  await world.cs('queue', 'resume', '-g', 'crew');
  await until(() => texts(world).includes('task3'));
});

test('over MCP an agent gives its group tasks and gets their replies, but can have no command run', async () => {
  const world = await crewOf(newWorld(), 2);
  const { session_id } = await world.tab('w-1');
  const mcp = await connectMcp(world, { env: { ...world.env, CHAN_SESSION_ID: session_id } });
  onTestFinished(() => mcp.close());
  const ask = (input) => mcp.call('ask_agent', { group: 'crew', ...input });

  const verdict = await ask({ text: '[[say Verdict: no]]', choice: ['yes', 'no'], fresh: true });
  expect(verdict).toMatchObject({ status: 'answered', value: 'no' });
  expect(await ask({ text: '[[say It is {"n": 1}.]]', schema: { required: ['n'] } })).toMatchObject({
    value: { n: 1 },
  });
  const { messageId } = await ask({ text: '[[say Forwarded.]]', forward: true, after: [verdict.messageId] });
  await until(() => world.prompts('w').includes(`[from w-2] Reply to ${messageId}:\nForwarded. `));

  for (const more of [{ check: 'touch ran' }, { branch: 'b' }])
    expect(await mcp.refusal('ask_agent', { id: 'w-2', text: 'work', ...more })).toMatch(/runs commands/);
  expect(await mcp.refusal('ask_agent', { text: 'work' })).toMatch(/give id or group/);
  await world.cs('t', 'close', '-t', 'w-2');
  expect(await mcp.refusal('ask_agent', { group: 'crew', text: 'work' })).toMatch(/would wait on itself/);
  expect(existsSync(join(world.work, 'ran'))).toBe(false);
});
