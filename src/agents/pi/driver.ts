import { join } from 'node:path';
import { listDir } from '../../base/system/files.js';
import type { Driver } from '../driver.js';
import { MCP_ARGV, mcpServers, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import { type AgentProcess, agentDir, environmentOf } from '../process.js';
import { bySessionFiles } from '../session-files.js';
import { newParser } from './transcript.js';

const homeOf = (agent: AgentProcess) => agentDir(agent, 'PI_CODING_AGENT_DIR', '.pi/agent');

function sessionsOf(agent: AgentProcess): Map<string, string> {
  const project = `--${agent.cwd.replace(/^\//, '').replace(/[/\\:]/g, '-')}--`;
  const dir = environmentOf(agent).PI_CODING_AGENT_SESSION_DIR || join(homeOf(agent), 'sessions', project);
  const files = listDir(dir).filter((name) => name.endsWith('.jsonl'));
  return new Map(files.map((name) => [name.replace(/^[^_]*_|\.jsonl$/g, ''), join(dir, name)]));
}

export const pi: Driver = {
  homeVariables: ['PI_CODING_AGENT_DIR', 'PI_CODING_AGENT_SESSION_DIR'],
  markerVariables: /^PI_(CODING_AGENT|SESSION_(ID|FILE))$/,
  grammar: {
    choosers: /^(-c|-r|--(continue|resume|session|session-id|fork))$/,
    switches: /^(-[crap]|-n[a-z]+|--(continue|resume|verbose|approve|print|offline|no-.*))$/,
  },
  // Pi has no per-launch MCP setting. By default it offers the tools only to scripts that the model writes.
  mcp: {
    settings: mcpServers,
    files: (agent) => [join(homeOf(agent), 'mcp.json'), join(agent.cwd, '.pi/mcp.json')],
    install: () => runMcpCommand('pi', 'add', SERVER_NAME, '--exposure', 'direct', '--', ...MCP_ARGV),
  },
  loginFile: (agent) => join(homeOf(agent), 'auth.json'),
  skills: (agent) => join(homeOf(agent), 'skills'),
  ...bySessionFiles({ list: sessionsOf, newParser, afresh: /^ *✓ New session started/m }),
};
