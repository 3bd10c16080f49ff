import { join } from 'node:path';
import { join as shellJoin } from 'shlex';
import { driverOf } from '../../agents/drivers.js';
import { MCP_ARGV, SERVER_NAME, type Wiring } from '../../agents/mcp-server.js';
import { notRunning } from '../../agents/process.js';
import type { Profile } from '../../agents/profile.js';
import { runtimeDir } from '../../protocol/paths.js';
import type { Config } from '../config/config.js';
import type { TabRecord } from './record.js';

/** One for each tab, so that a connection says who is calling. */
export const mcpSocket = (tmuxSocket: string, tabId: string): string => join(runtimeDir(tmuxSocket), `${tabId}.mcp`);

/** Sets variables that some agents filter out: the tab's identity, and the folders for starting a daemon. */
export function mcpCommand({ id, workspace }: TabRecord, tmuxSocket: string): [string, ...string[]] {
  const { XDG_CONFIG_HOME, XDG_STATE_HOME } = process.env;
  const identity = { CHAN_SESSION_ID: id, CHAN_WORKSPACE_PATH: workspace, CS_TMUX_SOCKET: tmuxSocket };
  const variables = Object.entries({ ...identity, XDG_CONFIG_HOME, XDG_STATE_HOME }).filter(([, value]) => value);
  return ['/usr/bin/env', ...variables.map((pair) => pair.join('=')), ...MCP_ARGV];
}

export function mcpWiring(record: TabRecord, profile: Profile | undefined, config: Config, tmuxSocket: string): Wiring {
  const argv = mcpCommand(record, tmuxSocket);
  const exported = (record.mcpEnv ?? config.mcp_env) && {
    CHAN_MCP_SERVER_NAME: SERVER_NAME,
    CHAN_MCP_SOCKET: mcpSocket(tmuxSocket, record.id),
    CHAN_MCP_COMMAND: shellJoin(argv),
    CHAN_MCP_COMMAND_JSON: JSON.stringify(argv),
    CHAN_MCP_SERVER_JSON: JSON.stringify({ name: SERVER_NAME, command: argv[0], args: argv.slice(1) }),
  };
  const agent = notRunning(record.visit?.cwd ?? record.cwd, record.env);
  const { env, args = [] } = (profile && driverOf(profile)?.mcp.atLaunch?.(argv, agent)) ?? {};
  return { env: { ...exported, ...env }, args };
}
