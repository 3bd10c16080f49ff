import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { attachClient } from '../support/attached-client.mjs';
import { expectRefusal, until, World } from '../support/index.js';
import { PNG, PROMPT_SHOWN, popupPid } from './support.js';

let world;
let person;
let agent;

const draftOf = (name = 'A') => join(world.work, 'Drafts', name, 'draft.md');
const draftText = (name = 'A') => readFileSync(draftOf(name), 'utf8');
const untilDraft = (text, name = 'A') => until(() => expect(draftText(name)).toBe(text) ?? true, 'the draft');
const untilSubmitted = (text) => until(() => world.prompts('A').includes(text), 'the prompt to arrive');

async function open(name = 'A', env = {}) {
  expect(await world.run(['prompt', name], { env })).toMatchObject({ exitCode: 0, stdout: '', stderr: '' });
  return person.shows(PROMPT_SHOWN);
}

beforeAll(async () => {
  world = new World({ env: { CI: 'true' } });
  mkdirSync(join(world.root, 'bin'));
  world.env.PATH = `${join(world.root, 'bin')}:${world.env.PATH}`;
  agent = await world.standin('A');
  await world.open('sh');
  expectRefusal(await world.run(['prompt', 'A']), 1, /no live terminal session matched: no client/);
  person = await attachClient(world, agent.pane);
});
afterEach(async () => {
  await world.tmux('display-popup', '-C', '-c', person.name);
  await until(async () => !(await popupPid(world, 'prompt-screen')), 'the popup to end');
  rmSync(draftOf(), { force: true });
});
afterAll(async () => {
  await person.close();
  await world.destroy();
});

test('Enter is a newline, Alt+Enter and Ctrl+S submit verbatim, and Up brings earlier prompts back', async () => {
  expect(await open()).toMatch(/A standin +● idle · 0 queued/);
  await person.type('one\rtwo\x1b\r');
  await untilSubmitted('one\ntwo');
  await untilDraft('');
  await person.type('three\x13');
  await untilSubmitted('three');
  await person.press('Up');
  await untilDraft('three');
  await person.press('Up');
  await untilDraft('one\ntwo');
  await person.press('Down', 'Down', 'x', 'Up', 'y');
  await untilDraft('yx');
});

test('the header follows the state and the queue', async () => {
  await open();
  await person.type('[[ask Proceed]]\x13');
  await person.shows('● blocked');
  await person.type('behind\x13');
  await person.shows(/1 queued \(dialog\)[\s\S]*showing a dialog/);
  await world.cs('t', 'keys', '-t', 'A', 'Escape');
  await untilSubmitted('behind');
  await person.shows('● idle · 0 queued');
});

test('editing keys work by grapheme and by word, and undo', async () => {
  await open();
  await person.type('日本 👨‍👩‍👧🇯🇵e\u0301 last word');
  await person.press('C-w', 'M-b', 'Left', 'BSpace', 'BSpace', 'Home', 'DC', 'End', 'C-y');
  await untilDraft('本 👨‍👩‍👧 last word');
  await person.press('C-z', 'C-z', 'C-z');
  await untilDraft('日本 👨‍👩‍👧🇯🇵e\u0301 last ');
});

test('Esc hides it, and the draft is there when it opens again', async () => {
  await open();
  await person.type('keep me');
  await person.press('Escape');
  await person.hides('┌');
  expect(await open()).toContain('keep me');
});

test('what is on the screen is on the disk, so killing the popup loses nothing', async () => {
  await open();
  await person.type('typed just now');
  await person.shows('typed just now');
  process.kill(await popupPid(world, 'prompt-screen'), 'SIGKILL');
  await person.hides('┌');
  expect(draftText()).toBe('typed just now');
});

test('a change from outside is loaded, however it was saved, and one that is not text is left alone', async () => {
  await open();
  writeFileSync(draftOf(), '\ufefffrom\r\noutside');
  await person.shows('outside');
  await person.type('!');
  await untilDraft('from\noutside!');

  const utf16 = Buffer.from('\ufeffwide', 'utf16le');
  writeFileSync(draftOf(), utf16);
  await person.shows('not UTF-8');
  await person.type('x\x1b');
  await person.hides('┌');
  expect(readFileSync(draftOf())).toEqual(utf16);
});

