import { test } from 'vitest';
import { geminiWith, opencodeWith } from '../support/agent-settings.mjs';
import { ALL_AGENTS, newMark, turnsWith } from '../support/lab.mjs';
import { opened, takesMessagesWhole, takesTextInNormalMode, worksUnwatched } from './settings.js';

const codexSubmitsWith = (key) =>
  `codex -c tui.keymap.composer.submit=${key} -c tui.keymap.editor.insert_newline=enter`;

const opencodeSubmitsWith = (key, world) =>
  opencodeWith(world, { keybinds: { input_submit: key, input_newline: 'return' } });

const geminiSubmitsWith = (key, world) =>
  geminiWith(world, {
    keybindings: [
      { command: '-input.submit', key: 'enter' },
      { command: '-input.newline', key: 'ctrl+enter' },
      { command: 'input.newline', key: 'enter' },
      { command: 'input.submit', key },
    ],
  });

test.concurrent.for([
  ['codex at its highest effort', () => 'codex -c model_reasoning_effort=ultra', 80],
  ['claude with a long name', () => 'claude --name a-session-with-a-name-of-36-letters0', 44],
  ['claude for screen readers', () => 'claude --ax-screen-reader', 80],
  ['gemini for screen readers', () => 'gemini --screen-reader', 80],
  ['codex with Enter for a new line', () => codexSubmitsWith('ctrl-enter'), 80],
  ['opencode with Enter for a new line', (world) => opencodeSubmitsWith('ctrl+return', world), 80],
  ['gemini with Enter for a new line', (world) => geminiSubmitsWith('ctrl+enter', world), 80],
])('%s takes messages whole', takesMessagesWhole);

test.concurrent('a submit key that cs cannot guess is named as the cause', async ({ expect, onTestFinished }) => {
  const { world, pane } = await opened((world) => geminiSubmitsWith('f5', world), onTestFinished);
  const mark = newMark();
  const { exitCode, stderr } = await world.run(['poke', 'A', '--wait', '--timeout', '2m', mark]);
  expect([exitCode, stderr], await world.screen(pane)).toEqual([
    1,
    expect.stringMatching(/Enter makes a new line.*`submit`/),
  ]);
  expect(turnsWith(mark)).toEqual([]);

  world.config('[agents.gemini]\nsubmit = "\\u001b[15~"\n');
  const [{ id }] = (await world.json('queue', 'list', '--done')).messages;
  await world.cs('queue', 'retry', id);
  await world.cs('t', 'wait', '-t', 'A', '--timeout', '1m');
  expect(turnsWith(mark).map(({ text }) => text.trim())).toEqual([`[from tester] ${mark}`]);
});

test.concurrent.for([
  ['claude', () => `claude --settings '{"editorMode":"vim"}'`, /^(?!.*-- INSERT --)/s],
  ['gemini', (world) => geminiWith(world, { settings: { general: { vimMode: true } } }), /for INSERT mode/],
])("%s in vim's normal mode takes a message as text", takesTextInNormalMode);

test.concurrent.for(ALL_AGENTS)('%s works out of focus, with focus-events on', worksUnwatched);
