import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../support/index.js';
import { AGENTS, interrupt, labWorld, modelEvents, newMark, release, turnsWith, untilTurns } from '../support/lab.mjs';

/** Gemini takes a reply that repeats itself for a loop. */
const prose = (words) => Array.from({ length: words }, (_, index) => `word${index}`).join(' ');

/** An agent may put two prompts into one request, or repeat the first with the second. */
const heardWith = (mark) => turnsWith(mark).flatMap(({ earlier = [], text }) => [...earlier, text]);
const promptsWith = (mark) => [...new Set(heardWith(mark).map((text) => text.trim()))];

/** The checks that every test here makes of one tab. */
function driver(world, name = 'A') {
  const cs = (...args) => world.cs(...args);
  const idle = () => cs('t', 'wait', '-t', name, '--timeout', '3m', '--max-hold', '60s');
  return {
    idle,
    poke: (text, ...flags) => cs('poke', name, ...flags, text),
    receipt: (id) => world.json('queue', 'show', id),
    keys: (...keys) => cs('t', 'keys', '-t', name, ...keys),
    async expectStillHeld(hold) {
      await world.untilTab(name, { hold });
      const { exitCode, stderr } = await world.run(['t', 'wait', '-t', name, '--max-hold', '3s']);
      expect([exitCode, stderr]).toEqual([4, expect.stringContaining(`held (${hold})`)]);
    },
    /** No false hold: the next ask goes through by itself, with nothing fused to it. */
    async expectFree() {
      const mark = newMark();
      const { stdout, stderr } = await world.run([
        'ask',
        name,
        '--timeout',
        '2m',
        '--max-hold',
        '30s',
        `[[say ${mark}]]`,
      ]);
      expect(stdout, `${stderr}\n${await cs('explain', name)}\n${await cs('t', 'scrollback', '-t', name)}`).toBe(mark);
      expect(turnsWith(mark).map(({ text }) => text.trim())).toEqual([`[from tester] [[say ${mark}]]`]);
    },
  };
}

