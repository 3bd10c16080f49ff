import { appendFileSync, readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { gemini } from '../../src/agents/gemini/driver.js';
import { newWorld } from '../support/index.js';

const [ONE, TWO] = ['11111111-aaaa-4aaa-8aaa-aaaaaaaaaaaa', '22222222-bbbb-4bbb-8bbb-bbbbbbbbbbbb'];
const line = (value) => `${JSON.stringify(value)}\n`;
const header = (sessionId) => line({ sessionId, startTime: new Date().toISOString(), kind: 'main' });
const prompt = (text) => line({ type: 'user', content: [{ text }] });

function project() {
  const world = newWorld();
  world.file('home/.gemini/tmp/work/.project_root', world.work);
  const subject = { pids: [], program: [], cwd: world.work, env: { HOME: world.home } };
  return {
    chat: (id, text) => world.file(`home/.gemini/tmp/work/chats/session-2026-${id.slice(0, 8)}.jsonl`, text),
    current: (screen, clues) =>
      gemini.current(subject, { askedAt: Date.now(), taken: new Set(), shown: async () => screen, ...clues }),
    hasHistory: (id) => gemini.hasHistory(subject, id),
    protect: (id) => gemini.protect(subject, id, world.root),
  };
}

test('the chat is the one whose last prompt the pane shows last, and Ctrl-L is not /clear', async () => {
  const { chat, current } = project();
  chat(ONE, header(ONE) + prompt('yes') + prompt('go on'));
  expect(await current('', { known: ONE })).toBe(ONE);
  chat(TWO, header(TWO));
  expect(await current('', { known: ONE })).toBeUndefined();
  chat(TWO, header(TWO) + prompt('yes'));
  expect(await current(' > yes\n✦ Good.\n > go\n   on\n')).toBe(ONE);
  expect(await current(' > yes\n✦ Good.\n')).toBe(TWO);
  expect(await current(' > yes\n', { taken: new Set([TWO]) })).toBeUndefined();
  expect(await current(' > yes\n$ gemini\n Gemini CLI v1.0\n')).toBeUndefined();
});

test('/clear is known from the scrollback when another gemini has deleted the chat that it began', async () => {
  const { chat, current } = project();
  chat(ONE, header(ONE) + prompt('go on'));
  const banner = ' ▝▜▄     Gemini CLI v0.72.0\n';
  const footer = (draft) =>
    `   ? for shortcuts\n──────────\n Shift+Tab to accept edits\n${draft} workspace (/directory)\n`;
  const emptied = (above, draft = '') =>
    current(`${banner}${above}${footer(draft)}${banner}${footer('')}`, { known: ONE });
  expect(await emptied(' > go on\n✦ Good.\n > /clear\n')).toBeUndefined();
  expect(await emptied(' > go on\n✦ Good.\n > /new\n')).toBeUndefined();
  expect(await emptied(` > go on\n✦ Good.\n > /clear\n${footer('')}${banner}`), 'drawn twice').toBeUndefined();
  expect(await emptied(' > go on\n✦ Good.\n'), 'Ctrl-L').toBe(ONE);
  expect(await emptied(' > go on\n✦ Good.\n', ' > /clear\n'), 'Ctrl-L over a draft').toBe(ONE);
  expect(await emptied(' > yes\n✦ Good.\n > /clear\n'), 'the /clear that began this chat').toBe(ONE);
});

test('a chat whose prompts were all taken back is not resumed', () => {
  const { chat, hasHistory } = project();
  const said = (id) => line({ id, type: 'user', content: [{ text: id }] });
  const takenBack = [line({ $rewindTo: 'b' }), line({ $patch: { removeIds: ['b'] } })];
  for (const ending of takenBack) {
    chat(ONE, header(ONE) + said('b') + ending);
    chat(TWO, header(TWO) + said('a') + said('b') + ending);
    expect([hasHistory(ONE), hasHistory(TWO)]).toEqual([false, true]);
  }
});

test('a chat that another gemini deleted is put back, with what was written since', async () => {
  const { chat, current, protect } = project();
  const file = chat(ONE, prompt('after the first deletion'));
  expect(await current(' > after the first deletion', { known: ONE })).toBe(ONE);
  protect(ONE);
  appendFileSync(file, prompt('second'));
  const whole = readFileSync(file, 'utf8');
  expect(whole).toMatch(new RegExp(`^\\{"sessionId":"${ONE}".*\n.*first deletion.*\n.*second`));

  rmSync(file);
  protect(ONE);
  expect(readFileSync(file, 'utf8')).toBe(whole);
  rmSync(file);
  appendFileSync(file, prompt('third'));
  protect(ONE);
  expect(readFileSync(file, 'utf8')).toBe(whole + prompt('third'));
});
