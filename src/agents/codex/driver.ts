import { join } from 'node:path';
import type { Driver } from '../driver.js';
import { agentDir } from '../process.js';
import { withSubagentRequests } from '../subagent-requests.js';
import { mcp } from './mcp.js';
import { sandbox } from './sandbox.js';
import { currentThread, openThreads, readThread, rolloutOf, showsSubagent, threadsWrittenSince } from './threads.js';
import { GOAL } from './transcript.js';

export const codex: Driver = {
  homeVariables: ['CODEX_HOME'],
  markerVariables: /^CODEX_(SANDBOX.*|THREAD_ID|CI)$/,
  grammar: {
    choosers: /^(--last|--all|--include-non-interactive|-i|--image|--worktree)$/,
    switches:
      /^--(last|all|oss|search|yolo|full-auto|cloud|approve-for-me|worktree|(no|strict|include|dangerously)-.*)$/,
  },
  mcp,
  sandbox,
  skills: (agent) => join(agentDir(agent, 'CODEX_HOME', '.codex'), 'skills'),
  loginFile: (agent) => join(agentDir(agent, 'CODEX_HOME', '.codex'), 'auth.json'),
  offers: [
    { says: /Update available/, declines: /^Skip$/ },
    { says: /^Approaching rate limits/m, declines: /^Keep current model$/ },
    { says: /./, declines: /^Use existing model$/ },
  ],
  showsAnother: showsSubagent,

  current: (agent, { known }) => currentThread(agent, known),

  async candidates(agent, since) {
    const open = await openThreads(agent);
    return open.length > 0 ? open : threadsWrittenSince(agent, since);
  },
  anonymous: true,
  read: (agent, id, since) =>
    withSubagentRequests(readThread(agent, id, since), (subagent) =>
      subagent === GOAL ? async () => [] : readThread(agent, subagent, since),
    ),

  hasHistory: (agent, id) => rolloutOf(agent, id) !== undefined,
};
