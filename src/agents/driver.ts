import type { Report } from './activity.js';
import type { Grammar } from './arguments.js';
import type { Reader } from './events.js';
import type { McpSupport, Wiring } from './mcp-server.js';
import type { AgentProcess, Helpers } from './process.js';
import type { Table } from './run-settings.js';

/** What `cs` knows that can tell one agent's conversation from its neighbour's. */
export interface ConversationHints {
  /** The conversation it was in when last asked, and when that was. */
  known?: string;
  askedAt: number;
  /** The conversations of other tabs. */
  taken: Set<string>;
  title: string;
  /** The pane's history and screen, without the composer. */
  shown(): Promise<string>;
}

/** The dialog that an agent opens at a usage limit. */
interface LimitDialog {
  /** The one option that `cs` may choose, which spends nothing and keeps the model. */
  stops: RegExp;
  /** Tells the limit's dialog from others that have such an option. */
  says(dialog: { text: string; options: string[] }): boolean;
  /** The dialog suspends the turn, and the conversation shows no limit until it is answered. */
  inTurn?: boolean;
}

/** A dialog that an agent opens by itself between turns, to offer an update, another model or a summary. */
interface Offer {
  says: RegExp;
  /** The option that leaves everything as it is. */
  declines: RegExp;
}

/** The part of `cs run --permissions confined` that depends on the person's settings or on the machine. */
export interface Sandbox {
  /** Passes the profile's `settings` to the agent, and overrides the person's settings that would weaken the sandbox. */
  launch(settings: Table, agent: AgentProcess): Wiring;
  /** Tries the sandbox, with no model call, and says what went wrong. */
  fault(settings: Table, agent: AgentProcess): Promise<string | undefined>;
}

/**
 * All that is particular to one kind of agent, apart from its profile. A driver reads what the agent writes for its own
 * use, so that nothing is added to the agent's config, and adopted ones work too.
 */
export interface Driver {
  /** The variables that move its conversations out of the home directory. */
  homeVariables: string[];
  /** The variables that it sets for its children, which would make another agent think that it runs inside this one. */
  markerVariables: RegExp;
  grammar: Grammar;
  mcp: McpSupport;
  sandbox?: Sandbox;
  /** The folder in which it looks for its user's skills. */
  skills(agent: AgentProcess): string;
  /** For an agent that asks about each new folder: the file whose presence says that it trusts `dir`. */
  trustFile?(agent: AgentProcess, dir: string): string;
  /** For an agent that also starts in a folder which it was told not to trust. */
  trusts?(agent: AgentProcess, dir: string): boolean;
  /** Variables that keep it from asking about a task's new worktree. */
  worktreeEnv?: Record<string, string>;
  /** In a new conversation, no start-up dialog comes after its composer, so a task's prompt need not wait for one. */
  asksBeforeComposer?: boolean;
  limitDialog?: LimitDialog;
  offers?: Offer[];
  /** What a dialog shows in place of its question while one of its options is selected. */
  optionPreview?: RegExp;
  /** Changes when someone signs in, unless the login is in the system's keychain. */
  loginFile?(agent: AgentProcess): string;
  helpers?: Helpers;
  report?(agent: AgentProcess): Report | undefined;
  /** Whether the composer over this `footer` is another conversation's, where the screen alone cannot tell. */
  showsAnother?(agent: AgentProcess, footer: string): Promise<boolean>;

  /** The id of the conversation that a running agent is in. */
  current(agent: AgentProcess, hints: ConversationHints): Promise<string | undefined>;
  /** The conversations that a prompt could have gone into, if the agent was given it at `since`. */
  candidates(agent: AgentProcess, since: number): Promise<string[]>;
  /** The candidates may belong to another process, so two agents are told apart by what they were sent, and when. */
  anonymous?: boolean;
  read(agent: AgentProcess, conversation: string, since: number): Reader;

  /** For an agent that names a conversation before its first prompt, and refuses to resume one that has none. */
  hasHistory?(agent: AgentProcess, conversation: string): boolean;
  /** For an agent that takes prompts before it has loaded the conversation that it was told to resume. */
  timesLoaded?(agent: AgentProcess, conversation: string): number;
  /** For an agent that loses conversations. `dir` is the tab's own. */
  protect?(agent: AgentProcess, conversation: string, dir: string): void;
  /** For an agent that can keep a conversation running outside the pane, where it could not be resumed. */
  release?(agent: AgentProcess, conversation: string): Promise<void>;
}
