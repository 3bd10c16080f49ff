// Records each agent under its settings at several widths, and in its other views, into test/lab/variants/.
// usage: scripts/in-lab.sh node test/lab/record-variants.mjs [NAME...]
import { mkdirSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { geminiWith } from '../support/agent-settings.mjs';
import { labWorld, newMark, release, untilTurns } from '../support/lab.mjs';
import { ROOT } from '../support/world.mjs';

const WIDTHS = [200, 80, 44, 30, 20];
const REDRAW_MS = 2000;

const SETTINGS = {
  claude: 'claude',
  'claude-named': 'claude --name a-session-with-a-name-of-36-letters0',
  'claude-screen-reader': 'claude --ax-screen-reader',
  'claude-vim-status-line': `claude --settings '{"editorMode":"vim","statusLine":{"type":"command","command":"echo my status"}}'`,
  codex: 'codex',
  'codex-ultra': 'codex -c model_reasoning_effort=ultra',
  'codex-plain': `NO_COLOR=1 codex --no-alt-screen -c tui.animations=false -c 'tui.status_line=[]'`,
  gemini: 'gemini',
  'gemini-screen-reader': 'gemini --screen-reader',
  'gemini-vim-no-footer': (world) =>
    geminiWith(world, {
      settings: { general: { vimMode: true }, ui: { hideFooter: true, useBackgroundColor: false } },
    }),
  opencode: 'opencode',
};

/** Each step has the keys that lead on from the one before. Those named `main` are back in the composer. */
const VIEWS = {
  claude: [
    ['search', 'C-r'],
    ['transcript', 'Escape', 'C-o'],
    ['list of subagents', 'C-o', '[[subagent 90000]]', 'Enter', '', '', 'Down'],
    ['subagent', 'Down', 'Enter', 'Escape'],
    ['draft for a subagent', 'words'],
    ['main', 'C-u', 'Down', 'Enter', 'Escape'],
    ['list of sessions', 'Left', '', ''],
  ],
  codex: [
    ['search', 'C-r'],
    ['warnings', 'Escape', 'F2'],
    ['list of sessions', 'Escape', 'Left'],
    ['main', 'Escape'],
    ['side chat', '/side', 'Enter'],
    ['draft in a side chat', 'words'],
  ],
  gemini: [
    ['search', 'C-r'],
    ['main', 'Escape'],
  ],
  opencode: [
    ['commands', 'C-p'],
    ['list of sessions', 'Escape', 'C-x', 'l'],
    ['subagent', 'Escape', '[[subagent 100]]', 'Enter', '', '', 'C-x', 'Down'],
    ['main', 'Up'],
  ],
};

/** A loaded machine shows frames half drawn. A spinner never stops, so there is a limit. */
async function onceStill(capture, tries = 3) {
  const before = await capture();
  await delay(REDRAW_MS / 2);
  return tries === 0 || (await capture()) === before ? before : onceStill(capture, tries - 1);
}

async function record(name, command, play) {
  const world = labWorld();
  try {
    const { pane } = await world.open('A', '--command', typeof command === 'string' ? command : command(world));
    const screens = {};
    async function atWidths(state, widths) {
      for (const width of widths) {
        await world.tmux('resize-window', '-t', pane, '-x', String(width), '-y', '30');
        await delay(REDRAW_MS);
        const facts = ['display', '-p', '-t', pane, '#{cursor_x} #{cursor_y} #{cursor_flag} #{pane_title}'];
        const capture = () => world.tmux(...facts, ';', 'capture-pane', '-e', '-p', '-t', pane);
        const [first, ...rows] = (await onceStill(capture)).split('\n');
        const [x, y, visible, ...title] = first.replaceAll(hostname(), 'host').split(' ');
        const cursor = { x: Number(x), y: Number(y), visible: visible === '1' };
        screens[`${state}, ${width} columns`] = { cursor, title: title.join(' '), text: rows.join('\n') };
      }
    }
    async function press(...keys) {
      for (const key of keys) await world.tmux('send-keys', '-t', pane, key).then(() => delay(REDRAW_MS / 2));
    }
    await play({ world, atWidths, press });
    const lines = Object.entries(screens).map(([state, screen]) => `${JSON.stringify({ state, ...screen })}\n`);
    mkdirSync(join(ROOT, 'test/lab/variants'), { recursive: true });
    writeFileSync(join(ROOT, `test/lab/variants/${name}.jsonl`), lines.join(''));
  } catch (error) {
    console.error(name, error.message, await world.cs('t', 'scrollback', '-t', 'A'));
    process.exitCode = 1;
  } finally {
    await world.destroy();
  }
}

async function underSettings({ world, atWidths, press }) {
  const mark = newMark();
  await world.cs('poke', 'A', `[[await ${mark}]]`);
  await untilTurns(mark, 1);
  await atWidths('busy', WIDTHS);
  release(mark);
  await world.cs('t', 'wait', '-t', 'A', '--timeout', '1m');
  await atWidths('idle', WIDTHS);
  await press('some words that are only half typed');
  await atWidths('draft', WIDTHS);
}

async function throughViews(steps, { world, atWidths, press }) {
  await world.cs('ask', 'A', '--timeout', '2m', 'hello');
  for (const [view, ...keys] of steps) {
    await press(...keys);
    // Opencode leaves its screen blank when the pane shrinks under that menu.
    await atWidths(view, view === 'commands' ? [120] : [44, 120]);
  }
}

const jobs = [
  ...Object.entries(SETTINGS).map(([name, command]) => [name, command, underSettings]),
  ...Object.entries(VIEWS).map(([agent, steps]) => [`${agent}-views`, agent, (tab) => throughViews(steps, tab)]),
].filter(([name]) => process.argv.length === 2 || process.argv.includes(name));
await Promise.all(
  [1, 2, 3, 4].map(async () => {
    while (jobs.length > 0) await record(...jobs.shift());
  }),
);
