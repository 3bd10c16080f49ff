import { createHash } from 'node:crypto';
import { basename, join } from 'node:path';
import { listDir } from '../../base/system/files.js';
import type { Driver } from '../driver.js';
import { addToFile, mcpServers } from '../mcp-server.js';
import { type AgentProcess, agentDir, notRunning } from '../process.js';
import { bySessionFiles } from '../session-files.js';
import { newParser } from './transcript.js';

const homeOf = (agent: AgentProcess) => agentDir(agent, 'KIMI_CODE_HOME', '.kimi-code');

const mcpFile = (agent: AgentProcess) => join(homeOf(agent), 'mcp.json');

function sessionsOf(agent: AgentProcess): Map<string, string> {
  const all = join(homeOf(agent), 'sessions');
  const digest = createHash('sha256').update(agent.cwd).digest('hex').slice(0, 12);
  const project = listDir(all).find((name) => name.endsWith(`_${digest}`));
  const ids = project ? listDir(join(all, project)) : [];
  return new Map(ids.map((id) => [id, join(all, project ?? '', id, 'agents/main/wire.jsonl')]));
}

function trustFile(agent: AgentProcess, dir: string): string {
  const trimmed = (text: string) => text.replace(/^-+|-+$/g, '');
  const name = trimmed(
    trimmed(
      basename(dir)
        .toLowerCase()
        .replace(/[^a-z0-9._-]+/g, '-'),
    ).slice(0, 40),
  );
  const digest = createHash('sha256').update(dir).digest('hex').slice(0, 12);
  return join(homeOf(agent), 'workspace-trust', `wd_${name || 'workspace'}_${digest}`);
}

export const kimi: Driver = {
  trustFile,
  loginFile: (agent) => join(homeOf(agent), 'credentials'),
  homeVariables: ['KIMI_CODE_HOME'],
  markerVariables: /^KIMI_CODE_SESSION_ID$/,
  grammar: {
    choosers: /^(-c|-S|--(continue|session))$/,
    switches: /^(-[cy]|--(continue|yolo|auto|plan))$/,
  },
  // Kimi has no per-launch MCP setting, and no command that adds a server.
  mcp: {
    settings: mcpServers,
    files: (agent) => [mcpFile(agent), join(agent.cwd, '.kimi-code/mcp.json')],
    install: async () => addToFile(mcpFile(notRunning())),
  },
  skills: (agent) => join(homeOf(agent), 'skills'),
  ...bySessionFiles({ list: sessionsOf, newParser, afresh: /^ *(?:No session yet|Started a new session)/m }),
};
