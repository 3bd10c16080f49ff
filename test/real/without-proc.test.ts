// What a Mac would do, imitated on Linux: processes are read through `ps`, and gemini believes that it is in its sandbox.
import { cpSync, existsSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { quote } from 'shlex';
import { expect, onTestFinished, test } from 'vitest';
import { labWorld, newMark, requestsWith } from '../support/lab.mjs';

/** A wrapper like the lab's, which runs the agent from a folder with spaces in its name and sets more variables. */
function wrapperFor(world, agent, variables) {
  const wrapper = readFileSync(join(process.env.LAB_ROOT, 'bin', agent), 'utf8');
  const [, installed] = wrapper.match(/^exec (\S+)/m);
  const program = join(dirname(world.file('Application  Support/my tools/.keep', '')), agent);
  symlinkSync(realpathSync(installed), program);
  const exports = Object.entries(variables).map(([name, value]) => `export ${name}=${quote(value)}\n`);
  return world.file(`bin/${agent}`, wrapper.replace(/^exec \S+/m, `${exports.join('')}exec ${quote(program)}`), 0o755);
}

const VARIABLES = {
  claude(world) {
    const dir = join(world.root, 'claude at work');
    cpSync(join(process.env.HOME, '.claude/settings.json'), join(dir, 'settings.json'));
    cpSync(join(process.env.HOME, '.claude.json'), join(dir, '.claude.json'));
    return { CLAUDE_CONFIG_DIR: dir };
  },
  gemini() {
    const trusted = '.gemini/trustedFolders.json';
    cpSync(join(process.env.HOME, trusted), join(process.env.HOME, '.cache', trusted));
    return { SANDBOX: 'sandbox-exec' };
  },
};

test.for(Object.keys(VARIABLES))('%s is identified, gives its whole reply and is resumed', async (agent) => {
  const world = labWorld({ CS_NO_PROC: '1' });
  onTestFinished(() => world.destroy());
  await world.open('A', '--command', wrapperFor(world, agent, VARIABLES[agent](world)));
  const [mark, next] = [newMark(), newMark()];
  const { messages } = await world.json('ask', 'A', '--timeout', '3m', '--max-hold', '30s', `${mark} [[say Whole.]]`);
  expect(messages).toMatchObject([{ reply: 'Whole.', reply_source: 'transcript' }]);
  if (agent === 'gemini') expect(existsSync(join(process.env.HOME, '.cache/.gemini/tmp'))).toBe(true);

  await world.cs('t', 'restart', '-t', 'A', '--resume');
  expect(await world.cs('ask', 'A', '--timeout', '3m', `${next} [[say Again.]]`)).toBe('Again.');
  expect(requestsWith(next).some((request) => request.includes(mark))).toBe(true);
});
