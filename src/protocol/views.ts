// What scripts read from `--json`. Keys may be added; none may change.

import type { Hold } from './holds.js';
import type { Reason } from './reasons.js';

/** The name of this machine, wherever a node is named. */
export const LOCAL = 'local';

export const isoTime = (ms: number): string => new Date(ms).toISOString();

export type TabState = 'starting' | 'idle' | 'busy' | 'blocked' | 'unknown' | 'exited';

export interface TabView {
  session_id: string;
  name: string;
  group: string;
  pane: string;
  agent: string | null;
  state: TabState;
  hold: Hold | null;
  queue_depth: number;
  cwd: string;
  workspace: string;
  node: string;
  /** For a tab made over MCP: the name of the tab that made it, or `mcp` when that was no tab. */
  created_by: string | null;
  exit_code: number | null;
  /** How much of the model's context the conversation filled at its last request. */
  context_tokens: number | null;
  /** At a usage limit: when its queue goes on. Null too for a limit that only a person can lift. */
  resumes_at: string | null;
}

/** A pane that runs an agent, and is no tab. */
export interface AgentPane {
  pane: string;
  agent: string;
  cwd: string;
}

// biome-ignore format: a list of words
export const MESSAGE_STATES = [
  'queued', 'delivered', 'answered', 'failed', 'unconfirmed', 'cancelled', 'expired', 'dropped',
] as const;

export type MessageState = (typeof MESSAGE_STATES)[number];

/** Tokens. `input` includes what was cached. */
export interface Usage {
  input: number;
  output: number;
}

export interface MessageView {
  id: string;
  /** Null until an agent of its pool has taken it. */
  tab: string | null;
  /** The message's pool, or its tab's group. */
  group: string;
  from: string;
  text: string;
  state: MessageState;
  hold: Hold | null;
  /** While it waits: the message at the head of its queue, if that is another. `hold` is then that one's. */
  behind: string | null;
  reason: Reason | null;
  queued_at: string;
  delivered_at: string | null;
  reply: string | null;
  reply_source: 'transcript' | 'screen' | null;
  finished_at: string | null;
  /** Whether sending it again would repeat it. Null when that cannot be told. */
  seen_by_model: boolean | null;
  usage: Usage | null;
  /** The agent answered it and another prompt as one, so the reply may be to either. */
  shared: boolean;
  /** When a usage limit, a pause between tries, `--in` or `--at` lets it go on. */
  resumes_at: string | null;
  /** How many prompts the agent was given for it: its text, and each request to carry on or to try again. */
  turns: number;
  /** The `--dedupe-key`, or the key in a file of tasks. */
  key: string | null;
  /** The ids of the messages that it comes after. */
  after: string[];
  branch: string | null;
  /** The last run of its `--check`, with the end of the output. */
  check: { exit_code: number; output: string } | null;
  /** The reply, as `--choice` or `--schema` reads it. */
  value: unknown;
  /** The same as text, in which a number keeps every digit. */
  value_text: string | null;
  /** What `reason` does not say, such as the vendor's own words, or the files of a conflict. */
  detail: string | null;
  /** What a person should know of a task's work before merging it. */
  flags: Flag[];
  /** Where a task works, or where its work was kept. */
  worktree: string | null;
}

export const FLAG_KINDS = ['secret', 'large-file', 'tests', 'outside', 'strays', 'undoes', 'one-sided'] as const;

export interface Flag {
  kind: (typeof FLAG_KINDS)[number];
  detail: string;
}

/** Whom a message is for, in a sentence. */
export const recipientOf = ({ tab, group }: Pick<MessageView, 'tab' | 'group'>): string =>
  tab === null ? `the pool "${group}"` : `"${tab}"`;

/** What stands for a pool in a column of tabs' names. */
export const poolLabel = (group: string): string => `${group} (pool)`;

/** The counts are of the messages since the pool was last empty. */
export interface PoolView {
  group: string;
  workspace: string;
  waiting: number;
  under_way: number;
  succeeded: number;
  failed: number;
  /** How many agents of the group are running. */
  agents: number;
}

/** One prompt of a conversation, and all that the agent did for it. */
export interface TurnView {
  prompt: string;
  reply: string | null;
  outcome: 'answered' | 'running' | 'interrupted' | 'api-error' | 'rate-limit' | 'signed-out' | 'incomplete';
  started_at: string;
  finished_at: string | null;
  /** The receipt's id. Null for a prompt that was typed by hand. */
  message: string | null;
}

export interface Explanation {
  tab: TabView;
  /** What was observed, by the name of each signal. */
  signals: Record<string, string>;
  /** The hold that the next message meets, or that a new one would. */
  hold: Hold | null;
  release: string | null;
}
