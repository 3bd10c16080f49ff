import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld, until } from '../support/index.js';

const from = (text) => `[from tester] ${text} `;

async function withAgent(...flags) {
  const world = newWorld();
  const { pane } = await world.standin('A', ...flags);
  const type = async (text) => {
    await world.tmux('send-keys', '-t', pane, '-l', text);
    await world.untilScreen(pane, text);
  };
  return { world, pane, type, settled: () => world.cs('t', 'wait', '-t', 'A', '--max-hold', '30s') };
}

/** The tab has been looked at again and again, and is still held. */
async function expectStillHeld(world, hold) {
  await world.untilTab('A', { hold });
  expectRefusal(await world.run(['t', 'wait', '-t', 'A', '--max-hold', '1500ms']), 4, new RegExp(`held \\(${hold}\\)`));
}

test('a poke waits for a silent turn, and the acknowledgement says so', async () => {
  const { world, settled } = await withAgent();
  await world.cs('poke', 'A', '--wait', 'one [[do until [ -e go ]; do sleep 0.05; done]]');
  const second = await world.run(['poke', 'A', 'two', '--json']);
  expect(second.stderr).toContain('held (busy)');
  expect(JSON.parse(second.stdout).messages).toMatchObject([
    { tab: 'A', from: 'tester', text: 'two', state: 'queued', hold: 'busy' },
  ]);
  expect(await world.tab('A')).toMatchObject({ state: 'busy', queue_depth: 1, hold: 'busy' });
  world.file('work/go', '');
  await settled();
  expect(world.events('A').map(({ event }) => event)).toEqual(['turn_start', 'turn_end', 'turn_start', 'turn_end']);
});

test('--now goes first, into the turn', async () => {
  const { world, settled } = await withAgent();
  await world.cs('poke', 'A', '--wait', '[[sleep 600000]]');
  await world.cs('poke', 'A', 'ordinary');
  await world.cs('poke', 'A', '--now', '--wait', 'urgent');
  await settled();
  expect(world.prompts('A').slice(1)).toEqual([from('urgent'), from('ordinary')]);
});

test('a poke sent into a turn is not over when that turn is, though the agent looks idle between the two', async () => {
  const { world } = await withAgent('--queue', '500');
  await world.cs('poke', 'A', '--wait', '[[do until [ -e go ]; do sleep 0.05; done]]');
  const id = await world.cs('poke', 'A', '--now', '--wait', '[[say Mine.]]');
  world.file('work/go', '');
  await world.cs('t', 'wait', '-t', 'A');
  expect(await world.json('queue', 'show', id)).toMatchObject({ state: 'answered', reply: 'Mine.' });
});

test('--now waits while an agent rebuilds its screen for the poke before', async () => {
  const { world, settled } = await withAgent('--rebuild', '4000');
  await world.cs('poke', 'A', '--wait', '[[sleep 600000]]');
  await world.cs('poke', 'A', '--now', '--wait', 'urgent');
  await settled();
  expect(world.prompts('A')).toEqual([from('[[sleep 600000]]'), from('urgent')]);
});

test("--now waits while an agent rebuilds its screen for a person's prompt", async () => {
  const { world, pane, type, settled } = await withAgent('--rebuild', '2000');
  await settled();
  await type('mine');
  const id = await world.cs('poke', 'A', '--now', 'urgent');
  await world.untilTab('A', { hold: 'draft' });
  await world.tmux('send-keys', '-t', pane, 'Enter');
  await world.cs('queue', 'wait', id);
  await settled();
  expect(world.prompts('A')).toEqual(['mine', from('urgent')]);
});

test.each([
  ['known', '[[run true]]'],
  ['unknown', '[[ask Frobnicate the widgets]]'],
])('a dialog in %s words gets no byte, and the messages follow its answer', async (_, directive) => {
  const { world, pane, settled } = await withAgent();
  await world.cs('poke', 'A', directive);
  await world.untilTab('A', { state: 'blocked' });
  await world.cs('poke', 'A', 'y');
  await world.cs('poke', 'A', '--now', '1');
  const stream = world.run(['t', 'w', '-t', 'A', '--stdin'], { input: 'streamed\r' });
  await expectStillHeld(world, 'dialog');
  expect(await world.json('explain', 'A')).toMatchObject({
    hold: 'dialog',
    release: expect.stringContaining('answer'),
  });

  await world.tmux('send-keys', '-t', pane, 'y');
  await stream;
  await settled();
  expect(world.events('A').filter(({ event }) => event === 'dialog_input')).toMatchObject([{ key: 'y' }]);
  expect(world.prompts('A').slice(1)).toEqual([from('1'), from('y'), 'streamed']);
});

