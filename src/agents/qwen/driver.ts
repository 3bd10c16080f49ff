import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson } from '../../base/system/expected.js';
import { listDir, modifiedAt, readText } from '../../base/system/files.js';
import type { Driver } from '../driver.js';
import { followLines } from '../json-lines.js';
import { MCP_ARGV, mcpServers, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import { type AgentProcess, agentDir, environmentOf } from '../process.js';
import { newParser } from './transcript.js';

const homeOf = (agent: AgentProcess) => agentDir(agent, 'QWEN_HOME', '.qwen');

const chatsOf = (agent: AgentProcess) =>
  join(
    environmentOf(agent).QWEN_RUNTIME_DIR || homeOf(agent),
    'projects',
    agent.cwd.replace(/[^a-zA-Z0-9]/g, '-'),
    'chats',
  );

const chatFile = (agent: AgentProcess, id: string) => join(chatsOf(agent), `${id}.jsonl`);

/** Qwen writes a pid file beside each conversation, and leaves those of ended processes. */
function sessionOf(agent: AgentProcess): string | undefined {
  const dir = chatsOf(agent);
  const notes = listDir(dir).flatMap((name) =>
    name.endsWith('.runtime.json') ? { file: join(dir, name), at: modifiedAt(join(dir, name)) } : [],
  );
  for (const { file } of notes.sort((a, b) => b.at - a.at)) {
    const { pid = 0, session_id } = parseJson<{ pid?: number; session_id?: string }>(readText(file) ?? '') ?? {};
    if (agent.pids.includes(pid)) return session_id;
  }
  return undefined;
}

export const qwen: Driver = {
  homeVariables: ['QWEN_HOME', 'QWEN_RUNTIME_DIR'],
  markerVariables: /^QWEN_CODE(_NO_RELAUNCH|_SESSION_ID)?$/,
  grammar: {
    choosers: /^(-c|-r|-i|--(continue|resume|session-id|fork-session|prompt-interactive))$/,
    switches:
      /^(-[cdsyl]|--(continue|fork-session|debug|sandbox|yolo|bare|safe-mode|insecure|screen-reader|acp|telemetry(-log-prompts)?|chat-recording|experimental-lsp|restore-ask-user-question|list-extensions|openai-logging|include-partial-messages|no-.*))$/,
    lists:
      /^(-e|--(extensions|include-directories|add-dir|allowed-.*|(core|exclude)-tools|fallback-model|disabled-slash-commands))$/,
  },
  mcp: {
    settings: mcpServers,
    files: (agent) => [join(homeOf(agent), 'settings.json')],
    atLaunch: (argv) => ({ args: [`--mcp-config=${JSON.stringify(mcpServers(argv))}`] }),
    install: () => runMcpCommand('qwen', 'add', '--scope', 'user', SERVER_NAME, ...MCP_ARGV),
  },
  loginFile: (agent) => join(homeOf(agent), 'oauth_creds.json'),
  skills: (agent) => join(homeOf(agent), 'skills'),

  current: async (agent, { known }) => sessionOf(agent) ?? known,
  candidates: async (agent) => [sessionOf(agent) ?? []].flat(),
  read: (agent, id, since) => followLines(() => chatFile(agent, id), since, newParser),
  hasHistory: (agent, id) => existsSync(chatFile(agent, id)),
};
