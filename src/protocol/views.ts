// What scripts read from `--json`. Keys may be added; none may change.

/** The name of this machine, wherever a node is named. */
export const LOCAL = 'local';

export const isoTime = (ms: number): string => new Date(ms).toISOString();

export type TabState = 'starting' | 'idle' | 'busy' | 'blocked' | 'unknown' | 'exited';

export type Hold = 'starting' | 'busy' | 'dialog' | 'draft' | 'stuck' | 'copy-mode' | 'no-agent' | 'unrecognized';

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
}

export type MessageState =
  'queued' | 'delivered' | 'answered' | 'failed' | 'unconfirmed' | 'cancelled' | 'expired' | 'dropped';

export interface MessageView {
  id: string;
  tab: string;
  from: string;
  text: string;
  state: MessageState;
  hold: Hold | null;
  /** While it waits: the message at the head of its queue, if that is another. `hold` is then that one's. */
  behind: string | null;
  reason: string | null;
  queued_at: string;
  delivered_at: string | null;
  reply: string | null;
  reply_source: 'transcript' | 'screen' | null;
}

export interface Explanation {
  tab: TabView;
  /** What was observed, by the name of each signal. */
  signals: Record<string, string>;
  /** The hold that the next message meets, or that a new one would. */
  hold: Hold | null;
  release: string | null;
}

/** Why each hold stands, and what releases it. */
export const HOLDS: Record<Hold, { cause: string; release: string }> = {
  starting: { cause: 'the program is still starting', release: 'wait for it to take input' },
  busy: { cause: 'the tab is busy', release: 'wait for the turn or the output to end, or send with --now' },
  dialog: { cause: 'the agent is showing a dialog', release: 'answer it in the tab, or with `cs terminal keys`' },
  draft: { cause: 'unsent text is in the tab', release: 'send or clear that text' },
  stuck: {
    cause: 'an earlier message, whose ID `cs explain` gives, is still in the composer',
    release: 'send it with `cs queue retry ID`, or clear it with `cs queue cancel ID`',
  },
  'copy-mode': {
    cause: 'someone is scrolling the pane, or its input is off',
    release: 'leave copy mode, or turn input on with `tmux select-pane -e`',
  },
  'no-agent': { cause: 'no agent is running in the tab', release: 'start one there, or use --submit shell' },
  unrecognized: {
    cause: "the screen is none that the agent's profile knows",
    release: 'bring the agent back to its composer, or extend its profile in the config',
  },
};
