import { malformed, outOfReach, unless } from '../../base/system/expected.js';
import { readRange } from '../../base/system/files.js';
import type { Subject } from '../adapters/adapter.js';

/** What `cs` knows that can tell one agent's conversation from its neighbour's. */
export interface Clues {
  /** The conversation it was in when last asked, and when that was. */
  known?: string;
  askedAt: number;
  /** The file in which a message to this agent was last found. */
  transcript?: string;
  /** The conversations of other tabs. */
  taken: Set<string>;
  /** The pane's history and screen, without the composer. */
  shown(): Promise<string>;
}

/** Which words of an agent's command line choose a conversation or submit a prompt. */
export interface Grammar {
  /** Flags that do, with their value if they take one. */
  choosers: RegExp;
  /** Flags that take no value, and those that take any number. Any other takes one. */
  switches: RegExp;
  lists?: RegExp;
}

/** Where one kind of agent keeps its conversations. */
export interface Archive {
  /** The variable that moves it out of the home directory. */
  variable: string;
  grammar: Grammar;
  /** The id of the conversation that a running agent is in. */
  current(subject: Subject, clues: Clues): Promise<string | undefined>;
  /** Agents name a conversation before its first prompt, and refuse to resume one that has none. */
  hasHistory(subject: Subject, id: string): boolean;
  /** For an agent that takes prompts before it has loaded the conversation that it was told to resume. */
  timesLoaded?(subject: Subject, id: string): number;
  /** For an agent that loses conversations. `dir` is the tab's own. */
  protect?(subject: Subject, id: string, dir: string): void;
}

/** The JSON lines in a file's first `bytes`. */
export function leadingLines<Line>(file: string, bytes: number): Line[] {
  const texts = unless(outOfReach, () => readRange(file, 0, bytes).toString().split('\n')) ?? [];
  return texts.flatMap((text) => unless(malformed, (): Line => JSON.parse(text)) ?? []);
}
