import { join } from 'node:path';
import { join as shellJoin } from 'shlex';
import type { Profile } from '../../agents/profile.js';
import { malformed, unless } from '../../base/system/expected.js';
import { configFor, MCP_ARGV, SERVER_NAME } from '../../base/system/mcp-server.js';
import { runtimeDir } from '../../protocol/paths.js';
import type { Config } from '../config/config.js';
import type { TabRecord } from './record.js';

export interface Wiring {
  env: Record<string, string>;
  /** For the agent that the tab launches. */
  args: string[];
}

/** One for each tab, so that a connection says who is calling. */
export const mcpSocket = (tmuxSocket: string, tabId: string): string => join(runtimeDir(tmuxSocket), `${tabId}.mcp`);

/** Carries what some agents would filter out: the tab's identity, and the folders of a daemon that it may have to start. */
export function mcpCommand({ id, workspace }: TabRecord, tmuxSocket: string): [string, ...string[]] {
  const { XDG_CONFIG_HOME, XDG_STATE_HOME } = process.env;
  const identity = { CHAN_SESSION_ID: id, CHAN_WORKSPACE_PATH: workspace, CS_TMUX_SOCKET: tmuxSocket };
  const variables = Object.entries({ ...identity, XDG_CONFIG_HOME, XDG_STATE_HOME }).filter(([, value]) => value);
  return ['/usr/bin/env', ...variables.map((pair) => pair.join('=')), ...MCP_ARGV];
}

/** The variable is inherited by other tabs, so the server in it takes its identity from the environment. */
function opencodeEnv(own = '{}'): Wiring['env'] {
  const settings = unless(malformed, () => JSON.parse(own));
  if (!settings) return {};
  const mcp = { ...settings.mcp, ...configFor.opencode(MCP_ARGV).mcp };
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...settings, mcp }) };
}

/** Gemini has no setting for one launch that an ordinary user may use, so it needs `cs mcp install`. */
function launchWiring(record: TabRecord, profile: Profile | undefined, argv: [string, ...string[]]): Partial<Wiring> {
  const [command, ...args] = argv;
  const codexSetting = (key: string, value: unknown) => `mcp_servers.${SERVER_NAME}.${key}=${JSON.stringify(value)}`;
  switch (profile?.adapter) {
    case 'claude':
      // Without the `=`, the flag would take the words after it too.
      return { args: [`--mcp-config=${JSON.stringify(configFor.claude(argv))}`] };
    case 'codex':
      return { args: ['-c', codexSetting('command', command), '-c', codexSetting('args', args)] };
    case 'opencode':
      return { env: opencodeEnv(record.env.OPENCODE_CONFIG_CONTENT) };
    default:
      return {};
  }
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
  const { env, args = [] } = launchWiring(record, profile, argv);
  return { env: { ...exported, ...env }, args };
}
