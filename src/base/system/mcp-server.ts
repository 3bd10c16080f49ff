import { csArgv } from './installation.js';

export const SERVER_NAME = 'chan';

type Argv = readonly [string, ...string[]];

export const MCP_ARGV: Argv = [...csArgv, 'mcp'];

/** How `cs mcp` finds its tab and its daemon. Codex passes a server only the variables that are listed. */
const NEEDED_VARIABLES = [
  ...['CHAN_SESSION_ID', 'CHAN_WORKSPACE_PATH', 'CS_TMUX_SOCKET'],
  ...['TMUX', 'TMUX_PANE', 'TMUX_TMPDIR', 'XDG_CONFIG_HOME', 'XDG_STATE_HOME'],
];

const mcpServers = ([command, ...args]: Argv) => ({ mcpServers: { [SERVER_NAME]: { command, args } } });

/** The server, in the shape of each agent's own settings. */
export const configFor = {
  claude: mcpServers,
  codex: ([command, ...args]: Argv) => ({
    mcp_servers: { [SERVER_NAME]: { command, args, env_vars: NEEDED_VARIABLES } },
  }),
  gemini: mcpServers,
  opencode: (command: Argv) => ({ mcp: { [SERVER_NAME]: { type: 'local', command, enabled: true } } }),
};

export type McpAgent = keyof typeof configFor;