test('a poke sent the instant after new waits for a slow start and the trust dialog behind it', async () => {
  const world = newWorld();
  await world.open('A', '--command', world.standinCommand('A', '--trust', '--start-delay', '700'), '--prompt', 'first');
  await world.cs('poke', 'A', 'second');
  await world.untilTab('A', { hold: 'dialog', queue_depth: 2 });
  await world.cs('t', 'keys', '-t', 'A', 'Enter');
  await world.cs('t', 'wait', '-t', 'A');
  expect(world.events('A').filter(({ event }) => event === 'dialog_input')).toHaveLength(1);
  expect(world.prompts('A')).toEqual(['first', from('second')]);
});

test("a person's draft holds every kind of write, and stays as it is", async () => {
  const { world, pane, type, settled } = await withAgent();
  await type('half a thought');
  await world.cs('poke', 'A', '--now', 'poke');
  await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', 'verbatim');
  await expectStillHeld(world, 'draft');
  await world.tmux('send-keys', '-t', pane, 'Enter');
  await settled();
  expect(world.prompts('A')).toEqual(['half a thought', from('poke'), 'verbatim']);
});

test("cs's own raw text holds a poke but not a verbatim write, until a person adds to it", async () => {
  const { world, pane, type, settled } = await withAgent();
  await world.cs('t', 'w', '-t', 'A', 'raw ');
  const poke = await world.cs('poke', 'A', 'poke');
  await expectStillHeld(world, 'draft');
  await world.cs('queue', 'cancel', poke);
  await world.cs('t', 'w', '-t', 'A', '--submit', 'claude', '--wait', '');
  await world.cs('t', 'w', '-t', 'A', '--wait', 'more ');
  await type('and mine');
  await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', 'after');
  await expectStillHeld(world, 'draft');
  await world.tmux('send-keys', '-t', pane, 'Enter');
  await settled();
  expect(world.prompts('A')).toEqual(['raw ', 'more and mine', 'after']);
});

test('a reader in copy mode is left there, as is a pane whose input is off', async () => {
  const { world, pane, settled } = await withAgent();
  await world.tmux('copy-mode', '-t', pane);
  await world.cs('poke', 'A', '--now', 'later');
  await expectStillHeld(world, 'copy-mode');
  expect(await world.tmux('display', '-p', '-t', pane, '#{pane_in_mode}')).toBe('1');
  await world.tmux('select-pane', '-d', '-t', pane, ';', 'copy-mode', '-q', '-t', pane);
  await expectStillHeld(world, 'copy-mode');
  await world.tmux('select-pane', '-e', '-t', pane);
  await settled();
  expect(world.prompts('A')).toEqual([from('later')]);
});

test.each([
  ['by hand in a shell', (command) => command, {}],
  [
    'through a wrapper script',
    (command, world) => world.file('wrapper', `#!/bin/sh\n${command}\nsleep 600\n`, 0o755),
    {},
  ],
  ['by hand, on a system without /proc', (command) => command, { CS_NO_PROC: '1' }],
])('an agent started %s gets pokes, and nothing follows it into the shell', async (_, line, env) => {
  const world = newWorld({ env });
  await world.open('A');
  await world.cs('t', 'w', '-t', 'A', '--submit', 'shell', line(world.standinCommand('A'), world));
  await world.cs('ask', 'A', 'hello');
  expect((await world.tab('A')).agent).toBe('standin');
  expectRefusal(await world.run(['t', 'w', '-t', 'A', '--submit', 'shell', 'ls']), 1, /runs an agent/);

  const { signals } = await world.json('explain', 'A');
  process.kill(Number(signals.program.match(/node \(pid (\d+)/)[1]), 'SIGKILL');
  await world.untilTab('A', { agent: null });
  await world.cs('t', 'w', '-t', 'A', '--submit', 'standin', '--now', 'touch leaked\n');
  await expectStillHeld(world, 'no-agent');
  expect(world.prompts('A')).toEqual([from('hello')]);
  expect(await world.cs('t', 'scrollback', '-t', 'A')).not.toContain('leaked');
  expect(existsSync(join(world.work, 'leaked'))).toBe(false);
});

test("where the program cannot be told, the profile's screen rules are used", async () => {
  const world = newWorld();
  const disguise = world.file('far-away.mjs', 'await import(process.env.AGENT);');
  const [node, agent, ...flags] = world.standinCommand('A').split(' ');
  await world.open('A', '--env', `AGENT=${agent}`, '--command', [node, disguise, ...flags].join(' '));
  await world.cs('t', 'w', '-t', 'A', '--submit', 'standin', '[[run true]]');
  await world.cs('poke', 'A', 'next');
  await world.untilTab('A', { agent: null, hold: 'dialog' });
  await world.cs('t', 'keys', '-t', 'A', 'y');
  await until(() => world.prompts('A').length === 2);
  expect(world.prompts('A')).toEqual(['[[run true]]', from('next')]);
});

test('an Enter that became a newline is sent again, and the text is not', async () => {
  const { world, settled } = await withAgent('--paste-guard', '600');
  await world.cs('poke', 'A', '--wait', 'once');
  await settled();
  expect(world.prompts('A').map((text) => text.trimEnd())).toEqual(['[from tester] once']);
});

test.each(['retry', 'cancel'])(
  'a message that the agent never takes is unconfirmed and stuck, until %s',
  async (remedy) => {
    const { world, settled } = await withAgent('--deaf', '3');
    const { exitCode, stdout: id, stderr } = await world.run(['poke', 'A', '--wait', 'two\nlines']);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining('unconfirmed')]);
    await world.cs('poke', 'A', 'next');
    await expectStillHeld(world, 'stuck');
    expect((await world.json('explain', 'A')).release).toContain(`cs queue retry ${id}`);
    await world.cs('queue', remedy, id);
    await settled();
    expect(world.prompts('A')).toEqual([...(remedy === 'retry' ? [from('two\nlines')] : []), from('next')]);
  },
);

