import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { execa } from 'execa';
import { writeAtomically } from '../base/store/folder.js';
import { parseJson } from '../base/system/expected.js';
import { readText } from '../base/system/files.js';
import { csCommand } from '../base/system/installation.js';
import { CsError } from '../protocol/errors.js';
import { canonical } from '../protocol/paths.js';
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
  /** Formats those settings, for an agent whose settings file is not JSON. */
  format?(settings: Record<string, unknown>): string;
  /** For one launch, in the tab's directory and environment. Without it the agent needs `cs mcp install`. */
  atLaunch?(argv: Argv, agent: AgentProcess): Partial<Wiring>;
  /** The permission rules, by tool, without which the server would run commands that the agent is set to ask about. */
  missingRules?(agent: AgentProcess): Record<string, string>;
  /** The settings in which `install`, or a person, may have put the server. */
  files(agent: AgentProcess): string[];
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

/** Whether the agent has the server when `cs` launches it. Settings may have comments, so they are searched and not parsed. */
export const hasServer = (mcp: McpSupport, agent: AgentProcess): boolean =>
  !!mcp.atLaunch ||
  mcp.files(agent).some((file) => new RegExp(`"${SERVER_NAME}"\\s*:\\s*\\{`).test(readText(file) ?? ''));

/** For an agent that has no command to do it, and a file of plain JSON. */
export function addToFile(file: string): void {
  const settings = parseJson<{ mcpServers?: object }>(readText(file)?.trim() || '{}');
  if (!settings)
    throw new CsError('failed', `${file} is not plain JSON; put what \`cs mcp config\` prints into it yourself`);
  const servers = { ...settings.mcpServers, ...mcpServers(MCP_ARGV).mcpServers };
  mkdirSync(dirname(file), { recursive: true });
  writeAtomically(canonical(file), `${JSON.stringify({ ...settings, mcpServers: servers }, null, 2)}\n`);
}
