import { join } from 'node:path';
import { execa } from 'execa';
import { parseJson } from '../../base/system/expected.js';
import { programName } from '../../base/system/processes.js';
import type { Driver } from '../driver.js';
import type { ConversationEvent } from '../events.js';
import { fingerprint, promptStart, shownLast } from '../fingerprint.js';
import { type Argv, MCP_ARGV, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import type { AgentProcess } from '../process.js';
import { isOver, requestOf, runningSubagents, worksOf } from '../work.js';
import { dataDir, query } from './database.js';
import { configDir, missingRules } from './permissions.js';
import { type Storage, storageOf } from './storage.js';
import { sqlText } from './transcript.js';

interface Session {
  id: string;
  title: string;
  lastPrompt: string | null;
}

const MOST_CANDIDATES = 40;
const REPORTING_MS = 10_000;

const sessionsQuery = ({ sessions, lastPrompt }: Storage, directory: string, known = '') => `
  select id, title, (${lastPrompt}) as lastPrompt
  from (select id, coalesce(title, '') as title from ${sessions}
    where parent_id is null and (directory = ${sqlText(directory)} or id = ${sqlText(known)})
    order by time_updated desc limit ${MOST_CANDIDATES}) as session`;

/** A subagent that was cancelled never reports, so one whose own session has been at rest for a while has ended. */
async function readSession(name: string, agent: AgentProcess, id: string, since: number): Promise<ConversationEvent[]> {
  const { read } = await storageOf(name, agent);
  const eventsIn = (session: string) => read(name, agent, session, since);
  const events = await eventsIn(id);
  for (const subagent of runningSubagents(events)) {
    const own = await eventsIn(subagent);
    const last = worksOf(own).at(-1);
    events.push(...requestOf(subagent, own));
    if (last && isOver(last) && Date.now() - last.lastAt > REPORTING_MS)
      events.push({ type: 'subagent-ended', id: subagent, at: last.lastAt });
  }
  return events;
}

const settings = (command: Argv) => ({ mcp: { [SERVER_NAME]: { type: 'local', command, enabled: true } } });

/** What differs in a fork. Its folders and variables go by its `name`. */
interface Fork {
  name: string;
  /** Finds a session's title in the terminal's. */
  topic: RegExp;
  /** A part of its home screen, where /new leads. */
  logo: string;
}

function serverInVariable(name: string, agent: AgentProcess) {
  const variable = `${name.toUpperCase()}_CONFIG_CONTENT`;
  const own = parseJson<{ mcp?: object; permission?: object | string }>(agent.env[variable] ?? '{}');
  if (!own) return {};
  const mcp = { ...own.mcp, ...settings(MCP_ARGV).mcp };
  const given = typeof own.permission === 'string' ? { '*': own.permission } : own.permission;
  const permission = { ...given, ...missingRules(name, agent) };
  return {
    env: { [variable]: JSON.stringify({ ...own, mcp, ...(Object.keys(permission).length > 0 && { permission }) }) },
  };
}

async function install(name: string): Promise<void> {
  // Version 2 would write to the project's settings.
  const { stdout } = await execa(name, ['mcp', 'add', '--help'], { reject: false, stdin: 'ignore' });
  await runMcpCommand(name, 'add', ...(stdout?.match(/--global\b/) ?? []), SERVER_NAME, '--', ...MCP_ARGV);
}

const isServer = (argv: string[]) => argv[1] === 'serve' && argv.includes('--stdio');
const isGit = (argv: string[]) => programName({ argv }) === 'git';
const isSnapshot = (argv: string[]) => isGit(argv) && /--git-dir .*\/(opencode|kilo)\/snapshot\//.test(argv.join(' '));

export const driverFor = ({ name, topic: inTitle, logo }: Fork): Driver => ({
  homeVariables: ['XDG_DATA_HOME', `${name.toUpperCase()}_DB`],
  markerVariables: new RegExp(`^${name.toUpperCase()}(_PID|_SESSION_ID)?$`),
  grammar: {
    choosers: /^(-c|-s|--continue|--session|--fork|--prompt)$/,
    switches: /^(-c|--(continue|fork|pure|print-logs|mdns|auto|standalone|mini|no-replay|cloud-fork))$/,
    lists: /^--cors$/,
    takesDirectory: true,
  },

  mcp: {
    settings,
    // The variable is inherited by other tabs, so the server in it takes its identity from the environment.
    atLaunch: (_argv, agent) => serverInVariable(name, agent),
    missingRules: (agent) => missingRules(name, agent),
    files: (agent) => ['json', 'jsonc'].map((ending) => join(configDir(name, agent), `${name}.${ending}`)),
    install: () => install(name),
  },

  skills: (agent) => join(configDir(name, agent), 'skills'),
  loginFile: (agent) => join(dataDir(name, agent), 'auth.json'),
  optionPreview: /^This will always allow\b/m,
  // Opencode runs a server, and takes snapshots with git even after a turn.
  helpers: { withGroup: (argv) => isServer(argv) || isSnapshot(argv), alone: isGit },

  // Nothing says which process has which session, so it is the one whose title and last prompt the pane shows.
  async current(agent, { known, taken, title, shown }) {
    const all = await query<Session>(name, agent, sessionsQuery(await storageOf(name, agent), agent.cwd, known));
    const topic = title.match(inTitle)?.[1];
    const free = all.filter(({ id }) => id === known || !taken.has(id));
    const titled = free.filter((session) => !topic || session.title.startsWith(topic));
    const screen = await shown();
    const prompted = shownLast(titled, fingerprint(screen.replaceAll('┃', '')), (one) =>
      promptStart(one.lastPrompt ?? ''),
    );
    const fitting = prompted.length === 0 && topic ? titled : prompted;
    if (fitting.some(({ id }) => id === known)) return known;
    if (fitting.length === 1) return fitting[0]?.id;
    return !topic && screen.includes(logo) ? undefined : known;
  },

  async candidates(agent, since) {
    const { sessions, messages } = await storageOf(name, agent);
    const sql = `select id from ${sessions} as session where parent_id is null
      and exists (select 1 from ${messages} where session_id = session.id and time_created >= ${Math.floor(since)})`;
    return (await query<Session>(name, agent, sql)).map(({ id }) => id);
  },
  anonymous: true,
  read: (agent, id, since) => () => readSession(name, agent, id, since),
});

export const opencode = driverFor({ name: 'opencode', topic: /^OC \| (.+?)(\.\.\.|…)?$/, logo: '█▀▀█' });
