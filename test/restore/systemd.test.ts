import { userInfo } from 'node:os';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkSystemd } from '../../src/apps/cli/doctor/systemd.js';
import { newWorld } from '../support/index.js';

const me = `as 1 "${userInfo().username}"`;
const other = 'as 1 "someone-else"';

test.each([
  ['kills everyone', ['b true', 'as 0', other], 'warn'],
  ['kills only this user', ['b false', me, other], 'warn'],
  ['kills only another user', ['b true', other, other], 'ok'],
  ['spares this user', ['b true', 'as 0', me], 'ok'],
  ['kills nobody', ['b false', 'as 0', other], 'ok'],
  ['is not running', [], 'ok'],
])('when logind %s', async (_, answer, status) => {
  const world = newWorld();
  world.file('busctl', `#!/bin/sh\n${answer.map((line) => `echo '${line}'\n`).join('')}`, 0o755);
  vi.stubEnv('PATH', `${world.root}:${process.env.PATH}`);
  onTestFinished(() => void vi.unstubAllEnvs());
  const check = await checkSystemd();
  expect(check.status).toBe(status);
  expect(check.detail.includes('systemd-run --scope --user tmux')).toBe(status === 'warn');
});
