// The one plan behind the command, the script and the form. Making it changes nothing.

import { existsSync, lstatSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Git } from '../../base/git/git.js';
import { outOfReach, unless } from '../../base/system/expected.js';
import { isDirectory } from '../../base/system/files.js';
import type { Config } from '../../core/config/config.js';
import { DEFAULT_GROUP, planTab, presetNamed } from '../../core/tabs/plan.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { Caller } from '../../protocol/frames.js';
import type { NewTeam, Seat } from '../../protocol/methods/team.js';
import { canonical, expandHome } from '../../protocol/paths.js';
import { LOCAL } from '../../protocol/views.js';
import { checkBranchable } from '../../work/worktrees/project.js';
import { bootstrapFor, identityFor } from './manual.js';
import { readLimited } from './read-file.js';
import { type Problem, parseTeam, type Team } from './team-file.js';

export const CONFIG_FILE = 'config.toml';
export const BOOTSTRAP_FILE = 'bootstrap.md';
export const FOLDERS = ['tasks', 'journals', 'followups'];

export interface TeamPlan {
  dir: string;
  name: string;
  /** None of `files` may exist yet. Otherwise one that exists is left as it is. */
  isNew: boolean;
  /** By name, in the order of writing. */
  files: Record<string, string>;
  host: Seat;
  members: Seat[];
  warnings: string[];
}

/** Who asks, and on what settings. */
export interface Setting {
  caller: Caller;
  callerEnv?: Record<string, string>;
  config: Config;
}

export const teamDir = (dir: string, { cwd }: Caller): string => canonical(resolve(cwd, expandHome(dir)));

export const alreadyATeam = (dir: string, file: string): string =>
  `${dir} already has a ${file}, and a team is never overwritten; start it with \`cs terminal team load\`, or name another folder`;

export function checkIsTeam(dir: string): void {
  if (existsSync(join(dir, CONFIG_FILE))) return;
  throw new CsError(
    'failed',
    `${dir} has no ${CONFIG_FILE}; name a team's folder, or make one with \`cs terminal team new\``,
  );
}

export function checkUnwritten({ dir, files }: TeamPlan): void {
  const existing = Object.keys(files).findLast((name) => unless(outOfReach, () => lstatSync(join(dir, name))));
  if (existing) throw new CsError('failed', alreadyATeam(dir, existing));
}

/** The problems of a team file that depend on this machine. */
async function problemsHere({ members }: Team, { caller, callerEnv, config }: Setting): Promise<Problem[]> {
  const branchable = new Set<string>();
  for (const [index, { command, preset, restart, worktree }] of members.entries()) {
    let key = preset ? 'preset' : 'command';
    try {
      const node = preset && presetNamed(preset, config).node;
      if (node && node !== LOCAL)
        throw new CsError('failed', `it runs on the node "${node}"; a team is on one machine`);
      const { cwd, env } = planTab({ command, preset, restart, callerEnv }, caller, config);
      key = 'worktree';
      if (!worktree || branchable.has(cwd)) continue;
      await checkBranchable(new Git(cwd, env));
      branchable.add(cwd);
    } catch (error) {
      return [{ path: ['members', index, key], cause: toWireError(error).message }];
    }
  }
  return [];
}

function seatsOf(team: Team, dir: string): Pick<TeamPlan, 'host' | 'members'> {
  const group = team.tab_group ?? team.team_name;
  const members = team.members.map((member) => {
    const { handle, command, preset, env, worktree, restart, position } = member;
    const identity = command || preset ? identityFor(member, team, dir) : undefined;
    const worktreeSetup = worktree ? team.worktree_setup : undefined;
    return {
      name: handle,
      group,
      command,
      preset,
      env,
      mcpEnv: team.mcp_env,
      worktree,
      worktreeSetup,
      restart,
      position,
      identity,
    };
  });
  return {
    host: { name: team.host_handle, host: true, group: group === DEFAULT_GROUP ? 'host' : DEFAULT_GROUP },
    members,
  };
}

async function planFrom(
  dir: string,
  bytes: Buffer,
  source: string,
  setting: Setting,
  brief?: string,
): Promise<TeamPlan> {
  const { team, warnings } = await parseTeam(bytes, source, (parsed) => problemsHere(parsed, setting));
  const inTheWay = [dir, ...FOLDERS.map((name) => join(dir, name))].find(
    (path) => existsSync(path) && !isDirectory(path),
  );
  if (inTheWay)
    throw new CsError('failed', `${inTheWay} is a file where the team needs a folder; move it, or name another folder`);
  const files = { [BOOTSTRAP_FILE]: bootstrapFor(team, brief) };
  return { dir, name: team.team_name, isNew: false, files, ...seatsOf(team, dir), warnings };
}

export async function planNew({ dir, config, source, brief }: NewTeam, setting: Setting): Promise<TeamPlan> {
  if (brief?.includes('\0')) throw new CsError('failed', 'the brief holds a NUL character; save it as UTF-8 text');
  const bytes = Buffer.from(config, 'base64');
  const plan = await planFrom(teamDir(dir, setting.caller), bytes, source, setting, brief);
  // The file is written as given, with comments, and last, since it marks the folder as a team.
  return { ...plan, isNew: true, files: { ...plan.files, [CONFIG_FILE]: bytes.toString() } };
}

export async function planLoad(folder: string, setting: Setting): Promise<TeamPlan> {
  const dir = teamDir(folder, setting.caller);
  checkIsTeam(dir);
  const file = join(dir, CONFIG_FILE);
  return planFrom(dir, await readLimited(file), file, setting);
}
