// How an agent is started with nobody there, under each of `cs run --permissions`.
import { lstatSync } from 'node:fs';
import { outOfReach, parseJson, unless } from '../base/system/expected.js';
import { findProgram } from '../base/system/files.js';
import { templatePath } from '../base/system/installation.js';
import type { Permissions } from '../protocol/runs.js';
import { findFlag } from './arguments.js';
import { driverOf } from './drivers.js';
import type { AgentProcess } from './process.js';
import type { Profile } from './profile.js';
import { isTable, overlay } from './run-settings.js';

const UNCONFINED = 'use `--permissions own`, or `--permissions all` in a container';

const filledIn = (text: string) => text.replaceAll('{templates}', () => templatePath('run'));

/** Settings in a variable are laid over the person's own, which may name their provider. Unreadable ones are kept. */
function joined(own: string | undefined, value: string): string {
  const added = parseJson(value);
  if (!own || !isTable(added)) return value;
  const given = parseJson(own);
  return isTable(given) ? JSON.stringify(overlay(given, added)) : own;
}

/** For each launch, also one that resumes: under `confined` it makes temporary files that the result names. */
export function unattendedLaunch(
  profile: Profile,
  permissions: Permissions,
  agent: AgentProcess,
): { args: string[]; env: Record<string, string> } {
  const { run } = profile;
  const mode = permissions === 'own' ? undefined : run[permissions];
  const confined = permissions === 'confined' ? run.confined : undefined;
  const computed = confined && driverOf(profile)?.sandbox?.launch(confined.settings ?? {}, agent);
  const variables = Object.entries({ ...run.env, ...mode?.env }).map(([name, value]) => [
    name,
    joined(agent.env[name], filledIn(value)),
  ]);
  return {
    args: [...[...(run.args ?? []), ...(mode?.args ?? [])].map(filledIn), ...(computed?.args ?? [])],
    env: { ...Object.fromEntries(variables), ...computed?.env },
  };
}

/** Why the agent cannot work under those permissions here, with the remedy. `args` are those of its command line. */
export async function obstacleToPermissions(
  profile: Profile,
  permissions: Permissions,
  agent: AgentProcess,
  args: string[],
): Promise<string | undefined> {
  if (permissions === 'own') return undefined;
  const { name, run } = profile;
  const contrary = findFlag(args, run[permissions]?.contrary_args ?? []);
  if (contrary)
    return `\`${contrary}\` in the command line of ${name} conflicts with \`--permissions ${permissions}\`; take it out, or use \`--permissions own\``;
  if (permissions === 'all') return undefined;
  if (!run.confined) return `${name} has no sandbox that cs can confine it to; ${UNCONFINED}`;

  const needs = process.platform === 'linux' ? (run.confined.needs ?? []) : [];
  const absent = needs.filter((program) => !findProgram(program, agent.env.PATH ?? ''));
  if (absent.length > 0) {
    const packages = absent.map((program) => (program === 'bwrap' ? 'bubblewrap' : program)).join(' and ');
    return `the sandbox of ${name} cannot start without ${absent.join(' and ')} on the PATH; install ${packages}, or ${UNCONFINED}`;
  }
  const fault = await driverOf(profile)?.sandbox?.fault(run.confined.settings ?? {}, agent);
  if (!fault) return undefined;
  const mend = /bwrap|namespace/.test(fault) ? 'allow unprivileged user namespaces, or ' : '';
  return `the sandbox of ${name} does not work here (${fault}); ${mend}${UNCONFINED}`;
}

/**
 * Whether an untracked file is no work of the agent's. While a command runs, claude's sandbox holds names such as
 * `.bashrc` and `.mcp.json` in the worktree with empty, read-only files, and they stay if claude is killed.
 */
export function isSandboxPlaceholder(file: string): boolean {
  const stats = unless(outOfReach, () => lstatSync(file));
  return !!stats?.isFile() && stats.size === 0 && (stats.mode & 0o333) === 0;
}
