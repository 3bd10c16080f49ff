// Opencode 1 and 2 have one command and one database file, and other tables in it.
import type { ConversationEvent } from '../events.js';
import type { AgentProcess } from '../process.js';
import { query, versionOf } from './database.js';
import * as first from './transcript.js';
import * as second from './transcript-2.js';

export interface Storage {
  sessions: string;
  messages: string;
  /** The start of the last prompt of `session`, as SQL. */
  lastPrompt: string;
  read(name: string, agent: AgentProcess, session: string, since: number): Promise<ConversationEvent[]>;
}

const FIRST: Storage = {
  sessions: 'session',
  messages: 'message',
  lastPrompt: `select substr(json_extract(part.data, '$.text'), 1, 1000) from message join part on part.message_id = message.id
    where message.session_id = session.id and json_extract(message.data, '$.role') = 'user'
      and json_extract(part.data, '$.type') = 'text' and json_extract(part.data, '$.synthetic') is null
    order by message.time_created desc limit 1`,
  read: async (name, agent, session, since) =>
    first.eventsOf(await query(name, agent, first.messagesQuery(session, since))),
};

const SECOND: Storage = {
  sessions: 'session_v2',
  messages: 'session_message',
  lastPrompt: `select substr(json_extract(data, '$.text'), 1, 1000) from session_message
    where session_id = session.id and type = 'user' order by seq desc limit 1`,
  read: async (name, agent, session, since) =>
    second.eventsOf(await query(name, agent, second.messagesQuery(session, since))),
};

/** An agent that is starting may be about to add its tables. */
const KNOWN_FOR_MS = 10_000;
const known = new Map<number | undefined, { storage: Storage; at: number }>();

export async function storageOf(name: string, agent: AgentProcess): Promise<Storage> {
  for (const [pid, { at }] of known) if (Date.now() - at > KNOWN_FOR_MS) known.delete(pid);
  const [pid] = agent.pids;
  const recent = known.get(pid);
  if (recent) return recent.storage;
  const tables = await query<{ name: string }>(
    name,
    agent,
    `select name from sqlite_master where name in ('message', 'session_v2')`,
  );
  const isSecond =
    tables.length > 1 ? (await versionOf(name, agent)) >= 2 && name === 'opencode' : tables[0]?.name === 'session_v2';
  const storage = isSecond ? SECOND : FIRST;
  if (pid && tables.length > 0) known.set(pid, { storage, at: Date.now() });
  return storage;
}