test('it carries on when its folder is removed and when the daemon is killed', async () => {
  await open();
  rmSync(join(world.work, 'Drafts'), { recursive: true });
  await person.type('still here');
  await untilDraft('still here');
  writeFileSync(draftOf(), 'still watched');
  await person.shows('still watched');
  await world.killDaemon();
  await person.press('C-s');
  await untilSubmitted('still watched');
});

test('a draft that cannot be saved says so, and hides only on a second Esc', async () => {
  await open();
  mkdirSync(`${draftOf()}.tmp`);
  onTestFinished(() => rmSync(`${draftOf()}.tmp`, { recursive: true }));
  await person.type('x');
  await person.shows('the draft is not saved');
  await person.press('Escape');
  await person.shows('Esc again');
  await person.press('Escape');
  await person.hides('┌');
});

test('a large paste is whole and submits nothing, and a refused submit keeps the text', async () => {
  await open();
  const text = Array.from({ length: 30_000 }, (_, line) => `line ${line}: café 日本語 and more words`).join('\n');
  const before = world.prompts('A').length;
  await person.paste(text);
  await person.shows('line 29999');
  await person.press('C-s');
  await person.shows(/over the limit|1 MiB/);
  expect(draftText() === text).toBe(true);
  expect(world.prompts('A')).toHaveLength(before);
});

test('Ctrl+G opens the draft in $EDITOR', async () => {
  const editor = world.file(
    'my editor',
    '#!/bin/sh\necho "editing $1"; read more; printf " %s" "$more" >> "$2"\n',
    0o755,
  );
  await open('A', { EDITOR: `'${editor}' --flag` });
  await person.type('start\x07');
  await person.shows('editing --flag');
  await person.type('added\r');
  await person.shows(/start added[\s\S]*ctrl\+s/);
  await person.type('!');
  await untilDraft('start added!');
});

test('a dropped image and one from the clipboard are copied, and outlast the submit', async () => {
  const shot = world.file('Screen Shot (1).png', PNG);
  const notImage = world.file('notes.png', 'text');
  world.file('bin/wl-paste', '#!/bin/sh\nexit 1\n', 0o755);
  await open();
  await person.press('C-v');
  await person.shows('no image is on the clipboard');
  world.file('bin/xclip', `#!/bin/sh\ncat '${shot}'\n`, 0o755);
  for (const dropped of [shot, `'${shot}' `, `file://${encodeURI(shot)}`, notImage]) await person.paste(dropped);
  await person.press('C-v', 'C-s');

  const [copy, clipped] = ['Screen-Shot-1-.png', 'image.png'].map((name) => join(world.work, 'Drafts/A', name));
  await untilSubmitted(`${`![](${copy}) `.repeat(3)}${notImage} ![](${clipped})`);
  await untilDraft('');
  expect([readFileSync(copy), readFileSync(clipped)]).toEqual([PNG, PNG]);
});

test('Ctrl+PageDown follows to the next tab, where a shell runs the text', async () => {
  await open();
  await person.type('for the agent');
  await person.press('C-NPage');
  await person.shows('sh shell');
  await person.type('echo ran-$((6*7))\x13');
  await person.shows('ran-42');
  await person.press('C-PPage');
  await person.shows(/Stand-in agent[\s\S]*A standin[\s\S]*for the agent/);
  await world.cs('prompt', 'sh');
  await person.shows('sh shell');
  await world.cs('t', 'close', '-t', 'sh');
  await person.hides('┌');
});

test('it says so when another popup is open', async () => {
  const other = world.tmux('display-popup', '-c', person.name, '-E', 'echo somebody else; read line');
  await person.shows('somebody else');
  expectRefusal(await world.run(['prompt', 'A']), 1, /another popup/);
  await person.press('Enter');
  await other;
});
