import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { pause } from '../../base/system/async.js';
import { outOfReach, unless } from '../../base/system/expected.js';
import { modifiedAt } from '../../base/system/files.js';
import { filesBeingWritten } from '../../base/system/processes.js';
import type { ConversationEvent, Reader } from '../events.js';
import { followLines, linesIn } from '../json-lines.js';
import { type AgentProcess, agentDir } from '../process.js';
import { GOAL, type Line, newParser } from './transcript.js';

const HEADER_BYTES = 256 * 1024;
const TAIL_BYTES = 256 * 1024;
/** File times are coarser than the clock. */
const FILE_TIME_SLACK_MS = 2000;
const MOMENT_MS = 150;
const MOST_REMEMBERED = 1000;

/** Rollouts by thread, as finding one means listing all that were ever written. */
const remembered = new Map<string, { file: string; ofSubagent?: boolean; names?: string[] }>();

interface Header {
  payload?: {
    source?: { subagent?: { thread_spawn?: { agent_nickname?: string; agent_path?: string } } };
    /** A side chat. */
    attached_thread?: boolean;
  };
}

/** A thread's lock is open from its start, and its rollout from its first prompt. */
const threadOf = (file: string) => file.match(/(?:thread-writer-locks\/|rollout-[^/]*-)([\da-f-]{36})\.\w+$/)?.[1];
const isRollout = (file: string) => file.endsWith('.jsonl') && threadOf(file) !== undefined;

function everyRollout(agent: AgentProcess): string[] {
  const sessions = join(agentDir(agent, 'CODEX_HOME', '.codex'), 'sessions');
  const names = unless(outOfReach, () => readdirSync(sessions, { recursive: true, encoding: 'utf8' })) ?? [];
  return names.filter(isRollout).map((name) => join(sessions, name));
}

function isSubagents(file: string): boolean {
  const thread = threadOf(file) ?? '';
  if (remembered.get(thread)?.ofSubagent === undefined) {
    const [header] = linesIn<Header>(file, 0, HEADER_BYTES);
    if (remembered.size >= MOST_REMEMBERED) remembered.clear();
    const { source, attached_thread = false } = header?.payload ?? {};
    const { agent_nickname, agent_path } = source?.subagent?.thread_spawn ?? {};
    const names = [agent_nickname, agent_path].flatMap((name) => name || []);
    remembered.set(thread, { file, ofSubagent: header && (source?.subagent !== undefined || attached_thread), names });
  }
  return remembered.get(thread)?.ofSubagent ?? false;
}

export function rolloutOf(agent: AgentProcess, thread: string): string | undefined {
  const known = remembered.get(thread)?.file;
  return known && existsSync(known) ? known : everyRollout(agent).find((file) => threadOf(file) === thread);
}

function mainThreads(files: string[]): string[] {
  const subagents = files.filter((file) => isRollout(file) && isSubagents(file)).map(threadOf);
  const threads = files.sort((a, b) => modifiedAt(b) - modifiedAt(a)).flatMap((file) => threadOf(file) ?? []);
  return [...new Set(threads)].filter((thread) => !subagents.includes(thread));
}

/** Newest first, including threads from before a /clear. Empty under codex's shared background server. */
export const openThreads = async (agent: AgentProcess): Promise<string[]> =>
  mainThreads((await filesBeingWritten(agent.pids)).filter(threadOf));

/** Codex opens other threads' files for a moment, as when it lists them, so a change counts only if it lasts. */
export async function currentThread(agent: AgentProcess, known: string | undefined): Promise<string | undefined> {
  const before = await openThreads(agent);
  if ((before[0] ?? known) === known) return known;
  await pause(MOMENT_MS);
  return (await openThreads(agent)).find((thread) => before.includes(thread)) ?? known;
}

const NAME_LIKE = /^(\p{Lu}[\p{L}-]+( the \w+)?|\/root\/\S+)$/u;

/** A subagent's view is like the main thread's, but for the subagent's name among the items of the footer. */
export async function showsSubagent(agent: AgentProcess, footer: string): Promise<boolean> {
  const items = footer.split(/·|\s\s|\n/).map((item) => item.replace(/\[.*|`/g, '').trim());
  const names = items.filter((item) => item !== 'Main' && NAME_LIKE.test(item));
  if (names.length === 0) return false;
  await openThreads(agent);
  return [...remembered.values()].some((thread) => thread.names?.some((name) => names.includes(name)));
}

export const threadsWrittenSince = (agent: AgentProcess, since: number): string[] =>
  mainThreads(everyRollout(agent).filter((file) => modifiedAt(file) >= since - FILE_TIME_SLACK_MS));

/** When a subagent came to rest, if it has since it was last given work. */
function restedAt(file: string, since: number): number | undefined {
  const size = unless(outOfReach, () => statSync(file).size) ?? 0;
  const tail = linesIn<Line & { timestamp: string }>(file, Math.max(0, size - TAIL_BYTES), TAIL_BYTES);
  const last = tail.findLast(({ payload }) => /^(task_started|task_complete|turn_aborted)$/.test(payload?.type ?? ''));
  const at = last && last.payload.type !== 'task_started' ? Date.parse(last.timestamp) : 0;
  return at >= since ? at : undefined;
}

/** A thread does not record that a subagent was interrupted or given more work, so their rollouts are read too. */
export function readThread(agent: AgentProcess, thread: string, since: number): Reader {
  const own = followLines(() => rolloutOf(agent, thread), since, newParser);
  const rollouts = new Map<string, string | undefined>();
  return async () => {
    const events = await own();
    const running = new Map<string, number>();
    let calledAt = since;
    for (const event of events) {
      if (event.type === 'tool-call') calledAt = event.at;
      if (event.type === 'subagent-started' && event.id !== GOAL) running.set(event.id, calledAt);
      if (event.type === 'subagent-ended') running.delete(event.id);
    }
    const ended = [...running].flatMap(([id, startedAt]): ConversationEvent[] => {
      const file = rollouts.get(id) ?? rolloutOf(agent, id);
      rollouts.set(id, file);
      const at = file && restedAt(file, startedAt);
      return at ? [{ type: 'subagent-ended', id, at }] : [];
    });
    return [...events, ...ended];
  };
}
