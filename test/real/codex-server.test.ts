import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { labWorld, newMark, untilTurns } from '../support/lab.mjs';
import { mcpCall } from '../support/mcp.mjs';

test("a codex tab keeps its own identity while codex's background server runs", async () => {
  const world = labWorld();
  const settings = readFileSync(join(process.env.HOME, '.codex/config.toml'), 'utf8');
  world.file('codex/config.toml', settings.replace('features.daemon_auto_start = false\n', ''));
  world.env.CODEX_HOME = join(world.root, 'codex');
  const server = (action) => execa('codex', ['app-server', 'daemon', action], { env: world.env, extendEnv: false });
  onTestFinished(async () => {
    await server('stop');
    await world.destroy();
  });

  // Started by hand, this one brings the server up, with its own tab's variables.
  await world.open('first');
  await world.cs('t', 'w', '-t', 'first', '--submit', 'shell', 'codex');
  expect(await world.cs('ask', 'first', '--timeout', '3m', '[[say up]]')).toBe('up');
  expect(existsSync(join(world.env.CODEX_HOME, 'app-server-control/app-server-control.sock'))).toBe(true);

  const mark = newMark();
  const { pane } = await world.open('second', '--command', 'codex');
  const poke = mcpCall('ask_agent', { id: 'first', text: `${mark}-sent`, wait: false });
  await world.cs('ask', 'second', '--max-hold', '60s', poke);
  await world.cs('poke', 'second', `[[run printenv CHAN_TAB_NAME >${mark}]]`);
  // Soon after typing, codex says that it is blocked a moment before it draws the dialog.
  await world.untilScreen(pane, 'Yes, proceed');
  await world.cs('t', 'keys', '-t', 'second', 'Enter');
  await world.untilTab('second', { state: 'idle' });
  expect(readFileSync(join(world.work, mark), 'utf8')).toBe('second\n');
  await untilTurns(`[from second] ${mark}-sent`, 1);
});
