import { chmodSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Git } from '../../src/base/git/git.js';

const ODD = `it's "$(touch ran)" \`touch ran\` \\c \\0101 \\\\ %s ü 世界\n\ttwo`;

async function repository(env = {}) {
  const dir = mkdtempSync(join(tmpdir(), "cs-git $x 'y-"));
  onTestFinished(() => rmSync(dir, { recursive: true }));
  const git = new Git(dir, { PATH: process.env.PATH, HOME: dir, ...env });
  await git.run('init', '-q');
  return git;
}

const printing = (command) => ['-c', `alias.x=!${command}`, 'x'];

test('arguments, input and the environment reach git as they are', async () => {
  const git = await repository({ ODD, 'no name; touch ran': 'x', OPTIND: 'x' });
  await git.run('config', 'a.b', ODD);
  const input = `${ODD}\0${'1\0'.repeat(100_000)}end`;
  const blob = await git.feed(input, 'hash-object', '-w', '--stdin');
  expect(await git.run('config', 'a.b')).toBe(ODD);
  expect(await git.run('cat-file', 'blob', blob)).toBe(input);
  expect(await git.run(...printing('printenv ODD'))).toBe(ODD);
  expect(await git.list('ls-files', '-z', '--others')).toEqual([]);
  expect(await new Git(git.dir, { PATH: process.env.PATH }).ask(...printing('printenv ODD'))).toBeUndefined();
});

test('a git that is missing, is killed or has no folder is never taken for a no', async () => {
  const git = await repository();
  writeFileSync(join(git.dir, 'git'), '#!/bin/sh\nkill -9 $$');
  chmodSync(join(git.dir, 'git'), 0o755);
  for (const broken of [git.with({ PATH: '/none' }), git.with({ PATH: git.dir }), git.in(join(git.dir, 'gone'))])
    await expect(broken.commitOf('HEAD')).rejects.toThrow(/cannot run git/);
  expect(await git.commitOf('HEAD')).toBeUndefined();
});

test('output that never ends is cut, and none of it reaches the next command', async () => {
  const git = await repository();
  expect(await git.firstOf(printing('yes'), 4)).toEqual({ text: 'y\ny\n', isCut: true });
  expect(await git.firstOf(printing('echo four'), 4)).toEqual({ text: 'four', isCut: false });
});
