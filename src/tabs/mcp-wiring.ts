import type { Profile } from '../agents/profile.js';
import type { Config } from '../config/config.js';
import type { TabRecord } from './record.js';

export interface Wiring {
  env: Record<string, string>;
  /** For the agent that the tab launches. */
  args: string[];
}

export function mcpWiring(
  _record: TabRecord,
  _profile: Profile | undefined,
  _config: Config,
  _tmuxSocket: string,
): Wiring {
  return { env: {}, args: [] };
}
