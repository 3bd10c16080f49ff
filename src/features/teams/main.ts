// What the CLI does without a daemon: reading the files that it is given, and `--script`.
import { ConfigFile } from '../../core/config/config.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import type { Caller } from '../../protocol/frames.js';
import type { NewTeam } from '../../protocol/methods/team.js';
import { planLoad, planNew } from './plan.js';
import { scriptFor } from './script.js';

export { readLimited } from './read-file.js';

/** `team` is a new team, or the folder of one to load. */
export async function teamScript(
  team: NewTeam | string,
  caller: Caller,
): Promise<{ script: string; warnings: string[] }> {
  const setting = { caller, config: new ConfigFile().read() };
  const plan = await (typeof team === 'string' ? planLoad(team, setting) : planNew(team, setting));
  return { script: scriptFor(plan, workspaceOf(caller)), warnings: plan.warnings };
}