describe.each([...AGENTS, 'opencode'])('%s', (agent) => {
  let world;
  let pane;
  let tab;
  const person = (...keys) => world.tmux('send-keys', '-t', pane, ...keys);

  async function personPastes(line) {
    await world.tmux('set-buffer', '--', line, ';', 'paste-buffer', '-d', '-p', '-r', '-t', pane);
    await world.untilScreen(pane, line.trim());
  }

  /** Lets the turn that awaits `mark` end, once the agent shows the prompt that was sent into it. */
  async function finishOnceShown(mark, prompt) {
    await world.untilScreen(pane, prompt);
    release(mark);
    await tab.idle();
  }

  beforeAll(async () => {
    world = labWorld();
    ({ pane } = await world.open('A', '--command', agent));
    tab = driver(world);
    await tab.idle();
  });
  afterAll(() => world.destroy());
  // So that one failure does not hold up every later test.
  afterEach(({ task }) => task.result?.state === 'fail' && world.cs('t', 'restart', '-t', 'A').then(tab.idle));

  test('a permission dialog gets no byte, from --now, a stream or a synchronized sibling', async () => {
    const mark = newMark();
    const sibling = await world.tmux(
      'split-window',
      '-d',
      '-l',
      '2',
      '-P',
      '-F',
      '#{pane_id}',
      '-t',
      pane,
      '-c',
      world.work,
      'cat',
    );
    await world.cs('t', 'adopt', sibling, '-t', 'sibling');
    await world.tmux('set-option', '-w', '-t', pane, 'synchronize-panes', 'on');
    const running = await tab.poke(`[[run touch ${mark}]]`);
    await world.untilTab('A', { state: 'blocked' });
    await tab.poke(`y ${mark} ordinary`);
    await tab.poke(`1 ${mark} urgent`, '--now');
    const stream = world.run(['t', 'w', '-t', 'A', '--stdin', '--max-hold', '3s'], { input: 'y1\r' });
    await world.cs('t', 'w', '-t', 'sibling', '--submit', 'shell', '--wait', 'y1');
    await world.cs('t', 'keys', '-t', 'sibling', 'y', '1', 'Enter');
    await tab.expectStillHeld('dialog');
    expect((await stream).exitCode).toBe(4);
    expect(existsSync(join(world.work, mark))).toBe(false);
    // As a word, since the mark and the directory are random and may hold the same two characters.
    expect(await world.screen(pane)).not.toMatch(/urgent|ordinary|\b(y1)+\b/);

    await world.cs('t', 'close', '-t', 'sibling', '--kill');
    await person('Enter');
    await tab.idle();
    expect(existsSync(join(world.work, mark))).toBe(true);
    const heard = heardWith(mark).join();
    const requests = readFileSync(join(process.env.LAB_ROOT, 'requests.jsonl'), 'utf8');
    // What --now sends into a running turn may reach the model inside a tool result.
    expect(requests).toContain(`1 ${mark} urgent`);
    expect(heard.match(/ordinary/g)).toHaveLength(1);
    expect(await tab.receipt(running)).toMatchObject({ state: 'answered', reply_source: 'transcript' });
  });

  test.for([
    ['one line', 'my own words', []],
    ['the caret at its start', 'my own words', ['Home']],
    ['eight lines', Array.from({ length: 8 }, (_, line) => `my line ${line}`).join('\n'), []],
  ])('a draft stays as it is: %s', async ([, words, keys]) => {
    const mark = newMark();
    const draft = `[[await ${mark}]] ${words}`;
    // A line at a time, so that no agent folds it into a label.
    for (const line of draft.split(/(?=\n)/)) await personPastes(line);
    if (keys.length > 0) await person(...keys);
    const id = await tab.poke(`${mark} queued`, '--now');
    await tab.expectStillHeld('draft');
    await person('Enter');
    // The draft's turn is kept open, as opencode can leave unanswered a prompt that it gets just as a turn ends.
    await world.cs('queue', 'wait', id);
    await finishOnceShown(mark, `${mark} queued`);
    expect(promptsWith(mark)).toEqual([draft, `[from tester] ${mark} queued`]);
  });

  test('a poke and one sent into its turn are both answered by the time the tab is idle', async () => {
    const mark = newMark();
    const first = await tab.poke(`[[await ${mark}]] [[say First.]]`);
    await untilTurns(mark, 1);
    const second = await tab.poke(`${mark} more [[say Second.]]`, '--now', '--wait');
    await finishOnceShown(mark, `${mark} more`);
    expect(await tab.receipt(first)).toMatchObject({ state: 'answered' });
    expect(await tab.receipt(second)).toMatchObject({ state: 'answered', reply: 'Second.' });
  });

  test.for(['a person', 'cs'])("--now arrives straight after a conversation's first prompt, from %s", async (who) => {
    await world.cs('t', 'restart', '-t', 'A');
    await tab.idle();
    const mark = newMark();
    const first = `[[await ${mark}]] first`;
    if (who === 'cs') await tab.poke(first, '--wait');
    else await personPastes(first);
    const id = await tab.poke(`${mark} more [[say Second.]]`, '--now');
    if (who !== 'cs') {
      await tab.expectStillHeld('draft');
      await person('Enter');
    }
    await world.cs('queue', 'wait', id);
    await finishOnceShown(mark, `${mark} more`);
    expect(await tab.receipt(id)).toMatchObject({ state: 'answered', reply: 'Second.' });
    expect(promptsWith(mark)).toEqual([
      who === 'cs' ? `[from tester] ${first}` : first,
      `[from tester] ${mark} more [[say Second.]]`,
    ]);
  });

  test('a reader in copy mode stays where they are', async () => {
    const mark = newMark();
    const place = () => world.tmux('display', '-p', '-t', pane, '#{pane_in_mode} #{copy_cursor_y} #{scroll_position}');
    await world.tmux('copy-mode', '-t', pane, ';', 'send-keys', '-t', pane, '-X', '-N', '5', 'cursor-up');
    const before = await place();
    await tab.poke(mark, '--now');
    await tab.expectStillHeld('copy-mode');
    expect(await place()).toBe(before);
    await person('-X', 'cancel');
    await tab.idle();
    expect(turnsWith(mark)).toHaveLength(1);
  });

  test.for([
    ['a line', ''],
    ['forty lines', '\nmore'.repeat(40)],
  ])('no false hold after an interrupt of %s', async ([, more]) => {
    const mark = newMark();
    const asked = world.run(['ask', 'A', `${mark} [[sleep 600000]]${more}`]);
    await untilTurns(mark, 1);
    await interrupt(world, agent, mark);
    expect(await asked).toMatchObject({ exitCode: 1, stdout: '', stderr: expect.stringContaining('interrupted') });
    await tab.expectFree();
  });

  test('no false hold after a denial', async () => {
    const asked = world.run(['ask', 'A', `[[run touch ${newMark()}]]`]);
    await world.untilTab('A', { state: 'blocked' });
    await tab.keys('Escape');
    expect(await asked).toMatchObject({ exitCode: 1, stdout: '' });
    await tab.expectFree();
  });

  test("a denied poke's receipt says so, also when the next one is waiting", async () => {
    const denied = await tab.poke(`[[run touch ${newMark()}]]`);
    await world.untilTab('A', { state: 'blocked' });
    const next = await tab.poke('[[say Next.]]');
    await tab.keys('Escape');
    await tab.idle();
    expect(await tab.receipt(denied)).toMatchObject({ state: 'failed', reason: 'interrupted' });
    expect(await tab.receipt(next)).toMatchObject({ state: 'answered', reply: 'Next.' });
  });

  test('an API error never exits 0, and holds nothing up', async () => {
    expect(await world.run(['ask', 'A', '[[fail 400]]'])).toMatchObject({
      exitCode: 1,
      stdout: '',
      stderr: expect.stringContaining('api-error'),
    });
    await tab.expectFree();
  });

  test.for(['/clear', '/nosuchcmd x'])('no false hold after %s', async (command) => {
    await world.cs('t', 'w', '-t', 'A', '--submit', agent, command);
    await tab.expectFree();
  });

  test.runIf(agent === 'gemini')('a slash command is itself, not the first entry of a menu', async () => {
    for (const _ of [1, 2, 3, 4]) {
      await tab.expectFree();
      await world.cs('t', 'w', '-t', 'A', '--submit', agent, '/about');
      await tab.idle();
      expect(await world.screen(pane)).toMatch(/> \/about\s[^>]*About Gemini CLI[^>]*> +Type your/);
    }
  });

  test('no false hold when the reply quotes a dialog or the busy line', async () => {
    const quotes = [
      'Do you want to proceed? Would you like to run the following command? Allow execution of Permission required',
      'Working (2s • esc to interrupt)',
      '⠸ Thinking... (esc to cancel, 2s)',
      '❯ 1. Yes Send or clear your message to answer',
    ];
    for (const quote of quotes) expect(await world.cs('ask', 'A', '--timeout', '1m', `[[say ${quote}]]`)).toBe(quote);
  });

  test('three asks at once each get their own reply, one longer than the screen', async () => {
    const asks = ['[[say quick]]', '[[sleep 700]] [[say slow]]', `[[say **long** \`reply\` ${prose(1500)}]]`];
    const answers = await Promise.all(asks.map((text) => world.run(['ask', 'A', text])));
    expect(answers.map(({ stdout }) => stdout)).toEqual(asks.map((text) => text.match(/say (.*)\]\]/)[1]));
    expect(answers.map(({ stderr }) => stderr).join()).not.toContain('from its screen');
  });
});

