import { existsSync, rmSync } from 'node:fs';
import { until } from '../support/index.js';
import { labWorld, newMark, requestsWith, turnsWith, untilTurns } from '../support/lab.mjs';

/** It stays until a line is typed, and the terminal echoes whatever it is sent. */
const EDITOR = '#!/bin/sh\necho editing; read -r line\n';

export async function talkedTo(agent, onTestFinished, { inShell, command = agent } = {}) {
  const world = labWorld();
  onTestFinished(() => world.destroy());
  world.env.EDITOR = world.file('editor', EDITOR, 0o755);
  const { pane } = await world.open('A', ...(inShell ? [] : ['--command', command]));
  if (inShell) await world.cs('t', 'write', '-t', 'A', '--submit', 'shell', command);
  await world.untilTab('A', { agent, state: 'idle' });
  await world.cs('ask', 'A', 'hello');
  return { world, pane, press: (...keys) => world.tmux('send-keys', '-t', pane, ...keys) };
}

export const heard = (mark) => turnsWith(mark).map(({ text, history }) => [text.trim(), history > 0]);

/** Each view is the keys that open it, what it shows, and the keys that leave it. */
export async function waitsInEach(views, { world, pane, press }, expect) {
  for (const [opening, shown, leaving] of views) {
    const mark = newMark();
    await press(...opening);
    await world.untilScreen(pane, shown);
    const { exitCode, stderr } = await world.run(['poke', 'A', '--now', '--wait', '--max-hold', '1s', mark]);
    expect([exitCode, stderr], String(shown)).toEqual([4, expect.stringContaining('held (elsewhere)')]);
    expect(await world.screen(pane)).not.toContain(mark);
    expect(requestsWith(mark)).toEqual([]);
    await press(...leaving);
    await world.untilTab('A', { state: 'idle', queue_depth: 0 });
    await untilTurns(mark, 1);
    await world.cs('t', 'wait', '-t', 'A', '--timeout', '1m');
    expect(heard(mark), String(shown)).toEqual([[`[from tester] ${mark}`, true]]);
  }
}

/** One that has a window of its own may leave the composer on the screen, with the caret in it. */
export async function waitsForSilentEditor(keys, { world, press }, expect) {
  const [open, mark] = [`${world.root}/open`, newMark()];
  world.file(world.env.EDITOR, `#!/bin/sh\ntouch ${open}\nwhile [ -e ${open} ]; do sleep 0.1; done\n`, 0o755);
  await press(...keys);
  await until(() => existsSync(open), 'the editor');
  const { exitCode, stderr } = await world.run(['poke', 'A', '--now', '--wait', '--max-hold', '1s', mark]);
  expect([exitCode, stderr]).toEqual([4, expect.stringContaining('held (elsewhere)')]);
  rmSync(open);
  await world.cs('t', 'wait', '-t', 'A', '--timeout', '1m');
  world.file(world.env.EDITOR, EDITOR, 0o755);
  expect(heard(mark)).toEqual([[`[from tester] ${mark}`, true]]);
}
