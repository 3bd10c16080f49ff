import { classify, type Reading } from '../../../agents/classify.js';
import { profileByScreen } from '../../../agents/identify.js';
import type { Profile } from '../../../agents/profile.js';
import { isShell } from '../../../base/system/processes.js';
import type { TabRecord } from '../../tabs/record.js';
import type { Snapshot } from '../../tabs/snapshot.js';

/** The agent that a message would reach. */
export interface Target {
  profile: Profile;
  reading: Reading;
  /** Known by its process, not only by the look of its screen. */
  identified: boolean;
}

/** An agent that has gone leaves its screen behind, over the wrapper script or the shell that started it. */
function isShellOrLeftover({ shell, foreground, pane }: Snapshot, record: TabRecord): boolean {
  return pane.dead || shell !== undefined || foreground.every(isShell) || foreground[0]?.group === record.agent?.group;
}

/** The running agent. Where the program cannot be told (`ssh host claude`), the `named` profile, or any that fits the screen. */
export function targetIn(
  snapshot: Snapshot,
  record: TabRecord,
  profiles: Profile[],
  named?: string,
): Target | undefined {
  if (snapshot.agent) return { profile: snapshot.agent.profile, reading: snapshot.agent.reading, identified: true };
  if (snapshot.unprofiled || isShellOrLeftover(snapshot, record)) return undefined;
  const read = (profile: Profile) => ({ profile, reading: classify(snapshot.observation, profile), identified: false });
  const chosen = profiles.find(({ name }) => name === named);
  if (chosen) return read(chosen);
  const fitting = profileByScreen(snapshot.observation, profiles);
  return fitting && read(fitting);
}
