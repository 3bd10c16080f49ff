import { existsSync } from 'node:fs';
import { split } from 'shlex';
import { parse } from 'smol-toml';
import { expect, test } from 'vitest';
import { expectRefusal, newWorld } from '../support/index.js';
import { connect, environmentOf } from './support.js';

test('a tab has the five variables, whose command says who calls, unless mcp_env is off', async () => {
  const world = newWorld();
  await world.open("it's me");
  const env = await environmentOf(world, "it's me");
  const argv = JSON.parse(env.CHAN_MCP_COMMAND_JSON);
  expect(env.CHAN_MCP_SERVER_NAME).toBe('chan');
  expect(split(env.CHAN_MCP_COMMAND)).toEqual(argv);
  expect(JSON.parse(env.CHAN_MCP_SERVER_JSON)).toEqual({ name: 'chan', command: argv[0], args: argv.slice(1) });
  const mcp = await connect(world, {
    argv: ['/bin/sh', '-c', `cd /; exec ${env.CHAN_MCP_COMMAND}`],
    env: { HOME: world.home },
  });
  const { name } = await mcp.call('create_subshell');
  expect(await world.tab(name)).toMatchObject({ created_by: "it's me", workspace: world.work });

  expect(existsSync(env.CHAN_MCP_SOCKET)).toBe(true);
  await world.cs('t', 'close', '-t', "it's me");
  expect(existsSync(env.CHAN_MCP_SOCKET)).toBe(false);

  world.config('mcp_env = false');
  await world.run(['t', 'new', '-t', 'off'], { env: { CHAN_MCP_SOCKET: env.CHAN_MCP_SOCKET } });
  expect(Object.keys(await environmentOf(world, 'off')).filter((key) => key.startsWith('CHAN_MCP'))).toEqual([]);
});

const argvOf = ({ command, args }) => [command, ...args];

test.each([
  ['claude', (text) => argvOf(JSON.parse(text).mcpServers.chan)],
  ['gemini', (text) => argvOf(JSON.parse(text).mcpServers.chan)],
  ['codex', (text) => argvOf(Object(parse(text)).mcp_servers.chan)],
  ['opencode', (text) => JSON.parse(text).mcp.chan.command],
])("`cs mcp config %s` is in that agent's shape, and starts the server", async (agent, read) => {
  const world = newWorld();
  const mcp = await connect(world, { argv: read(await world.cs('mcp', 'config', agent)) });
  expect(mcp.client.getServerVersion().name).toBe('chan');
});

test('config and install refuse an unknown agent, and install one that is missing or objects', async () => {
  const world = newWorld();
  for (const verb of ['config', 'install'])
    expectRefusal(await world.run(['mcp', verb, 'emacs']), 2, /use one of claude, codex, gemini, opencode/);
  const install = () => world.run(['mcp', 'install', 'gemini'], { env: { PATH: `${world.root}/bin` } });
  expectRefusal(await install(), 1, /gemini is not on the PATH/);
  world.file('bin/gemini', '#!/bin/sh\necho settings are broken >&2; echo at line 3 >&2; exit 1\n', 0o755);
  expectRefusal(await install(), 1, /gemini refused: settings are broken.*cs mcp config gemini/);
});
