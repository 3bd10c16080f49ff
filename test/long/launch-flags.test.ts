import { expect, test } from 'vitest';
import { newWorld } from '../support/index.js';

const codexWithHelp = (help) => `#!/bin/sh
if [ "$1" = --help ]; then echo '${help}'; else echo "given $1 in $(basename "$0")"; exec cat; fi
`;

test.for(['bash', 'zsh', 'sh'])('from %s, a launch flag goes only to a version whose help has it', async (shell) => {
  const world = newWorld({ env: { SHELL: `/bin/${shell}` } });
  for (const [version, help, first] of [
    ['new', '  --no-daemon  Runs alone', '--no-daemon'],
    ['old', '  --no-alt-screen', '-c'],
  ]) {
    const program = world.file(`${version} version/codex`, codexWithHelp(help), 0o755);
    const { pane } = await world.open(version, '--command', `A='b c' '${program}'`);
    expect(await world.untilScreen(pane, 'given')).toBe(`given ${first} in codex`);
  }
});
