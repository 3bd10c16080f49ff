import { copyFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { quote, join as shellJoin } from 'shlex';
import { unattendedLaunch } from '../../agents/permissions.js';
import { notRunning } from '../../agents/process.js';
import { writeAtomically } from '../../base/store/folder.js';
import { shellFor } from '../../base/system/bounded-run.js';
import { makePrivateDir, readText } from '../../base/system/files.js';
import { csCommand, templatePath } from '../../base/system/installation.js';
import { exportsOf } from '../../base/system/launcher.js';
import { markingLine } from '../../base/system/process-marks.js';
import type { Config } from '../config/config.js';
import { bareShell, withArguments } from './command-line.js';
import { HANG_UP_MS } from './hang-up.js';
import { mcpWiring } from './mcp-wiring.js';
import { isParked, type TabRecord } from './record.js';
import { type Opening, visitArgs } from './resumption.js';
import type { Tab } from './tab.js';

function tabEnvironment(record: TabRecord, binDir: string, tmuxSocket: string): Record<string, string> {
  const { env } = record.visit ?? record;
  const path = (env.PATH ?? '/usr/bin:/bin').split(delimiter).filter((dir) => dir !== binDir);
  return {
    ...env,
    // The caller's socket path may have been relative.
    ...(record.env.CS_TMUX_SOCKET && { CS_TMUX_SOCKET: tmuxSocket }),
    PATH: [binDir, ...path].join(delimiter),
    CHAN_TAB_NAME: record.name,
    CHAN_TAB_GROUP: record.group,
    CHAN_SESSION_ID: record.id,
    CHAN_WORKSPACE_PATH: record.workspace,
  };
}

export interface Launch {
  argv: string[];
  hookedShell?: string;
  retriesStart?: boolean;
  opening: Opening;
}

type Launched = Pick<Tab, 'record' | 'dir'>;

export const launchDirOf = ({ record }: Launched, { cwd }: Opening): string => cwd ?? record.cwd;

interface Program extends Omit<Launch, 'opening'> {
  env?: Record<string, string>;
}

/** A folder with this `cs` in it, for each tab's PATH. */
export function installBinDir(stateDir: string): string {
  const dir = join(stateDir, 'bin');
  makePrivateDir(dir);
  const [node, script] = csCommand().map(quote);
  const wrapper = `#!/bin/sh\n[ -x ${node} ] && exec ${node} ${script} "$@"\nexec node ${script} "$@"\n`;
  // Written only when it differs, so that the daemon can start on a full disk.
  for (const file of [join(dir, 'cs'), join(dir, 'cs-tmux')])
    if (readText(file) !== wrapper) writeAtomically(file, wrapper, 0o700);
  return dir;
}

/** Adds the prompt hooks without an edit to the user's rc files. */
function interactiveShell(shell: string, tab: Launched): Program {
  const hookedShell = basename(shell);
  const env = { CS_LAST_LINES: templatePath('last-lines.sh') };
  if (hookedShell === 'bash') return { argv: [shell, '--rcfile', templatePath('shell', 'bashrc')], hookedShell, env };
  if (hookedShell === 'fish')
    return { argv: [shell, '-C', `source ${quote(templatePath('shell', 'init.fish'))}`], hookedShell, env };
  if (hookedShell !== 'zsh') return { argv: [shell] };
  copyFileSync(templatePath('shell', 'zshenv'), join(tab.dir, '.zshenv'));
  const { ZDOTDIR } = tab.record.env;
  return {
    argv: [shell],
    hookedShell,
    env: { ...env, ZDOTDIR: tab.dir, ...(ZDOTDIR !== undefined && { CS_ZDOTDIR: ZDOTDIR }) },
  };
}

/** Starts the agent from the shell, so that it gets what the rc files set. The shell's prompt follows its exit. */
function shellAfterAgent(shell: Program, agent: NonNullable<Opening['byHand']>, tab: Launched): Program {
  const script = (name: string, lines: string[]) => {
    writeAtomically(join(tab.dir, name), `${lines.join('\n')}\n`);
    return shellJoin(['/bin/sh', join(tab.dir, name)]);
  };
  const first = script('agent.sh', [
    `cd ${quote(agent.cwd)} || exit`,
    ...exportsOf(agent.env),
    `exec ${shellJoin(agent.argv)}`,
  ]);
  const then = script('shell.sh', [...exportsOf(shell.env), `exec ${shellJoin(shell.argv)}`]);
  return { argv: [...shell.argv.slice(0, 1), '-i', '-c', `${first}; exec ${then}`], hookedShell: shell.hookedShell };
}

/** No interactive shell stays beneath a command, as it would run whatever the command left unread. */
function programOf(
  tab: Launched,
  { command, byHand, endsWith }: Opening,
  args: string[],
  ifInHelp?: string[],
): Program {
  if (endsWith !== undefined) return { argv: ['/bin/sh', '-c', `exit ${endsWith}`] };
  if (isParked(tab.record)) return { argv: ['/bin/sh', '-c', 'echo Waiting for a task.; exec cat >/dev/null'] };
  const loginShell = tab.record.env.SHELL || '/bin/sh';
  if (!command || bareShell(command)) {
    const shell = interactiveShell(command?.trim() || loginShell, tab);
    return byHand ? shellAfterAgent(shell, byHand, tab) : shell;
  }
  const argv = [shellFor(loginShell), '-c', withArguments(command, args, ifInHelp)];
  // An agent stays the pane's own process, so that tmux can tell at the instant of typing that it is still there.
  return { argv: tab.record.harness ? argv : ['/bin/sh', templatePath('last-lines.sh'), ...argv] };
}

interface LaunchSettings {
  config: Config;
  binDir: string;
  tmuxSocket: string;
}

/** The wait is bounded, as a killed process that nobody has reaped still answers `kill -0`. */
const awaitGroup = (group: number) =>
  `n=0; while [ $((n += 50)) -le ${HANG_UP_MS + 200} ] && kill -s 0 -- -${group} 2>/dev/null; do sleep 0.05; done; unset n`;

/**
 * The environment holds secrets, so it travels in an owner-only script and never in an argument.
 * The program starts once the process group `afterGroup` has ended.
 */
export function writeLaunchScript(
  tab: Launched,
  opening: Opening,
  { config, binDir, tmuxSocket }: LaunchSettings,
  afterGroup?: number,
): Launch {
  const { record } = tab;
  const profile = config.profiles.find(({ name }) => name === record.harness);
  // A run's agent gets its permissions in place of the MCP server, whose tools would leave its sandbox.
  const added = record.run
    ? profile &&
      unattendedLaunch(profile, record.run.permissions, notRunning(opening.cwd, (record.visit ?? record).env))
    : mcpWiring(record, profile, config, tmuxSocket);
  const missing = profile?.args.filter((arg) => !(arg.startsWith('--') && record.command?.includes(arg))) ?? [];
  const program = programOf(
    tab,
    opening,
    [...opening.args, ...missing, ...visitArgs(record, profile), ...(added?.args ?? [])],
    profile?.ifInHelp,
  );
  const env = { ...tabEnvironment(record, binDir, tmuxSocket), ...added?.env, ...program.env };

  const fromTmux = ['TMUX', 'TMUX_PANE', 'TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION'].map(
    (name) => `${name}="$${name}"`,
  );
  const script = [
    `[ "$1" = clean ] || exec /usr/bin/env -i ${fromTmux.join(' ')} /bin/sh "$0" clean`,
    ...(afterGroup ? [awaitGroup(afterGroup)] : []),
    markingLine(record.visit?.job),
    `cd ${quote(launchDirOf(tab, opening))} || exit`,
    'unset OLDPWD',
    ...exportsOf(env),
    `exec ${shellJoin(program.argv)}\n`,
  ];
  const file = join(tab.dir, 'launch.sh');
  writeAtomically(file, script.join('\n'));
  return {
    argv: ['/bin/sh', file],
    hookedShell: program.hookedShell,
    retriesStart: profile?.retriesStart || undefined,
    opening,
  };
}
