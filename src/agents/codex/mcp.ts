import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { stringify } from 'smol-toml';
import { missing, unless } from '../../base/system/expected.js';
import { type Argv, MCP_ARGV, type McpSupport, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import { agentDir } from '../process.js';

/** How `cs mcp` finds its tab and its daemon. Codex passes a server only the variables that are listed. */
// biome-ignore format: a list of words
const NEEDED_VARIABLES = [
  'CHAN_SESSION_ID', 'CHAN_WORKSPACE_PATH', 'CS_TMUX_SOCKET', 'TMUX', 'TMUX_PANE', 'TMUX_TMPDIR', 'XDG_CONFIG_HOME',
  'XDG_STATE_HOME',
];

const settings = ([command, ...args]: Argv) => ({
  mcp_servers: { [SERVER_NAME]: { command, args, env_vars: NEEDED_VARIABLES } },
});

const format = (value: Record<string, unknown>) => stringify(value).trim();

const override = (key: string, value: unknown) => ['-c', `mcp_servers.${SERVER_NAME}.${key}=${JSON.stringify(value)}`];

export const mcp: McpSupport = {
  files: (agent) => [join(agentDir(agent, 'CODEX_HOME', '.codex'), 'config.toml')],
  settings,
  format,
  atLaunch: ([command, ...args]) => ({ args: [...override('command', command), ...override('args', args)] }),

  // `codex mcp add` cannot list the variables that the server needs.
  async install() {
    await runMcpCommand('codex', 'remove', SERVER_NAME);
    const file = join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml');
    const before = unless(missing, () => readFileSync(file, 'utf8')) ?? '';
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, `${/(^|\n\n)$/.test(before) ? '' : '\n'}${format(settings(MCP_ARGV))}\n`, { mode: 0o600 });
  },
};
