import { copyFileSync, linkSync, mkdirSync, renameSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { attach } from '../people/support.js';
import { CS, newWorld } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';

/** A Node laid out as Homebrew does it, and a `cs` that finds it on the PATH. */
function brewedNode(world) {
  const brew = join(world.root, 'home brew');
  const [link, keg] = [join(brew, 'bin/node'), (version) => join(brew, 'Cellar/node', version)];
  const first = join(keg('26.1.0'), 'bin/node');
  for (const file of [link, first]) mkdirSync(dirname(file), { recursive: true });
  (statSync(brew).dev === statSync(process.execPath).dev ? linkSync : copyFileSync)(process.execPath, first);
  // Some builds find their libraries from where they lie.
  symlinkSync(join(process.execPath, '../../lib'), join(keg('26.1.0'), 'lib'));
  symlinkSync(first, link);
  world.env.PATH = `${dirname(link)}:${world.env.PATH}`;
  const run = (...args) => execa(CS, args, { env: world.env, extendEnv: false, cwd: world.work, stdin: 'ignore' });
  function upgrade() {
    renameSync(keg('26.1.0'), keg('26.2.0'));
    rmSync(link);
    symlinkSync(join(keg('26.2.0'), 'bin/node'), link);
  }
  return { link, upgrade, cs: async (...args) => (await run(...args)).stdout };
}

test('after Node has moved behind its link, tabs, surveys, bindings, MCP and the supervisor still work', async () => {
  const world = newWorld();
  const { cs, upgrade } = brewedNode(world);
  world.file(join(world.home, '.tmux.conf'), await cs('init', 'tmux'));
  const { command, args } = JSON.parse(await cs('mcp', 'config', 'claude')).mcpServers.chan;
  await cs('t', 'new', '-t', 'sh');
  upgrade();

  // With no Node on the tab's PATH to fall back on.
  expect(await cs('t', 'exec', '-t', 'sh', 'PATH=/nowhere "$(command -v cs)" t list')).toMatch(/^ +sh /m);
  const mcp = await connectMcp(world, { argv: [command, ...args] });
  onTestFinished(mcp.close);
  expect(await mcp.call('list_subshells')).toHaveLength(1);
  const person = await attach(world, (await world.tab('sh')).pane);
  const survey = cs('t', 'survey', '-t', 'sh', '--option', 'Yes', 'Still there?');
  await person.shows('Still there?');
  await cs('inbox', 'answer', (await world.json('inbox'))[0].id, '1');
  expect(await survey).toBe('Yes');
  // The popup's frame outlives its text, and takes keys until it is gone.
  await person.hides('┌');
  await person.press('C-b', 'A');
  await person.shows(/sh +.*idle/);
  await world.killDaemon();
  expect(await cs('doctor').catch(({ stdout }) => stdout)).toMatch(/^ok +paths /m);
});

test('doctor names the daemon and each setting whose Node is gone', async () => {
  const world = newWorld();
  const { cs, link } = brewedNode(world);
  const settings = {
    '.tmux.conf': await cs('init', 'tmux'),
    '.claude.json': await cs('mcp', 'config', 'claude'),
    '.codex/config.toml': await cs('mcp', 'config', 'codex'),
    '.config/opencode/opencode.json': await cs('mcp', 'config', 'opencode'),
  };
  await cs('t', 'new', '-t', 'sh');
  for (const [file, text] of Object.entries(settings)) world.file(join(world.home, file), text);
  const paths = async () =>
    JSON.parse((await world.run(['doctor', '--json'])).stdout).checks.find(({ name }) => name === 'paths');
  expect((await paths()).status).toBe('ok');

  rmSync(link);
  expect(await paths()).toMatchObject({
    status: 'fail',
    detail: expect.stringContaining(`daemon runs ${link}, which is gone`),
  });
  expect(await world.cs('t', 'exec', '-t', 'sh', 'cs t list')).toMatch(/^ +sh /m);
  await world.cs('daemon', 'stop');
  const { status, detail } = await paths();
  expect(status).toBe('warn');
  for (const file of Object.keys(settings)) expect(detail).toContain(`${file} names ${link}, which is gone`);
});
