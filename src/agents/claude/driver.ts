import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { listDir } from '../../base/system/files.js';
import type { Driver } from '../driver.js';
import { followLines, linesIn, textOfParts } from '../json-lines.js';
import { MCP_ARGV, mcpServers, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import { type AgentProcess, environmentOf } from '../process.js';
import { withSubagentRequests } from '../subagent-requests.js';
import { sandbox } from './sandbox.js';
import { backgroundJobs, configDir, reportOf, stateFile, statusOf } from './status.js';
import { type Line, newParser, newSubagentParser } from './transcript.js';

/** A transcript this large must hold a real prompt, not only commands such as /clear. */
const SURELY_USED_BYTES = 1024 * 1024;
const STOP_PATIENCE_MS = 15_000;

function transcriptOf(agent: AgentProcess, id: string): string | undefined {
  const projects = join(configDir(agent), 'projects');
  return listDir(projects)
    .map((project) => join(projects, project, `${id}.jsonl`))
    .find((file) => existsSync(file));
}

const isTalk = ({ type, isMeta, message }: Line) =>
  type === 'assistant' ||
  (type === 'user' && !isMeta && !/^<(local-)?command-/.test(textOfParts(message?.content ?? '')));

export const claude: Driver = {
  homeVariables: ['CLAUDE_CONFIG_DIR'],
  markerVariables: /^(CLAUDECODE|CLAUDE_PID|CLAUDE_CODE_(ENTRYPOINT|SSE_PORT|SESSION_ID|CHILD_SESSION|MESSAGING_.*))$/,
  grammar: {
    choosers: /^(-c|-r|--continue|--resume|--session-id|--fork-session|--from-pr|--teleport)$/,
    switches:
      /^(-[cp]|--(continue|fork-session|verbose|ide|chrome|bare|safe-mode|restricted|brief|print|bg|background|desktop|tmux|ax-screen-reader|(no|strict|disable|allow|dangerously|exclude|forward|include|replay)-.*))$/,
    lists: /^--(add-dir|(dis)?allowed(-t|T)ools|tools|mcp-config|betas|file)$/,
  },

  skills: (agent) => join(configDir(agent), 'skills'),
  asksBeforeComposer: true,
  limitDialog: { stops: /^Stop and wait/, says: ({ text }) => /^What do you want to do\?/m.test(text) },
  offers: [{ says: /^Resuming the full session/m, declines: /^Resume full session/ }],
  loginFile: (agent) => join(configDir(agent), '.credentials.json'),

  mcp: {
    settings: mcpServers,
    files: (agent) => [stateFile(agent)],
    // Without the `=`, the flag would take the words after it too.
    atLaunch: (argv) => ({ args: [`--mcp-config=${JSON.stringify(mcpServers(argv))}`] }),
    async install() {
      // `add` fails if the name exists, and `remove` fails if it does not.
      await runMcpCommand('claude', 'remove', '--scope', 'user', SERVER_NAME).catch(() => {});
      await runMcpCommand('claude', 'add', '--scope', 'user', SERVER_NAME, '--', ...MCP_ARGV);
    },
  },

  sandbox,
  report: reportOf,
  showsAnother: async (agent) => statusOf(agent)?.unwatched === true,
  current: async (agent, { known }) => statusOf(agent)?.sessionId ?? known,
  candidates: async (agent) => [statusOf(agent)?.sessionId ?? []].flat(),
  read: (agent, id, since) =>
    withSubagentRequests(
      followLines(() => transcriptOf(agent, id), since, newParser),
      (subagent) =>
        followLines(
          () => transcriptOf(agent, id)?.replace(/\.jsonl$/, `/subagents/agent-${subagent}.jsonl`),
          since,
          newSubagentParser,
        ),
    ),

  hasHistory(agent, id) {
    const file = transcriptOf(agent, id);
    return (
      !!file && (statSync(file).size > SURELY_USED_BYTES || linesIn<Line>(file, 0, SURELY_USED_BYTES).some(isTalk))
    );
  },

  async release(agent, id) {
    const jobId = backgroundJobs(agent).find(({ sessionId }) => sessionId === id)?.jobId;
    const [program = 'claude', ...script] = agent.program;
    const options = { env: environmentOf(agent), stdin: 'ignore', reject: false, timeout: STOP_PATIENCE_MS } as const;
    if (jobId) await execa(program, [...script, 'stop', jobId], options);
  },
};
