import { test } from 'vitest';
import { until } from '../support/index.js';
import { ALL_AGENTS, newMark, requestsWith, untilTurns } from '../support/lab.mjs';
import { heard, talkedTo, waitsForSilentEditor, waitsInEach } from './views.js';

/** The editor comes first. */
const VIEWS = {
  claude: [
    [['C-g'], 'editing', ['C-j']],
    // claude can fall back to its classic renderer unasked, whose search has other words.
    [['C-r'], /Filter history|search prompts:/, ['Escape']],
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

test.concurrent.for(ALL_AGENTS)(
  '%s: --now waits for the composer in each other view, and Ctrl-Z wedges nothing',
  async (agent, { expect, onTestFinished }) => {
    const { world, pane, press } = await talkedTo(agent, onTestFinished);
    // To gemini that key is an undo.
    if (agent !== 'gemini') await press('C-z');
    if (agent === 'claude') await until(async () => /suspended/.test(await world.cs('t', 'log', '-t', 'A')));
    expect(await world.cs('ask', 'A', '--timeout', '1m', '[[say Resumed.]]')).toBe('Resumed.');

    await waitsForSilentEditor(VIEWS[agent][0][0], { world, press }, expect);
    await waitsInEach(VIEWS[agent], { world, pane, press }, expect);
  },
);

test.concurrent("claude's classic renderer: --now waits in each other view", async ({ expect, onTestFinished }) => {
  const tab = await talkedTo('claude', onTestFinished, { command: 'CLAUDE_CODE_DISABLE_ALTERNATE_SCREEN=1 claude' });
  expect(await tab.world.tmux('display', '-p', '-t', tab.pane, '#{alternate_on}')).toBe('0');
  await waitsInEach(VIEWS.claude, tab, expect);
});

test.concurrent.for([
  ['claude', 'Ctrl-Z in a shell'],
  ['codex', 'SIGSTOP'],
])('%s: after %s, two pokes wait, and then arrive apart', async ([agent, how], { expect, onTestFinished }) => {
  const inShell = how !== 'SIGSTOP';
  const { world, pane, press } = await talkedTo(agent, onTestFinished, { inShell });
  // tmux resumes a pane's first process by itself, so it is that one's child that is stopped.
  const [, pid] = await world.pidsOf('A');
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
