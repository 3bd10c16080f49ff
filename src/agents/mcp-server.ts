import { execa } from 'execa';
import { csCommand } from '../base/system/installation.js';
import { CsError } from '../protocol/errors.js';
import { oneLine } from '../protocol/text.js';
import type { AgentProcess } from './process.js';

export const SERVER_NAME = 'chan';

export type Argv = readonly [string, ...string[]];

export const MCP_ARGV: Argv = [...csCommand(), 'mcp'];

/** What is added to an agent's launch. */
export interface Wiring {
  env: Record<string, string>;
  args: string[];
}

/** How one kind of agent is given the MCP server. */
export interface McpSupport {
  /** The server's entry, in the shape of the agent's own settings. */
  settings(argv: Argv): Record<string, unknown>;
  /** Writes those as its settings file has them, where that is not JSON. */
  format?(settings: Record<string, unknown>): string;
  /** For one launch, with the environment that the tab has. Without it the agent needs `cs mcp install`. */
  atLaunch?(argv: Argv, env: Record<string, string>): Partial<Wiring>;
  /** For one that needs `cs mcp install`: whether its settings have the server. */
  isInstalled?(agent: AgentProcess): boolean;
  install(): Promise<void>;
}

/** The shape that most agents share. */
export const mcpServers = ([command, ...args]: Argv) => ({ mcpServers: { [SERVER_NAME]: { command, args } } });

/** Each agent's own command edits its settings, so their format and comments are its concern. */
export async function runMcpCommand(agent: string, ...args: string[]): Promise<void> {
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
