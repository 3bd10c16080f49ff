// The steps that `--script` spells out.

import { InvalidArgumentError, Option } from 'commander';
import type { Position, Seat } from '../../../protocol/methods/team.js';
import { type Command, type CommonOptions, clientOf, collect, leaf, type Register } from '../support/command.js';
import { onlyOneTab } from '../support/naming.js';
import { report } from '../support/result.js';
import { assignment } from '../terminal/new.js';
import { reportTrouble, seatTable } from './report.js';

interface Options extends CommonOptions, Omit<Seat, 'name' | 'group' | 'env' | 'mcpEnv' | 'restart'> {
  tabName: string;
  tabGroup: string;
  env?: string[];
  mcpEnv?: string;
  restart?: string;
}

function cell(text: string): Position {
  const [, row, col] = text.match(/^(\d+),(\d+)$/) ?? [];
  if (!row) throw new InvalidArgumentError('Use ROW,COL, such as 0,1.');
  return { row: Number(row), col: Number(col) };
}

export const openSeat: Register = (parent) =>
  leaf(parent, 'open <dir>', { summary: 'For scripts: open one tab of a team, unless it is running' })
    .requiredOption('-t, --tab-name <name>', 'its handle', onlyOneTab)
    .requiredOption('-g, --tab-group <group>', 'its group')
    .option('--host', "it is the person: adopt the caller's pane, or else open a shell")
    .option('--command <line>', 'a shell command line to run (default: your shell)')
    .option('--preset <name>', 'a preset from the config')
    .option('--env <name=value>', 'set a variable; may be repeated', collect)
    .addOption(new Option('--mcp-env <boolean>', 'whether it gets the CHAN_MCP_* variables').choices(['true', 'false']))
    .option('--worktree', 'give it a git worktree and branch')
    .option('--worktree-setup <command>', "what prepares a new worktree, in place of the config's")
    .addOption(new Option('--restart <boolean>', 'whether it is relaunched when it dies').choices(['true', 'false']))
    .option('--position <row,col>', "its place in the team's grid", cell)
    .option('--identity <text>', 'its first message, which `begin` queues')
    .action(async (dir: string, options: Options, command: Command) => {
      const env = Object.fromEntries((options.env ?? []).map(assignment));
      const mcpEnv = options.mcpEnv === undefined ? undefined : options.mcpEnv === 'true';
      const restart = options.restart === undefined ? undefined : options.restart === 'true';
      const seat = { ...options, name: options.tabName, group: options.tabGroup, env, mcpEnv, restart };
      const callerEnv = process.env as Record<string, string>;
      const seated = await clientOf(command).call('team.open', { dir, seat, callerEnv });
      report(options, seated, seatTable([seated]));
      reportTrouble([seated]);
    });

export const beginTeam: Register = (parent) =>
  leaf(parent, 'begin <dir>', {
    summary: 'For scripts: arrange the opened tabs, queue their identities and see that they started',
  }).action(async (dir: string, options: CommonOptions, command: Command) => {
    const result = await clientOf(command).call('team.begin', { dir });
    report(options, result, []);
    reportTrouble(result.failed, result.warnings);
  });
