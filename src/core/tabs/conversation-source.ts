import type { Driver } from '../../agents/driver.js';
import { driverOf } from '../../agents/drivers.js';
import type { ConversationEvent } from '../../agents/events.js';
import { type AgentProcess, environmentOf } from '../../agents/process.js';
import type { Profile } from '../../agents/profile.js';
import { isShellTab } from './command-line.js';
import type { Conversation, TabRecord } from './record.js';
import type { Snapshot } from './snapshot.js';

export type SeenAgent = NonNullable<Snapshot['agent']>;

export interface ConversationSource {
  driver: Driver;
  agent: AgentProcess;
}

const HOUR_MS = 3_600_000;
const REACHES_MS = [HOUR_MS, 24 * HOUR_MS, 30 * 24 * HOUR_MS, Number.POSITIVE_INFINITY];

export function runningSource({ profile, place }: SeenAgent): ConversationSource | undefined {
  const driver = driverOf(profile);
  return driver && { driver, agent: place };
}

/** The source for a tab's last agent, which may have exited. */
export function storedSource(
  { conversation, env, adopted }: Pick<TabRecord, 'conversation' | 'env' | 'adopted'>,
  profiles: Profile[],
): ConversationSource | undefined {
  const profile = profiles.find(({ name }) => name === conversation?.agent);
  const driver = profile && driverOf(profile);
  if (!driver || !conversation) return undefined;
  const { program = [], cwd } = conversation;
  return { driver, agent: { pids: [], program, cwd, env: { ...(adopted ? process.env : env), ...conversation.env } } };
}

/** Reads further and further back, until there is `enough` or no more. */
export async function readBack(
  { driver, agent }: ConversationSource,
  id: string,
  now: number,
  enough: (events: ConversationEvent[]) => boolean,
): Promise<ConversationEvent[]> {
  let events: ConversationEvent[] = [];
  for (const reach of REACHES_MS) {
    events = await driver.read(agent, id, Math.max(0, now - reach))();
    if (enough(events)) break;
  }
  return events;
}

/** Prefers the agent's usual name, since the process often runs a file deep inside a package. */
function argvOf({ profile, process: { argv } }: SeenAgent): string[] {
  const program = argv.findIndex((word) => profile.program?.test(word));
  return profile.tested && program >= 0 ? [profile.name, ...argv.slice(program + 1)] : argv;
}

/** The record of the conversation that this agent is in, as far as is known without asking it. */
export function conversationOf(record: TabRecord, agent: SeenAgent): Conversation {
  const { profile, place, process } = agent;
  const earlier = record.conversation;
  if (earlier?.pid === process.pid) return { ...earlier, program: place.program, left: undefined };
  const variables = ['HOME', ...(driverOf(profile)?.homeVariables ?? [])];
  const env = Object.entries(environmentOf(place)).filter(
    (entry): entry is [string, string] => variables.includes(entry[0]) && entry[1] !== undefined,
  );
  const launchedWith = earlier?.agent === profile.name && earlier.pid === undefined ? earlier : undefined;
  return {
    agent: profile.name,
    id: launchedWith?.id,
    pid: process.pid,
    loadedBefore: launchedWith?.loadedBefore,
    contextTokens: launchedWith?.contextTokens,
    cwd: place.cwd || record.cwd,
    env: Object.fromEntries(env),
    program: place.program,
    argv: isShellTab(record) ? (launchedWith?.argv ?? argvOf(agent)) : undefined,
  };
}

export const movedTo = (conversation: Conversation, id: string | undefined): Conversation =>
  conversation.id === id ? conversation : { ...conversation, id, contextTokens: undefined };
