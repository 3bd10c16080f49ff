import { test } from 'vitest';
import { opened, takesMessagesWhole, takesTextInNormalMode, worksUnwatched } from '../real/settings.js';
import { piWith, qwenWith } from '../support/agent-settings.mjs';
import { newMark } from '../support/lab.mjs';

const ENTER_FOR_A_NEW_LINE = { 'tui.input.submit': 'ctrl+enter', 'tui.input.newLine': 'enter' };

test.for([
  ['qwen with no footer or banner', (world) => qwenWith(world, { ui: { hideFooter: true, hideBanner: true } }), 80],
  ['qwen with no title', (world) => qwenWith(world, { ui: { hideWindowTitle: true } }), 80],
  ['pi with padding', (world) => piWith(world, { settings: { editorPaddingX: 3, outputPad: 0 } }), 44],
  ['pi without its full screen', (world) => piWith(world, { settings: { tuiMode: 'regular' } }), 80],
  ['pi with Enter for a new line', (world) => piWith(world, { keybindings: ENTER_FOR_A_NEW_LINE }), 80],
  ...['copilot', 'qwen', 'pi', 'kimi', 'kilo'].flatMap((agent) =>
    [30, 200].map((columns) => [`${agent} in ${columns} columns`, () => agent, columns]),
  ),
])('%s takes messages whole', takesMessagesWhole);

test.for([['qwen', (world) => qwenWith(world, { general: { vimMode: true } }), /NORMAL/]])(
  "%s in vim's normal mode takes a message as text",
  takesTextInNormalMode,
);

test.for(['copilot', 'qwen'])('%s for screen readers gets nothing typed', async (agent, { expect, onTestFinished }) => {
  const { world, pane } = await opened(() => `${agent} --screen-reader`, onTestFinished);
  await world.untilScreen(pane, /Start of Prompt|Type your message/);
  const mark = newMark();
  const { exitCode, stderr } = await world.run(['poke', 'A', '--now', '--wait', '--max-hold', '2s', mark]);
  expect([exitCode, stderr]).toEqual([4, expect.stringMatching(/held \((starting|unrecognized|elsewhere)\)/)]);
  expect(await world.screen(pane)).not.toContain(mark);
});

test.for(['copilot', 'qwen'])('%s works out of focus, with focus-events on', worksUnwatched);
