import { test } from 'vitest';
import { until } from '../support/index.js';
import { ALL_AGENTS, labWorld, newMark, requestsWith, turnsWith, untilTurns } from '../support/lab.mjs';

/** It stays until a line is typed, and the terminal echoes whatever it is sent. */
const EDITOR = '#!/bin/sh\necho editing; read -r line\n';

/** The keys that open each view, what it shows, and the keys that leave it. */
const VIEWS = {
  claude: [
    [['C-g'], 'editing', ['C-j']],
    [['C-r'], 'Filter history', ['Escape']],
    [['C-o'], 'Showing detailed', ['C-o']],
    [['Left'], 'describe a task', ['Escape']],
  ],
  codex: [
    [['C-g'], 'editing', ['C-j']],
    [['C-r'], 'reverse-i-search', ['Escape']],
    [['Left'], 'esc back', ['Escape']],
  ],
  gemini: [
    [['C-g'], 'editing', ['C-j']],
    [['C-r'], '(r:)', ['Escape']],
  ],
  opencode: [
    [['C-x', 'e'], 'editing', ['C-j']],
    [['C-p'], 'Commands', ['Escape']],
  ],
};

async function talkedTo(agent, onTestFinished, inShell = false) {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  world.env.EDITOR = world.file('editor', EDITOR, 0o755);
  const { pane } = await world.open('A', ...(inShell ? [] : ['--command', agent]));
  if (inShell) await world.cs('t', 'write', '-t', 'A', '--submit', 'shell', agent);
  await world.untilTab('A', { agent, state: 'idle' });
  await world.cs('ask', 'A', 'hello');
  return { world, pane, press: (...keys) => world.tmux('send-keys', '-t', pane, ...keys) };
}

const heard = (mark) => turnsWith(mark).map(({ text, history }) => [text.trim(), history > 0]);

test.concurrent.for(ALL_AGENTS)(
  '%s: --now waits for the composer in each other view, and Ctrl-Z wedges nothing',
  async (agent, { expect, onTestFinished }) => {
    const { world, pane, press } = await talkedTo(agent, onTestFinished);
    // To gemini that key is an undo.
    if (agent !== 'gemini') await press('C-z');
    if (agent === 'claude') await until(async () => /suspended/.test(await world.cs('t', 'log', '-t', 'A')));
    expect(await world.cs('ask', 'A', '--timeout', '1m', '[[say Resumed.]]')).toBe('Resumed.');

    for (const [opening, shown, leaving] of VIEWS[agent]) {
      const mark = newMark();
      await press(...opening);
      await world.untilScreen(pane, shown);
      const { exitCode, stderr } = await world.run(['poke', 'A', '--now', '--wait', '--max-hold', '1s', mark]);
      expect([exitCode, stderr], shown).toEqual([4, expect.stringContaining('held (elsewhere)')]);
      expect(await world.screen(pane)).not.toContain(mark);
      expect(requestsWith(mark)).toEqual([]);
      await press(...leaving);
      await world.untilTab('A', { state: 'idle', queue_depth: 0 });
      await untilTurns(mark, 1);
      await world.cs('t', 'wait', '-t', 'A', '--timeout', '1m');
      expect(heard(mark), shown).toEqual([[`[from tester] ${mark}`, true]]);
    }
  },
);

test.concurrent.for([
  ['claude', 'Ctrl-Z in a shell'],
  ['codex', 'SIGSTOP'],
])('%s: after %s, two pokes wait, and then arrive apart', async ([agent, how], { expect, onTestFinished }) => {
  const inShell = how !== 'SIGSTOP';
  const { world, pane, press } = await talkedTo(agent, onTestFinished, inShell);
  // tmux resumes a pane's first process by itself, so it is that one's child that is stopped.
  const pid = Number((await world.json('explain', 'A')).signals.program.match(/pid \d+.*?pid (\d+)/)?.[1]);
  if (inShell) await press('C-z').then(() => world.untilScreen(pane, 'Stopped'));
  else process.kill(pid, 'SIGSTOP');
  const mark = newMark();
  for (const text of ['first', 'second']) await world.cs('poke', 'A', `${text} ${mark}`);
  await world.untilTab('A', { hold: 'elsewhere' });
  expect(await world.screen(pane)).not.toContain(mark);
  if (inShell) await press('fg', 'Enter');
  else process.kill(pid, 'SIGCONT');
  await untilTurns(mark, 2);
  expect(heard(mark)).toEqual(['first', 'second'].map((text) => [`[from tester] ${text} ${mark}`, true]));
});

test.concurrent("codex: a subagent's composer is not the tab's", async ({ expect, onTestFinished }) => {
  const { world, pane, press } = await talkedTo('codex', onTestFinished);
  await world.cs('ask', 'A', '[[subagent 100]]');
  await press('M-Right');
  await world.untilScreen(pane, 'look [[sleep 100]]');
  const mark = newMark();
  await world.cs('poke', 'A', '--now', mark);
  await world.untilTab('A', { hold: 'elsewhere' });
  expect(requestsWith(mark)).toEqual([]);
  await press('M-Left');
  await untilTurns(mark, 1);
  await world.untilScreen(pane, new RegExp(`\\[\\[subagent 100.*${mark}`, 's'));
});
