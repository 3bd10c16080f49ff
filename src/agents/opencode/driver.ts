import { join } from 'node:path';
import { parseJson } from '../../base/system/expected.js';
import type { Driver } from '../driver.js';
import type { ConversationEvent } from '../events.js';
import { fingerprint, promptStart, shownLast } from '../fingerprint.js';
import { type Argv, MCP_ARGV, runMcpCommand, SERVER_NAME } from '../mcp-server.js';
import { type AgentProcess, agentDir } from '../process.js';
import { isOver, worksOf } from '../work.js';
import { query } from './database.js';
import { eventsOf, messagesQuery, type Row, sqlText } from './transcript.js';

interface Session {
  id: string;
  title: string;
  lastPrompt: string | null;
}

const MOST_CANDIDATES = 40;
const REPORTING_MS = 10_000;

const sessionsQuery = (directory: string, known = '') => `
  select id, title,
    (select substr(json_extract(part.data, '$.text'), 1, 1000) from message join part on part.message_id = message.id
      where message.session_id = session.id and json_extract(message.data, '$.role') = 'user'
        and json_extract(part.data, '$.type') = 'text' and json_extract(part.data, '$.synthetic') is null
      order by message.time_created desc limit 1) as lastPrompt
  from (select id, title from session where parent_id is null and (directory = ${sqlText(directory)} or id = ${sqlText(known)})
    order by time_updated desc limit ${MOST_CANDIDATES}) as session`;

/** A subagent that was cancelled never reports, so one whose own session has been at rest for a while has ended. */
async function readSession(name: string, agent: AgentProcess, id: string, since: number): Promise<ConversationEvent[]> {
  const eventsIn = async (session: string) => eventsOf(await query<Row>(name, agent, messagesQuery(session, since)));
  const events = await eventsIn(id);
  for (const subagent of new Set(worksOf(events).flatMap(({ subagents }) => [...subagents]))) {
    const last = worksOf(await eventsIn(subagent)).at(-1);
    if (last && isOver(last) && Date.now() - last.lastAt > REPORTING_MS)
      events.push({ type: 'subagent-ended', id: subagent, at: last.lastAt });
  }
  return events;
}

const settings = (command: Argv) => ({ mcp: { [SERVER_NAME]: { type: 'local', command, enabled: true } } });

/** What differs in a fork. Its folders and variables go by its `name`. */
export interface Fork {
  name: string;
  /** Finds a session's title in the terminal's. */
  topic: RegExp;
  /** A part of its home screen, where /new leads. */
  logo: string;
}

function serverInVariable(variable: string, env: Record<string, string>) {
  const own = parseJson<{ mcp?: object }>(env[variable] ?? '{}');
  if (!own) return {};
  const mcp = { ...own.mcp, ...settings(MCP_ARGV).mcp };
  return { env: { [variable]: JSON.stringify({ ...own, mcp }) } };
}

const configDir = (name: string, agent: AgentProcess) => join(agentDir(agent, 'XDG_CONFIG_HOME', '.config'), name);

export const driverFor = ({ name, topic: inTitle, logo }: Fork): Driver => ({
  homeVariables: ['XDG_DATA_HOME', `${name.toUpperCase()}_DB`],
  markerVariables: new RegExp(`^${name.toUpperCase()}(_PID)?$`),
  grammar: {
    choosers: /^(-c|-s|--continue|--session|--fork|--prompt)$/,
    switches: /^(-c|--(continue|fork|pure|print-logs|mdns|auto))$/,
    takesDirectory: true,
  },

  mcp: {
    settings,
    // The variable is inherited by other tabs, so the server in it takes its identity from the environment.
    atLaunch: (_argv, env) => serverInVariable(`${name.toUpperCase()}_CONFIG_CONTENT`, env),
    files: (agent) => ['json', 'jsonc'].map((ending) => join(configDir(name, agent), `${name}.${ending}`)),
    install: () => runMcpCommand(name, 'add', SERVER_NAME, '--', ...MCP_ARGV),
  },

  skills: (agent) => join(configDir(name, agent), 'skills'),

  // Nothing says which process has which session, so it is the one whose title and last prompt the pane shows.
  async current(agent, { known, taken, title, shown }) {
    const all = await query<Session>(name, agent, sessionsQuery(agent.cwd, known));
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
    const sql = `select id from session where parent_id is null
      and exists (select 1 from message where session_id = session.id and time_created >= ${Math.floor(since)})`;
    return (await query<Session>(name, agent, sql)).map(({ id }) => id);
  },
  anonymous: true,
  read: (agent, id, since) => () => readSession(name, agent, id, since),
});

export const opencode = driverFor({ name: 'opencode', topic: /^OC \| (.+?)(\.\.\.|…)?$/, logo: '█▀▀█' });
