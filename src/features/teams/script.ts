import { quote, join as shellJoin } from 'shlex';
import { csCommand } from '../../base/system/installation.js';
import type { Seat } from '../../protocol/methods/team.js';
import { alreadyATeam, FOLDERS, type TeamPlan } from './plan.js';

/** Each value is joined to its flag, so that one which starts with a dash is still a value. */
function flagsOf({
  name,
  host,
  group,
  command,
  preset,
  env = {},
  mcpEnv,
  worktree,
  worktreeSetup,
  restart,
  position,
  identity,
}: Seat): string[] {
  const valued = (flag: string, value?: string) => (value === undefined ? [] : `--${flag}=${quote(value)}`);
  return [
    host ? '--host' : [],
    valued('tab-name', name),
    valued('tab-group', group),
    valued('command', command),
    valued('preset', preset),
    Object.entries(env).flatMap(([key, value]) => valued('env', `${key}=${value}`)),
    valued('mcp-env', mcpEnv?.toString()),
    worktree ? '--worktree' : [],
    valued('worktree-setup', worktreeSetup),
    valued('restart', restart?.toString()),
    valued('position', position && `${position.row},${position.col}`),
    valued('identity', identity),
  ].flat();
}

function fileLines({ dir, files, isNew }: TeamPlan): string[] {
  const refusals = Object.keys(files)
    .toReversed()
    .map((name) => `[ ! -e "$dir/${name}" ] || refuse ${quote(alreadyATeam(dir, name))}`);
  return [
    ...(isNew ? [`refuse() { printf 'cs: %s\\n' "$1" >&2; exit 1; }`, ...refusals] : []),
    `mkdir -p ${FOLDERS.map((name) => `"$dir/${name}"`).join(' ')}`,
    // A quoted word, where a here-document would end at a line that the text happens to hold.
    ...Object.entries(files).map(
      ([name, text]) => `\n[ -e "$dir/${name}" ] || printf %s >"$dir/${name}" ${quote(text)}`,
    ),
  ];
}

/** The plan for a POSIX shell. No text of the user's is outside quotes, not even in a comment. */
export function scriptFor(plan: TeamPlan, workspace: string): string {
  const open = (seat: Seat) => `\n${['team open "$dir"', ...flagsOf(seat)].join(' \\\n  ')} || failed=1`;
  return [
    '#!/bin/sh',
    '# Writes the folder of a cs team, and starts whichever members are not running.',
    'set -eu',
    `dir=${quote(plan.dir)}`,
    `team() { ${shellJoin([...csCommand(), '-C', workspace])} terminal team "$@"; }`,
    '',
    ...fileLines(plan),
    '',
    'failed=0',
    ...[plan.host, ...plan.members].map(open),
    '',
    'team begin "$dir" || failed=1',
    'exit "$failed"\n',
  ].join('\n');
}
