import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { newWorld } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';

/** A command for each option that the shell lists, which turns it the other way. */
async function flips(argv, flip) {
  const { stdout } = await execa(argv[0], argv.slice(1));
  return [...stdout.matchAll(/^([\w-]+)\s+(on|off)$/gm)].map(([, name, state]) => flip(name, state === 'on'));
}

const set = (name, on) => `set ${on ? '+' : '-'}o ${name}`;
const COMMANDS = {
  bash: async () => [
    ...(await flips(['bash', '-c', 'set -o'], (name) => [set(name, true), set(name, false)])).flat(),
    ...(await flips(['bash', '-c', 'shopt'], (name, on) => `shopt ${on ? '-u' : '-s'} ${name}`)),
  ],
  dash: async () => [...(await flips(['dash', '-c', 'set -o'], set)), 'set +m'],
  zsh: async () => [
    ...(await flips(['zsh', '-fc', 'setopt kshoptionprint; setopt'], (name, on) => `${on ? 'un' : ''}setopt ${name}`)),
    ...['emulate sh', 'emulate ksh', 'unsetopt zle', 'unsetopt monitor'],
  ],
};

/** No shell lets these be undone. */
const FOR_EVER = { bash: [], dash: ['set -o noexec'], zsh: ['setopt restricted'] };

test.each(Object.keys(COMMANDS))('no option of %s that one exec sets loses the tab for the next', async (shell) => {
  const world = newWorld();
  world.file('home/.zshrc', '');
  await world.open('first');
  const mcp = await connectMcp(world);
  onTestFinished(() => mcp.close());
  const commands = (await COMMANDS[shell]()).filter((command) => !FOR_EVER[shell].includes(command));
  expect(commands.length).toBeGreaterThan(15);

  for (const first of [...commands, 'IFS=x', 'PATH=/nowhere']) {
    await world.open('sh', '--command', shell);
    const results = [];
    for (const command of [first, 'echo next', 'false', 'echo alive'])
      results.push(await mcp.call('exec_in_terminal', { id: 'sh', command }).catch(({ message }) => ({ message })));
    expect
      .soft(results.slice(1), first)
      .toMatchObject([
        { exitCode: 0, output: expect.stringMatching(/^next$/m) },
        { exitCode: 1 },
        { exitCode: 0, output: expect.stringMatching(/^alive$/m) },
      ]);
    await mcp.call('delete_subshell', { id: 'sh' });
  }
});
