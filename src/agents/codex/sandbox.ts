import { join } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { unless } from '../../base/system/expected.js';
import { listDir, readText } from '../../base/system/files.js';
import type { Sandbox } from '../driver.js';
import { type AgentProcess, agentDir } from '../process.js';
import { isTable, overlay, type Table } from '../run-settings.js';
import { failureOf, privateTempDir, probe, projectDirs, repositoryOf } from '../sandboxing.js';

function configFiles(agent: AgentProcess): string[] {
  const home = agentDir(agent, 'CODEX_HOME', '.codex');
  const profiles = listDir(home).filter((name) => name.endsWith('.config.toml'));
  return [
    '/etc/codex/config.toml',
    ...[...profiles, 'config.toml'].map((name) => join(home, name)),
    ...projectDirs(agent.cwd).map((dir) => join(dir, '.codex/config.toml')),
  ];
}

/** Codex has no switch for all MCP servers. Each entry is complete, since codex may not load the file that names it. */
function serversOff(agent: AgentProcess): Table {
  const servers = configFiles(agent).flatMap((file) => {
    const config = unless(
      (error) => error instanceof TomlError,
      () => parse(readText(file) ?? ''),
    );
    return isTable(config?.mcp_servers) ? Object.entries(config.mcp_servers) : [];
  });
  const transportOf = (server: unknown) =>
    isTable(server) && server.url ? { url: 'http://off.invalid' } : { command: 'false' };
  return Object.fromEntries(servers.map(([name, server]) => [name, { ...transportOf(server), enabled: false }]));
}

/** Codex takes only its own folder for the workspace, and a run may have been started below the worktree's top. */
function wholeWorktree({ default_permissions: name }: Table, { cwd }: AgentProcess): Table {
  const top = repositoryOf(cwd).dirs.at(-1) ?? cwd;
  return top === cwd ? {} : { permissions: { [`${name}`]: { filesystem: { [top]: 'write' } } } };
}

function inlineToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inlineToml).join(',')}]`;
  if (!isTable(value)) return JSON.stringify(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}=${inlineToml(item)}`)
    .join(',')}}`;
}

/** A table flag replaces earlier flags for its keys, so features, which other flags also set, are passed singly. */
function configArgs({ features, ...settings }: Table): string[] {
  const single = Object.entries(isTable(features) ? features : {}).map(([name, on]) => [`features.${name}`, on]);
  return [...Object.entries(settings), ...single].map(([key, value]) => `--config=${key}=${inlineToml(value)}`);
}

export const sandbox: Sandbox = {
  launch: (settings, agent) => ({
    args: configArgs(overlay<Table>({ mcp_servers: serversOff(agent), ...wholeWorktree(settings, agent) }, settings)),
    // Codex's commands may write in TMPDIR, and the usual one holds the sockets of tmux and cs.
    env: { TMPDIR: privateTempDir(agent, 'codex') },
  }),

  async fault(settings, agent) {
    const { args, env } = sandbox.launch(settings, agent);
    const run = (...words: string[]) =>
      probe([...agent.program, ...args, ...words], { ...agent, env: { ...agent.env, ...env } });
    const ran = await run('sandbox', '--', '/bin/sh', '-c', 'echo "proxy=$CODEX_NETWORK_PROXY_ACTIVE"');
    const wantsProxy = isTable(settings.features) && settings.features.network_proxy;
    // A version without the proxy would leave the network and every socket open.
    const isOpen = wantsProxy && !ran.output.includes('proxy=1');
    return failureOf(ran) ?? (isOpen ? 'this version cannot limit the network, so update it' : undefined);
  },
};
