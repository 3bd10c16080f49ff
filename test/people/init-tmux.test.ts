import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CS, expectRefusal, newWorld, ROOT } from '../support/index.js';
import { attach, PROMPT_SHOWN } from './support.js';

async function worldWithPlainPane() {
  const world = newWorld();
  const pane = await world.tmux('new-session', '-d', '-P', '-F', '#{pane_id}', '-c', world.work, 'cat');
  return { world, pane };
}

test('the bindings and the menu work from a cs whose path needs quoting', async () => {
  const { world, pane } = await worldWithPlainPane();
  const home = join(world.root, `it's "$x" #{pid} #(touch ran);`);
  for (const part of ['bin', 'dist', 'templates', 'package.json'])
    cpSync(join(ROOT, part), join(home, part), { recursive: true });
  const { stdout } = await execa(process.execPath, [join(home, 'bin/cs.cjs'), 'init', 'tmux']);
  const conf = world.file('tmux.conf', `set -g mouse on\n${stdout}\n`);
  for (const _ of ['once', 'again']) await world.tmux('source-file', conf);
  expect((await world.tmux('show-option', '-gv', 'status-right')).match(/#\{@cs-status\}/g)).toHaveLength(1);

  const person = await attach(world, pane);
  await person.press('C-b', 'P');
  await person.shows(PROMPT_SHOWN);
  expect(await world.tab('cat')).toMatchObject({ pane });
  // The prefix is also the key that goes back a character.
  await person.press('a', 'c', 'C-b', 'b', 'C-b', 'P');
  await person.hides('┌');
  expect(readFileSync(join(world.work, 'Drafts/cat/draft.md'), 'utf8')).toBe('abc');

  await person.type('\x1b[<2;10;12M');
  await person.shows('Rich Prompt');
  await person.press('p');
  await person.shows(/abc[\s\S]*ctrl\+s/);
  await person.press('Escape');
  await person.hides('┌');
  await person.press('C-b', 'A');
  await person.shows(/┌[\s\S]*cat[\s\S]*quit/);
  await person.press('Enter');
  await person.hides('┌');
  expect(existsSync(join(world.work, 'ran'))).toBe(false);
});

test('the TPM file takes its keys from options, and the chosen key hides the prompt too', async () => {
  const { world, pane } = await worldWithPlainPane();
  const plugin = `'${join(ROOT, 'cs-tmux.tmux')}'`;
  symlinkSync(CS, join(world.root, 'cs-tmux'));
  const options = {
    '@cs-command': join(world.root, 'cs-tmux'),
    '@cs-prompt-key': 'e',
    '@cs-menu': 'off',
    prefix: 'C-k',
  };
  for (const [name, value] of Object.entries(options)) await world.tmux('set-option', '-g', name, value);
  await world.tmux('run-shell', plugin);
  expect(await world.tmux('list-keys')).not.toContain('Rich Prompt');

  const person = await attach(world, pane);
  await person.press('C-k', 'e');
  await person.shows(PROMPT_SHOWN);
  await person.press('o', 'k', 'Home', 'C-k', 'e');
  await person.hides('┌');
  expect(readFileSync(join(world.work, 'Drafts/cat/draft.md'), 'utf8')).toBe('ok');
  expectRefusal(await world.run(['init', 'tmux', '--prompt-key', 'no key']), 2, /tmux's name for a key/);
});