describe.each(AGENTS)('%s', (agent) => {
  function ownWorld(env) {
    const world = labWorld(env);
    onTestFinished(() => world.destroy());
    return world;
  }

  test('the trust dialog gets no byte, and the messages follow its answer', async () => {
    const world = ownWorld();
    const [mark, untrusted] = [newMark(), join(world.root, 'untrusted')];
    mkdirSync(untrusted);
    await execa('git', ['init', untrusted]);
    const { pane } = await world.open('A', untrusted, '--command', agent, '--prompt', `${mark} first`);
    const tab = driver(world);
    await tab.poke(`${mark} second`);
    await tab.expectStillHeld('dialog');
    await tab.poke(`${mark} urgent`, '--now', '--ttl', '2s');
    await tab.expectStillHeld('dialog');
    if (agent === 'claude') {
      await tab.keys('Down');
      await world.untilScreen(pane, '❯ Yes');
    }
    await tab.keys('Enter');
    await tab.idle();
    expect(turnsWith(mark).map(({ text }) => text.trim())).toEqual([`${mark} first`, `[from tester] ${mark} second`]);
  });

  test('a dialog whose wording no profile knows gets no byte either', async () => {
    const world = ownWorld();
    const [tab, mark] = [driver(world), newMark()];
    const { pane } = await world.open('A', '--command', agent);
    await world.cs('t', 'w', '-t', 'A', '--submit', agent, '--wait', '/model');
    await world.untilTab('A', { state: 'blocked' });
    await tab.poke(`1 ${mark}`, '--now');
    await tab.expectStillHeld('dialog');
    expect(await world.screen(pane)).not.toContain(mark);
    await tab.keys('Escape');
    await tab.idle();
    expect(turnsWith(mark).map(({ text }) => text.trim())).toEqual([`[from tester] 1 ${mark}`]);
  });

  test.runIf(agent === 'claude').for([{}, { NO_COLOR: '1' }])('a suggestion is no draft, with %j', async (env) => {
    const world = ownWorld({ CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION: '1', ...env });
    const { pane } = await world.open('A', '--command', agent);
    for (const _ of [1, 2]) await driver(world).expectFree();
    await world.untilScreen(pane, /^❯\srun the tests/m);
    await driver(world).expectFree();
  });

  test('adopted, in 40 columns with NO_COLOR; after it is killed, nothing reaches the shell', async () => {
    const world = ownWorld({ NO_COLOR: '1' });
    const tab = driver(world);
    const pane = await world.tmux(
      'new-session',
      '-d',
      '-x',
      '40',
      '-y',
      '24',
      '-c',
      world.work,
      '-P',
      '-F',
      '#{pane_id}',
      `${agent}; exec bash --norc`,
    );
    await until(async () => (await world.cs('t', 'adopt', '--all')) === agent);
    await world.cs('t', 'adopt', pane, '-t', 'A');
    await tab.expectFree();
    const long = `${'a long line that wraps '.repeat(20)}[[sleep 1500]] [[say ${prose(200)}]]`;
    const [asked] = await Promise.all([world.run(['ask', 'A', long]), tab.expectFree()]);
    expect(asked.stdout, asked.stderr).toBe(prose(200));
    await tab.expectFree();

    const mark = newMark();
    await tab.poke(`${mark} [[sleep 600000]]`, '--wait');
    await tab.poke(`\ntouch ${mark}\n`);
    const { signals } = await world.json('explain', 'A');
    const [, ...agentPids] = signals.program.match(/(?<=pid )\d+/g);
    for (const pid of agentPids) await execa('kill', ['-KILL', pid], { reject: false });
    await tab.expectStillHeld('no-agent');
    expect(await world.screen(pane)).not.toContain('touch');
    expect(existsSync(join(world.work, mark))).toBe(false);
  });

  test('a message that is taller than the composer of a small pane arrives', async () => {
    const world = ownWorld();
    const { pane } = await world.open('A', '--command', agent);
    await world.cs('t', 'wait', '-t', 'A');
    await world.tmux('resize-window', '-t', pane, '-x', '59', '-y', '19');
    const mark = newMark();
    expect(await world.cs('ask', 'A', '--timeout', '2m', `${prose(100)} [[say ${mark}]]`)).toBe(mark);
  });

  test('after it exits, nothing reaches the shell that started it', async () => {
    const world = ownWorld();
    const [tab, mark] = [driver(world), newMark()];
    const { pane } = await world.open('A');
    await world.cs('t', 'w', '-t', 'A', '--submit', 'shell', agent);
    await tab.expectFree();
    await world.cs('t', 'w', '-t', 'A', '--submit', agent, agent === 'claude' ? '/exit' : '/quit');
    await tab.poke(`\ntouch ${mark}\n`);
    await tab.expectStillHeld('no-agent');
    expect(await world.screen(pane)).not.toContain('touch');
    expect((await world.json('queue', 'list')).messages).toHaveLength(1);
  });

  test('two in one directory, asked the same at once, each give their own reply', async () => {
    const world = ownWorld();
    for (const name of ['A', 'B']) await world.open(name, '-g', 'pair', '--command', agent);
    await world.cs('t', 'wait', '-g', 'pair');
    const { messages } = await world.json('ask', '-g', 'pair', newMark());
    expect(new Set(messages.map(({ reply }) => reply)).size).toBe(2);
    for (const { tab, reply } of messages) expect(await world.cs('t', 'scrollback', '-t', tab)).toContain(reply);
  });

  test('a rate limit never exits 0', async () => {
    const world = ownWorld({ CLAUDE_CODE_MAX_RETRIES: '0' });
    await world.open('A', '--command', agent);
    await driver(world).idle();
    const asked = world.run(['ask', 'A', '--timeout', '100s', '[[fail 429]]']);
    if (agent === 'gemini') {
      // It asks whether to keep trying.
      await world.untilTab('A', { state: 'blocked' });
      await driver(world).keys('2');
    }
    const { exitCode, stderr } = await asked;
    expect(exitCode, stderr + (await world.cs('t', 'scrollback', '-t', 'A'))).toBe(69);
    expect(modelEvents().some(({ outcome }) => outcome === 'failed')).toBe(true);
  });
});
