import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { CS, ROOT } from '../support/index.js';

/** Its own binary runs under the name that it has on a Mac, with the lab's settings. */
const IN_THE_LAB = `
  cs() { CS_TMUX_SOCKET=$LAB_TMUX_SOCKET node "$CS" -C "$LAB_WORK" "$@"; }
  CS=$1 program=$LAB_ROOT/bin/codex-aarch64-apple-darwin
  ln -s "$2"/node_modules/@openai/codex-*/vendor/*/*/codex "$program"
  cs terminal new -t A --command "LAB_API_KEY=fake $program"
  cs ask A --timeout 2m '[[say Hi.]]' || { cs terminal scrollback -t A >&2; exit 1; }
  cs terminal list --json`;

test('codex 0.150.0, which has no --no-daemon, starts and answers', async () => {
  const prefix = join(ROOT, '.cache/versions/codex-0.150.0');
  if (!existsSync(join(prefix, 'node_modules/.bin/codex')))
    await execa('npm', ['install', '--ignore-scripts', '--prefix', prefix, '@openai/codex@0.150.0']);
  const { stdout } = await execa(join(ROOT, 'scripts/in-lab.sh'), ['bash', '-ec', IN_THE_LAB, 'bash', CS, prefix]);
  expect(stdout).toMatch(/^A\nHi\.\n.*"agent": "codex"/s);
});
