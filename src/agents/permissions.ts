// How an agent is started with nobody there, under each of `cs run --permissions`.
import type { Permissions } from '../protocol/runs.js';
import type { AgentProcess } from './process.js';
import type { Profile } from './profile.js';

export function unattendedLaunch(
  _profile: Profile,
  _permissions: Permissions,
  _agent: AgentProcess,
): { args: string[]; env: Record<string, string> } {
  return { args: [], env: {} };
}

/** Why the agent cannot work under those permissions here, with the remedy. `args` are those of its command line. */
export async function obstacleToPermissions(
  _profile: Profile,
  _permissions: Permissions,
  _agent: AgentProcess,
  _args: string[],
): Promise<string | undefined> {
  return undefined;
}
