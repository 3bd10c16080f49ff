// What the form holds, and the team file that it stands for.

import { readFileSync } from 'node:fs';
import { stringify } from 'smol-toml';
import { shellWords } from '../../../base/shell-words.js';
import { parseToml } from '../../../base/toml.js';
import type { Member, Team } from '../../../features/teams/team-file.js';
import { CsError } from '../../../protocol/errors.js';
import type { NewTeam } from '../../../protocol/methods/team.js';
import { slugOf } from '../../../protocol/text.js';

export interface MemberAnswers {
  handle: string;
  command: string;
  preset: string;
  role: string;
  /** Assignments, as in a shell. */
  env: string;
  lead: boolean;
  worktree: boolean;
}

export interface TeamAnswers {
  name: string;
  folder: string;
  host: string;
  brief: string;
  grid: boolean;
  members: MemberAnswers[];
}

export function memberAnswers({
  handle = '',
  command = '',
  role = '',
  is_lead = false,
  worktree = false,
}: Partial<Member>): MemberAnswers {
  return { handle, command, preset: '', role, env: '', lead: is_lead, worktree };
}

const answersOf = (name: string, members: Partial<Member>[]): TeamAnswers => ({
  name,
  folder: '',
  host: '@@Host',
  brief: '',
  grid: members.some(({ position }) => position),
  members: members.map(memberAnswers),
});

export const blankAnswers = (): TeamAnswers => answersOf('', [{ handle: '@@Lead', command: 'claude', is_lead: true }]);

export function exampleAnswers(file: string): TeamAnswers {
  const { team_name, members } = parseToml(readFileSync(file), file) as Team;
  return answersOf(team_name, members);
}

export const defaultFolder = ({ name }: TeamAnswers): string => `teams/${name.trim() ? slugOf(name) : 'NAME'}`;

function variablesOf({ env, handle }: MemberAnswers): Record<string, string> | undefined {
  const pairs = shellWords(env)?.map((word) => word.match(/^([^=]+)=(.*)$/s)?.slice(1));
  if (!pairs?.every((pair) => pair !== undefined))
    throw new CsError('usage', `the variables of ${handle} cannot be read; write them as A=1 B='two words'`);
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** The same request as `team new` makes, so the same checks and the same plan. */
export function newTeamOf(answers: TeamAnswers): NewTeam {
  const columns = Math.ceil(Math.sqrt(answers.members.length));
  const members = answers.members.map((member, index) => ({
    handle: member.handle,
    command: member.command || undefined,
    preset: member.preset || undefined,
    is_lead: member.lead || undefined,
    role: member.role || undefined,
    worktree: member.worktree || undefined,
    env: variablesOf(member),
    position: answers.grid ? { row: Math.floor(index / columns), col: index % columns } : undefined,
  }));
  const config = Buffer.from(stringify({ team_name: answers.name, host_handle: answers.host, members })).toString(
    'base64',
  );
  return { dir: answers.folder.trim() || defaultFolder(answers), config, source: 'not started', brief: answers.brief };
}
