import { countsOf } from '../../../client/pools.js';
import type { MemberStatus, TeamStatus } from '../../../protocol/methods/team.js';
import { oneLine } from '../../../protocol/text.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register } from '../support/command.js';
import { note, table } from '../support/output.js';
import { report } from '../support/result.js';

const EXCERPT = 48;

function rowOf({ handle, tab, doing, branch }: MemberStatus): string[] {
  const state = tab ? `${tab.state}${tab.hold ? ` (${tab.hold})` : ''}` : 'not running';
  const task = doing ? `${doing.id} ${[...doing.text].slice(0, EXCERPT).join('')}` : '-';
  return [handle, tab?.agent ?? '-', state, String(tab?.queue_depth ?? 0), branch ?? '-', task];
}

const describe = ({ team_name, dir, members, pool }: TeamStatus) => [
  oneLine(`${team_name} (${dir})`),
  table([['MEMBER', 'AGENT', 'STATE', 'QUEUE', 'BRANCH', 'DOING'], ...members.map(rowOf)]),
  ...(pool ? [`Pool: ${countsOf(pool)}`] : []),
];

export const teamStatus: Register = (parent) =>
  leaf(parent, 'status [dir]', {
    summary: "Show what a team's members are doing, and how its pool stands",
    details: 'With no folder, it shows every team that is running in the workspace.',
    remote: true,
  }).action(async (dir: string | undefined, options: CommonOptions, command: Command) => {
    const { teams } = await clientOf(command).call('team.status', {
      dir,
      callerEnv: process.env as Record<string, string>,
    });
    report(
      options,
      dir === undefined ? { teams } : teams[0],
      teams.map((team) => describe(team).join('\n')).join('\n\n'),
    );
    for (const warning of teams.flatMap(({ warnings }) => warnings)) note(`warning: ${warning}`);
    if (teams.length === 0) note("no team is running here; name a team's folder, or start one with `cs terminal team`");
  });
