// What the form holds, and the team file that it stands for.
import { readFileSync } from 'node:fs';
import { split } from 'shlex';
import { stringify } from 'smol-toml';
import { parseToml } from '../config/toml.js';
import { CsError } from '../protocol/errors.js';
import type { NewTeam } from '../protocol/methods/team.js';
import { orUndefined } from '../system/files.js';
import type { Member, Team } from '../teams/team-file.js';
import { slugOf } from '../worktrees/worktree.js';

export interface MemberDraft {
  handle: string;
  command: string;
  preset: string;
  role: string;
  /** Assignments, as in a shell. */
  env: string;
  lead: boolean;
  worktree: boolean;
}

export interface TeamDraft {
  name: string;
  folder: string;
  host: string;
  brief: string;
  grid: boolean;
  members: MemberDraft[];
}

export function memberDraft({
  handle = '',
  command = '',
  role = '',
  is_lead = false,
  worktree = false,
}: Partial<Member>): MemberDraft {
  return { handle, command, preset: '', role, env: '', lead: is_lead, worktree };
}

const draftOf = (name: string, members: Partial<Member>[]): TeamDraft => ({
  ...{ name, folder: '', host: '@@Host', brief: '' },
  grid: members.some(({ position }) => position),
  members: members.map(memberDraft),
});

export const blankDraft = (): TeamDraft => draftOf('', [{ handle: '@@Lead', command: 'claude', is_lead: true }]);

export function exampleDraft(file: string): TeamDraft {
  const { team_name, members } = parseToml(readFileSync(file), file) as Team;
  return draftOf(team_name, members);
}

export const defaultFolder = ({ name }: TeamDraft): string => `teams/${name.trim() ? slugOf(name) : 'NAME'}`;

function variablesOf({ env, handle }: MemberDraft): Record<string, string> | undefined {
  const pairs = orUndefined(() => split(env))?.map((word) => word.match(/^([^=]+)=(.*)$/s)?.slice(1));
  if (!pairs?.every((pair) => pair !== undefined))
    throw new CsError('usage', `the variables of ${handle} cannot be read; write them as A=1 B='two words'`);
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** The same request as `team new` makes, so the same checks and the same plan. */
export function newTeamOf(draft: TeamDraft): NewTeam {
  const columns = Math.ceil(Math.sqrt(draft.members.length));
  const members = draft.members.map((member, index) => ({
    handle: member.handle,
    command: member.command || undefined,
    preset: member.preset || undefined,
    is_lead: member.lead || undefined,
    role: member.role || undefined,
    worktree: member.worktree || undefined,
    env: variablesOf(member),
    position: draft.grid ? { row: Math.floor(index / columns), col: index % columns } : undefined,
  }));
  const config = Buffer.from(stringify({ team_name: draft.name, host_handle: draft.host, members })).toString('base64');
  return { dir: draft.folder.trim() || defaultFolder(draft), config, source: 'not started', brief: draft.brief };
}
