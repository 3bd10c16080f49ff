import { classify, type Reading } from '../agents/classify.js';
import { findComposer } from '../agents/composer.js';
import type { Profile } from '../agents/profile.js';
import { isShell } from '../system/processes.js';
import type { TabRecord } from '../tabs/record.js';
import type { Sight } from '../tabs/sight.js';

/** The agent that a message would reach. */
export interface Target {
  profile: Profile;
  reading: Reading;
  /** Known by its process, not only by the look of its screen. */
  identified: boolean;
}

/** An agent that has gone leaves its screen behind, over the wrapper script or the shell that started it. */
function isShellOrLeftover({ shell, foreground, pane }: Sight, record: TabRecord): boolean {
  return pane.dead || shell !== undefined || foreground.every(isShell) || foreground[0]?.group === record.agent?.group;
}

/** The running agent. Where the program cannot be told (`ssh host claude`), the `named` profile, or any that fits the screen. */
export function targetIn(sight: Sight, record: TabRecord, profiles: Profile[], named?: string): Target | undefined {
  if (sight.agent) return { profile: sight.agent.profile, reading: sight.agent.reading, identified: true };
  if (isShellOrLeftover(sight, record)) return undefined;
  const read = (profile: Profile) => ({ profile, reading: classify(sight.observation, profile), identified: false });
  const chosen = profiles.find(({ name }) => name === named);
  if (chosen) return read(chosen);
  const fitting = profiles.find(({ screen }) => screen && findComposer(sight.observation.screen, screen));
  return fitting && read(fitting);
}
