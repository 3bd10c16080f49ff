import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newWorld, until } from '../support/index.js';

const SLOW_RC = {
  bash: ['.bashrc', 'sleep 1; while read -r -t 0.1 eaten; do :; done; export FROM_RC=yes; PS1="two\\nlines: "'],
  zsh: ['.zshrc', 'sleep 1; while read -r -t 0.1 eaten; do :; done; export FROM_RC=yes; PS1="mine: "; RPROMPT=right'],
  fish: ['.config/fish/config.fish', 'sleep 1; set -x FROM_RC yes; function fish_prompt; echo -n "mine: "; end'],
};

describe.each(['bash', 'zsh', 'fish', 'dash'])('%s', (shell) => {
  async function shellTab() {
    const world = newWorld();
    world.file(join(world.home, '.zshrc'), '');
    const { pane } = await world.open('sh', '--command', shell);
    await world.untilTab('sh', { state: 'idle' });
    const submit = (text, ...flags) => world.cs('t', 'w', '-t', 'sh', '--submit', 'shell', ...flags, text);
    const output = async () => {
      await world.cs('t', 'wait', '-t', 'sh');
      return readFileSync(join(world.work, 'out'), 'utf8');
    };
    return { world, pane, submit, output };
  }

  test('runs submitted lines in order, and raw text adds up', async () => {
    const { world, submit, output } = await shellTab();
    await submit('echo one >>out');
    await world.cs('t', 'w', '-t', 'sh', 'echo t');
    await world.cs('t', 'w', '-t', 'sh', 'w');
    await submit('o >>out');
    await world.cs('t', 'w', '-t', 'sh', 'echo three >>out\n');
    await submit('echo "four');
    await submit('five" >>out');
    expect(await output()).toBe('one\ntwo\nthree\nfour\nfive\n');
  });

  test("holds a write behind a person's half-typed line, wherever the caret is", async () => {
    const { world, pane, submit, output } = await shellTab();
    await world.tmux('send-keys', '-t', pane, '-l', 'echo mine >>out');
    await world.untilScreen(pane, 'echo mine >>out');
    await submit('echo queued >>out');
    await world.untilTab('sh', { hold: 'draft' });
    if (shell !== 'dash') await world.tmux('send-keys', '-t', pane, 'C-a');
    expect((await world.run(['t', 'wait', '-t', 'sh', '--max-hold', '1s'])).exitCode).toBe(4);
    await world.tmux('send-keys', '-t', pane, 'Enter');
    expect(await output()).toBe('mine\nqueued\n');
  });

  test.runIf(shell === 'bash')('old output to the right of the prompt is no draft', async () => {
    const { submit, output } = await shellTab();
    await submit("PS1='$ '; printf 'left over from a program\\r'");
    await submit('echo ran >out', '--wait', '--max-hold', '20s');
    expect(await output()).toBe('ran\n');
  });

  test('reaches a program that waits for input', async () => {
    const { submit, output } = await shellTab();
    await submit('read answer; echo "got $answer" >out');
    await submit('this');
    expect(await output()).toBe('got this\n');
  });

  // Every command is such a copy of its shell for an instant, and a subshell stays one.
  test.skipIf(shell === 'fish')('a silent subshell is no shell at its prompt, and can be given input', async () => {
    const { world, submit, output } = await shellTab();
    await submit('(: >begun; read answer; echo "got $answer" >out)');
    await until(() => existsSync(join(world.work, 'begun')));
    await until(async () => Number.parseFloat((await world.json('explain', 'sh')).signals['last output']) >= 1);
    expect((await world.tab('sh')).state).toBe('busy');
    await submit('this');
    expect(await output()).toBe('got this\n');
  });

  test.runIf(shell in SLOW_RC)("waits out a slow rc file, and keeps the user's prompt", async () => {
    const world = newWorld();
    world.file(join(world.home, SLOW_RC[shell][0]), SLOW_RC[shell][1]);
    const { pane } = await world.open('sh', '--command', shell, '--prompt', 'echo rc=$FROM_RC');
    expect(await world.untilScreen(pane, /^rc=yes/m)).toMatch(/^(lines|mine): echo rc/m);
    await world.cs('t', 'w', '-t', 'sh', '--submit', 'shell', '--wait', '--max-hold', '20s', 'echo again');
    await world.untilScreen(pane, /^again/m);
  });
});
