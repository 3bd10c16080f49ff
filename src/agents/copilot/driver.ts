import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { modifiedAt } from '../../base/system/files.js';
import { filesBeingWritten } from '../../base/system/processes.js';
import type { Driver } from '../driver.js';
import { followLines } from '../json-lines.js';
import { type Argv, MCP_ARGV, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import { type AgentProcess, agentDir } from '../process.js';
import { newParser } from './transcript.js';

const homeOf = (agent: AgentProcess) => agentDir(agent, 'COPILOT_HOME', '.copilot');

const eventsFile = (agent: AgentProcess, id: string) => join(homeOf(agent), 'session-state', id, 'events.jsonl');

/** Copilot holds a file open for each loaded conversation. Most recently used first. */
async function sessionsOf(agent: AgentProcess): Promise<string[]> {
  const held = (await filesBeingWritten(agent.pids)).filter((file) =>
    /\/session-state\/[^/]+\/inuse\.\d+\.hold$/.test(file),
  );
  const usedAt = (file: string) => Math.max(modifiedAt(file), modifiedAt(join(dirname(file), 'events.jsonl')));
  return held.sort((a, b) => usedAt(b) - usedAt(a)).map((file) => basename(dirname(file)));
}

const settings = ([command, ...args]: Argv) => ({
  mcpServers: { [SERVER_NAME]: { type: 'local', command, args, tools: ['*'] } },
});

export const copilot: Driver = {
  homeVariables: ['COPILOT_HOME'],
  markerVariables: /^COPILOT_(CLI|AGENT_SESSION_ID|LOADER_PID|CLI_BINARY_VERSION)$/,
  grammar: {
    choosers: /^(-r|-i|--(resume|continue|session-id|connect|interactive))$/,
    switches:
      /^(-s|--(continue|yolo|banner|autopilot|plan|experimental|screen-reader|plain-diff|trust-folder|fleet|silent|acp|share-gist|remote(-export)?|assisted-approval|enable-(memory|all-.*)|disable-(client-telemetry|builtin-mcps)|disallow-temp-dir|allow-all.*|no-.*))$/,
    lists: /^--((allow|deny)-(tool|url)|(available|excluded)-tools|secret-env-vars)$/,
  },
  mcp: {
    settings,
    files: (agent) => [join(homeOf(agent), 'mcp-config.json')],
    atLaunch: (argv) => ({ args: [`--additional-mcp-config=${JSON.stringify(settings(argv))}`] }),
    async install() {
      // `add` fails if the name exists.
      await runMcpCommand('copilot', 'remove', SERVER_NAME).catch(() => {});
      await runMcpCommand('copilot', 'add', SERVER_NAME, '--', ...MCP_ARGV);
    },
  },
  skills: (agent) => join(homeOf(agent), 'skills'),

  current: async (agent, { known }) => (await sessionsOf(agent))[0] ?? known,
  candidates: sessionsOf,
  read: (agent, id, since) => followLines(() => eventsFile(agent, id), since, newParser),
  hasHistory: (agent, id) => existsSync(eventsFile(agent, id)),
};