test('a prompt that a stalled agent takes late is answered, not unconfirmed', async () => {
  const { world } = await withAgent('--stall', '9000');
  expect(await world.cs('ask', 'A', '[[say Late.]]')).toBe('Late.');
  expect(world.prompts('A')).toEqual([from('[[say Late.]]')]);
});

test('a command that a stalled agent takes late is not called rejected, and its picker gets no key', async () => {
  const { world } = await withAgent('--stall', '5000');
  const id = await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', '/pick');
  await world.cs('poke', 'A', 'next');
  await expectStillHeld(world, 'dialog');
  expect(await world.json('queue', 'show', id)).toMatchObject({ state: 'delivered' });
});

test('a restored prompt and a rejected command are cleared, and hold nothing up', async () => {
  const { world, settled } = await withAgent();
  const slow = await world.cs('poke', 'A', '--wait', 'slow\nwork [[sleep 600000]]');
  await world.cs('t', 'keys', '-t', 'A', 'Escape');
  const rejected = await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', '/nosuch');
  await world.cs('t', 'w', '-t', 'A', '--submit', 'auto', '/clear');
  await world.cs('poke', 'A', 'next');
  await settled();
  expect(world.prompts('A').slice(1)).toEqual([from('next')]);
  expect(await world.json('queue', 'show', slow)).toMatchObject({ state: 'failed', reason: 'interrupted' });
  expect(await world.json('queue', 'show', rejected)).toMatchObject({ state: 'failed', reason: 'rejected' });
});

test('a mixed group: auto and poke skip the shell and name it; a raw write reaches all', async () => {
  const world = newWorld();
  for (const name of ['A', 'B']) await world.open(name, '-g', 'mixed', '--command', world.standinCommand(name));
  const shell = await world.open('sh', '-g', 'mixed');
  const { stdout, stderr } = await world.run(['t', 'w', '-g', 'mixed', '--submit', 'auto', 'all']);
  expect(stdout.split('\n')).toHaveLength(2);
  expect(stderr).toMatch(/skipped.*: sh$/m);
  await world.cs('poke', '-g', 'mixed', 'both');
  await world.cs('t', 'w', '-g', 'mixed', 'echo raw$((6*7))\r');
  await world.cs('t', 'wait', '-g', 'mixed');
  for (const name of ['A', 'B']) expect(world.prompts(name)).toEqual(['all', from('both'), 'echo raw$((6*7))']);
  expect(await world.screen(shell.pane)).toMatch(/^raw42/m);
});

test('a profile from the config is gated on quiet alone, and can mend a built-in one without a restart', async () => {
  const world = newWorld();
  const bot = world.file('mybot', '#!/bin/sh\necho ready; while read -r line; do echo "heard $line"; done\n', 0o755);
  world.config('[agents.mybot]\nmatch = "mybot"\nsubmit = "\\r"\nquiet = "300ms"\n');
  await world.open('bot', '--command', bot);
  expect(await world.cs('ask', 'bot', 'hello')).toContain('heard [from tester] hello');

  await world.standin('A');
  world.config('[agents.standin]\nreplace = "screen.prompt"\nscreen.prompt = "^never "\n');
  await world.cs('poke', 'A', 'waited');
  await expectStillHeld(world, 'unrecognized');
  world.config('[agents.standin]\nscreen.prompt = "^never "\n');
  await world.cs('t', 'wait', '-t', 'A');
  expect(world.prompts('A')).toEqual([from('waited')]);
});
