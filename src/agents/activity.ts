export type Activity = 'idle' | 'busy' | 'dialog';

/** What an agent says about itself. */
export interface Report {
  source: string;
  activity: Activity;
  /** When it last changed, where the agent tells. */
  at?: number;
  /** It stays `busy` for as long as a subagent runs, so its `idle` means that all work is over. */
  coversSubagents?: boolean;
}
