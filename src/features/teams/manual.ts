// What the agents are told: bootstrap.md, and each member's first message.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { templatePath } from '../../base/system/installation.js';
import { unusedName } from '../../core/tabs/plan.js';
import { oneLine, slugOf } from '../../protocol/text.js';
import type { Member, Team } from './team-file.js';

const NO_BRIEF = 'None was given. The lead asks the host what the team is to do.';

/** In one pass, so that a value which looks like a placeholder stays as it is. */
function fill(template: string, values: Record<string, string>): string {
  const text = readFileSync(templatePath('team', template), 'utf8');
  return text.replace(/\{\{(\w+)\}\}/g, (placeholder, key: string) => values[key] ?? placeholder);
}

/** Lower case, as some file systems cannot tell the cases apart. */
function journalOf(member: Member, { members }: Team): string {
  const stems: string[] = [];
  for (const { handle } of members) stems.push(unusedName(slugOf(handle).toLowerCase(), stems));
  return `journals/${stems[members.indexOf(member)]}.md`;
}

const commonValues = (team: Team) => ({
  team: team.team_name,
  group: team.tab_group ?? team.team_name,
  host: team.host_handle,
  host_name: oneLine(team.host_name ?? 'Host'),
  lead: team.members.find((member) => member.is_lead)?.handle ?? '',
});

function rosterEntry(member: Member, team: Team): string {
  const { handle, is_lead, command, preset, role, worktree } = member;
  // Not the command line itself, which may hold a key.
  const facts = command || preset ? [`journal \`${journalOf(member, team)}\``] : ['a plain shell, not an agent'];
  if (is_lead) facts.unshift('the lead');
  if (worktree) facts.push('works in a git worktree, on a branch of its own');
  return `- **${handle}** (${facts.join('; ')})${role ? `: ${role.replaceAll('\n', '\n  ')}` : ''}`;
}

export function bootstrapFor(team: Team, brief?: string): string {
  const roster = team.members.map((member) => rosterEntry(member, team)).join('\n');
  return fill('bootstrap.md', {
    ...commonValues(team),
    roster,
    brief: brief?.replaceAll('\r\n', '\n').trimEnd() || NO_BRIEF,
  });
}

export function identityFor(member: Member, team: Team, dir: string): string {
  return fill(member.is_lead ? 'identity-lead.md' : 'identity-member.md', {
    ...commonValues(team),
    handle: member.handle,
    role: member.role ? `Your role: ${member.role}\n` : '',
    bootstrap: join(dir, 'bootstrap.md'),
    journal: journalOf(member, team),
  }).trimEnd();
}
