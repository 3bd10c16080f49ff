import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'smol-toml';
import { missing, unless } from '../../base/system/expected.js';
import { findProgram } from '../../base/system/files.js';
import { configFor, MCP_ARGV, type McpAgent, SERVER_NAME } from '../../base/system/mcp-server.js';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';

export function mcpAgent(name: string): McpAgent {
  if (Object.hasOwn(configFor, name)) return name as McpAgent;
  throw new CsError(
    'usage',
    `"${name}" is no agent that cs can set up; use one of ${Object.keys(configFor).join(', ')}`,
  );
}

/** As the agent's own settings file has it, unless `json` is set. */
export function configText(agent: McpAgent, json = false): string {
  const config = configFor[agent](MCP_ARGV);
  return agent === 'codex' && !json ? stringify(config).trim() : JSON.stringify(config, null, 2);
}

async function manage(agent: McpAgent, ...args: string[]): Promise<void> {
  const { failed, all, shortMessage } = await execa(agent, ['mcp', ...args], {
    reject: false,
    all: true,
    stdin: 'ignore',
  });
  if (!failed) return;
  throw new CsError(
    'failed',
    `${agent} refused: ${oneLine(all?.trim() || shortMessage || '')}; put what \`cs mcp config ${agent}\` prints into its settings`,
  );
}

/** Each agent's own command edits its settings, so their format and comments are its concern. */
const INSTALLERS: Record<McpAgent, () => Promise<void>> = {
  async claude() {
    // It refuses to add a name that it has, and to remove one that it has not.
    await manage('claude', 'remove', '--scope', 'user', SERVER_NAME).catch(() => {});
    await manage('claude', 'add', '--scope', 'user', SERVER_NAME, '--', ...MCP_ARGV);
  },

  // Its `add` cannot list the variables that the server needs.
  async codex() {
    await manage('codex', 'remove', SERVER_NAME);
    const file = join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml');
    const before = unless(missing, () => readFileSync(file, 'utf8')) ?? '';
    mkdirSync(dirname(file), { recursive: true });
    appendFileSync(file, `${/(^|\n\n)$/.test(before) ? '' : '\n'}${configText('codex')}\n`, { mode: 0o600 });
  },

  gemini: () => manage('gemini', 'add', '--scope', 'user', SERVER_NAME, ...MCP_ARGV),

  opencode: () => manage('opencode', 'add', SERVER_NAME, '--', ...MCP_ARGV),
};

export async function install(agent: McpAgent): Promise<void> {
  if (!findProgram(agent))
    throw new CsError('failed', `${agent} is not on the PATH; install it, or use \`cs mcp config ${agent}\``);
  await INSTALLERS[agent]();
}
