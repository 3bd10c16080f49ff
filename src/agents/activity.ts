export type Activity = 'idle' | 'busy' | 'dialog';

/** What an agent says about itself. */
export interface Report {
  source: string;
  activity: Activity;
  /** When it last changed, where the agent tells. */
  at?: number;
  /** The agent reports `busy` while a subagent runs, so its `idle` means that all work is over. */
  coversSubagents?: boolean;
}
