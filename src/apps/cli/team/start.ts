import type { Client } from '../../../client/client.js';
import { MAX_FILE_BYTES } from '../../../features/teams/limits.js';
import { CsError } from '../../../protocol/errors.js';
import type { NewTeam, TeamReport } from '../../../protocol/methods/team.js';
import { type Command, type CommonOptions, clientOf, leaf, type Register } from '../support/command.js';
import { decodeText, readStdin } from '../support/input.js';
import { printJson, write } from '../support/output.js';
import { reportTeam, reportTrouble } from './report.js';

interface Options extends CommonOptions {
  script?: boolean;
  config?: string;
  stdin?: boolean;
  brief?: string;
}

const SCRIPT_FLAG = ['--script', 'print a shell script that does the same, and write and start nothing'] as const;

async function read(file: string): Promise<{ bytes: Buffer; source: string }> {
  if (file === '-') return { bytes: await readStdin(MAX_FILE_BYTES, 'shorten it'), source: 'standard input' };
  const { readLimited } = await import('../../../features/teams/main.js');
  return { bytes: await readLimited(file), source: file };
}

async function newTeamOf(dir: string, { config, stdin, brief }: Options): Promise<NewTeam> {
  if ((config !== undefined) === (stdin ?? false))
    throw new CsError('usage', 'a team is made from one team file; pass either --config FILE or --stdin');
  const configFile = config ?? '-';
  if (configFile === '-' && brief === '-')
    throw new CsError('usage', 'standard input can be the team file or the brief, not both');
  const { bytes, source } = await read(configFile);
  const briefFile = brief === undefined ? undefined : await read(brief);
  return {
    dir,
    config: bytes.toString('base64'),
    source,
    brief: briefFile && decodeText(briefFile.bytes, briefFile.source),
  };
}

/** `team` is a new team, or the folder of one to load. */
export function startTeam(client: Client, team: NewTeam | string): Promise<TeamReport> {
  const callerEnv = process.env as Record<string, string>;
  return typeof team === 'string'
    ? client.call('team.load', { dir: team, callerEnv })
    : client.call('team.new', { ...team, callerEnv });
}

async function start(team: NewTeam | string, options: Options, command: Command): Promise<void> {
  const client = clientOf(command);
  if (!options.script) return reportTeam(options, await startTeam(client, team));
  if (command.optsWithGlobals().node)
    throw new CsError('usage', 'a script is for the machine that prints it; run --script there, without --node');
  const { teamScript } = await import('../../../features/teams/main.js');
  const result = await teamScript(team, client.caller);
  if (options.json) printJson(result);
  else write(result.script);
  reportTrouble([], result.warnings);
}

export const newTeam: Register = (parent) =>
  leaf(parent, 'new <dir>', {
    summary: "Write a team's folder, and start the team",
    details: 'The whole file is checked first, and a team that is there is never overwritten.',
    examples: [
      'cs terminal team new teams/parser --config team.toml --brief brief.md',
      'cs terminal team new teams/parser --stdin --script <team.toml >start.sh',
    ],
    remote: true,
  })
    .option('--config <file>', 'the team file')
    .option('--stdin', 'read the team file from standard input')
    .option('--brief <file>', 'what the team is to do; it goes into bootstrap.md')
    .option(...SCRIPT_FLAG)
    .action(async (dir: string, options: Options, command: Command) =>
      start(await newTeamOf(dir, options), options, command),
    );

export const loadTeam: Register = (parent) =>
  leaf(parent, 'load <dir>', {
    summary: 'Start whichever members of a team are not running',
    examples: ['cs terminal team load teams/parser'],
    remote: true,
  })
    .option(...SCRIPT_FLAG)
    .action(start);
