import { expect, test } from 'vitest';
import { readDialog } from '../../src/agents/dialog.js';
import { parseRows } from '../../src/agents/screen.js';
import { profileOf, recordedScreen } from '../support/snapshots.mjs';

const read = (name, edit) => {
  const [agent, state] = name.split('/');
  return readDialog(recordedScreen(agent, state, edit).screen, profileOf(agent));
};
const drawn = (agent, ...lines) =>
  readDialog({ rows: parseRows(lines.join('\n')), cursor: { x: 0, y: 0, visible: false } }, profileOf(agent));
const unwrapped = (text) => text.replace(/\s+/g, ' ');

const COLOURS = ['Red', 'Green', 'Blue'];
const AUTO_MODE = 'Yes, and switch to auto mode · auto mode handles these prompts for you';
const CLAUDE_ASKS = /^Bash command Run shell command touch x Do you want to proceed\?$/;
const ALWAYS = expect.stringMatching(/^Yes, and always allow access to \S+ from this project$/);

const AT_ANY_WIDTH = {
  'claude/permission': [CLAUDE_ASKS, 'Yes', ALWAYS, AUTO_MODE, 'No'],
  'claude/question': [/^Ask · Colour Which colour do you like\?$/, ...COLOURS, 'Type something else'],
  'codex/permission': [
    /^Would you like to run the following command\? .* \$ touch x$/,
    'Yes, proceed (y)',
    "Yes, and don't ask again for commands that start with `touch x` (p)",
    'No, and tell Codex what to do differently (esc)',
  ],
  'codex/question': [/^Question 1\/1 .* Which colour do you like\?$/, ...COLOURS, 'None of the above'],
  'gemini/permission': [
    /^\? Shell touch x touch x Allow execution of \[Shell\]\?$/,
    ...['Allow once', 'Allow for this session', 'No, suggest changes (esc)'],
  ],
  'gemini/question': [/^Answer Questions Which colour do you like\?$/, ...COLOURS],
  'opencode/permission': [/^△ Permission required # Shell command \$ touch x$/, 'Allow once', 'Allow always', 'Reject'],
  'opencode/question': [/^Which colour do you like\?$/, ...COLOURS, 'Type your own answer'],
};

const RECORDED = {
  ...AT_ANY_WIDTH,
  ...Object.fromEntries(Object.entries(AT_ANY_WIDTH).map(([name, expected]) => [`${name}-narrow`, expected])),
  'claude/trust': [/^Trust this folder\? .*permissions$/, 'No, exit', 'Yes, I trust this folder'],
  'claude/startup-dialog': [
    /^Make auto mode/,
    'Yes, set auto mode as my default permission mode',
    'No, keep manual mode',
  ],
  'claude/limit': [
    /^What do you want to do\?$/,
    'Stop and wait for limit to reset',
    'Wait here, then continue automatically at Dec 31, 10:39am',
    ...['Switch to usage credits', 'Upgrade your plan'],
  ],
  'codex/trust': [/^Folder access .* saved\.$/, 'Trust and continue', 'Back to Agent Command Center'],
  'gemini/trust': [/^Do you trust .* CLI\.$/, 'Trust folder (other)', 'Trust parent folder (demo-proj)', "Don't trust"],
  'gemini/limit': [/^Usage limit reached .* switch models\.$/, 'Keep trying', 'Stop'],
};

test.each(Object.entries(RECORDED))('%s', (name, [text, ...options]) => {
  const dialog = read(name);
  expect(unwrapped(dialog.text)).toMatch(text);
  // Gemini's list scrolls, and its last option is out of sight.
  expect(dialog).toMatchObject({ options, selected: 0, cutOff: name.startsWith('gemini/question') });
  if (name.includes('question')) expect(dialog.descriptions.slice(0, 3)).toEqual(['Warm and loud', 'Calm', 'Cold']);
});

test.each(['claude', 'codex', 'gemini', 'opencode'])('a reply of %s that holds a list is no dialog', (agent) => {
  expect(read(`${agent}/idle`, (text) => text.replace('Reply 1.', '❯ 1. Yes'))).toBeUndefined();
});

test('nothing is selected while a draft under the dialog has the keyboard', () => {
  const { options, selected } = read('claude/permission-with-pasted-text');
  expect([options.length, selected]).toEqual([4, undefined]);
});

test('a list in the command is part of the text', () => {
  const command = [' cat <<END', ' ❯ 1. No', '   2. Yes', ' END'];
  const dialog = drawn('claude', '─'.repeat(60), ...command, '', ' Proceed?', '   1. Yes', ' ❯ 2. No');
  expect(dialog).toMatchObject({
    text: 'cat <<END\n❯ 1. No\n  2. Yes\nEND\nProceed?',
    options: ['Yes', 'No'],
    selected: 1,
  });
});

test('a dialog that begins over the top of the screen is cut off', () => {
  expect(drawn('claude', ' rm -r b', ' Proceed?', ' ❯ 1. Yes', '   2. No').cutOff).toBe(true);
  expect(drawn('gemini', '│ rm -r b  │', '│ ● 1. Yes │', '│   2. No  │', '╰──────────╯').cutOff).toBe(true);
});

test('a command that fills the frame of opencode is cut off', () => {
  const longer = (text) => text.replace(/^.*┃.*touch x.*\n(?![\s\S]*touch x)/m, (row) => row.repeat(5));
  expect(read('opencode/permission-narrow', longer)).toMatchObject({ cutOff: true, selected: 0 });
});

test('a label that wraps is one option, also without numbers', () => {
  const rows = ['  ❯ Yes, set auto mode as my default', '    permission mode', '    No, keep manual mode'];
  expect(drawn('claude', '─'.repeat(40), '  Auto mode?', '', ...rows).options).toEqual([
    'Yes, set auto mode as my default permission mode',
    'No, keep manual mode',
  ]);
});

test('a question with no list has its text and no options', () => {
  expect(drawn('codex', '• Done.', '', 'Overwrite it? [y/n]')).toMatchObject({
    text: expect.stringContaining('Overwrite it? [y/n]'),
    options: [],
  });
});

test.each([0, 1])('options with a blank row between them are all read, with option %i marked', (selected) => {
  const mark = (at) => (at === selected ? '   ❯ ' : '     ');
  const options = [
    `${mark(0)}Trust this folder`,
    '     Enable project MCP servers.',
    '',
    `${mark(1)}Don't trust`,
    '     Exit Kimi Code.',
  ];
  const rule = ` ${'─'.repeat(100)}`;
  expect(drawn('kimi', rule, '  Trust this folder?', '', '  /work', '', ...options, '', rule)).toMatchObject({
    options: ['Trust this folder', "Don't trust"],
    descriptions: ['Enable project MCP servers.', 'Exit Kimi Code.'],
    selected,
  });
});
