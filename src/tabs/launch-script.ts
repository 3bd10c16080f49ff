import { copyFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { quote, join as shellJoin } from 'shlex';
import type { Config } from '../config/config.js';
import { writeAtomically } from '../store/folder.js';
import { makePrivateDir } from '../system/files.js';
import { csArgv, templatePath } from '../system/installation.js';
import { bareShell, withArguments } from './command-line.js';
import { tabEnvironment } from './environment.js';
import { mcpWiring } from './mcp-wiring.js';
import type { Tab } from './tab.js';

export interface Launch {
  argv: string[];
  hookedShell?: string;
}

interface Program extends Launch {
  env?: Record<string, string>;
}

/** A folder with this `cs` in it, for each tab's PATH. */
export function installBinDir(stateDir: string): string {
  const dir = join(stateDir, 'bin');
  makePrivateDir(dir);
  for (const name of ['cs', 'cs-tmux'])
    writeAtomically(join(dir, name), `#!/bin/sh\nexec ${shellJoin([...csArgv])} "$@"\n`, 0o700);
  return dir;
}

/** Adds the prompt hooks without an edit to the user's rc files. */
function interactiveShell(shell: string, tab: Tab): Program {
  const hookedShell = basename(shell);
  if (hookedShell === 'bash') return { argv: [shell, '--rcfile', templatePath('shell', 'bashrc')], hookedShell };
  if (hookedShell === 'fish')
    return { argv: [shell, '-C', `source ${quote(templatePath('shell', 'init.fish'))}`], hookedShell };
  if (hookedShell !== 'zsh') return { argv: [shell] };
  copyFileSync(templatePath('shell', 'zshenv'), join(tab.dir, '.zshenv'));
  const { ZDOTDIR } = tab.record.env;
  return {
    argv: [shell],
    hookedShell,
    env: { ZDOTDIR: tab.dir, ...(ZDOTDIR !== undefined && { CS_ZDOTDIR: ZDOTDIR }) },
  };
}

/** No interactive shell stays beneath a command, as it would run whatever the command left unread. */
function programOf(tab: Tab, args: string[]): Program {
  const { command, env } = tab.record;
  const loginShell = env.SHELL || '/bin/sh';
  if (!command) return interactiveShell(loginShell, tab);
  const shell = bareShell(command);
  if (shell) return interactiveShell(shell, tab);
  const interpreter = /^(bash|zsh)$/.test(basename(loginShell)) ? loginShell : '/bin/sh';
  return { argv: [interpreter, '-c', withArguments(command, args)] };
}

export interface LaunchSettings {
  config: Config;
  binDir: string;
  tmuxSocket: string;
}

/** The environment holds secrets, so it travels in an owner-only script and never in an argument. */
export function writeLaunchScript(tab: Tab, { config, binDir, tmuxSocket }: LaunchSettings): Launch {
  const { record } = tab;
  const profile = config.profiles.find(({ name }) => name === record.harness);
  const mcp = mcpWiring(record, profile, config, tmuxSocket);
  const missing = profile?.args.filter((arg) => !(arg.startsWith('--') && record.command?.includes(arg))) ?? [];
  const program = programOf(tab, [...missing, ...mcp.args]);
  const env = { ...tabEnvironment(record, binDir, tmuxSocket), ...mcp.env, ...program.env };

  const fromTmux = ['TMUX', 'TMUX_PANE', 'TERM', 'TERM_PROGRAM', 'TERM_PROGRAM_VERSION'].map(
    (name) => `${name}="$${name}"`,
  );
  const script = [
    `[ "$1" = clean ] || exec /usr/bin/env -i ${fromTmux.join(' ')} /bin/sh "$0" clean`,
    `cd ${quote(record.cwd)} || exit`,
    'unset OLDPWD',
    // `command` keeps a name that this sh holds read-only from ending the script.
    ...Object.entries(env).map(([name, value]) => `command export ${name}=${quote(value)} 2>/dev/null`),
    `exec ${shellJoin(program.argv)}\n`,
  ];
  const file = join(tab.dir, 'launch.sh');
  writeAtomically(file, script.join('\n'));
  return { argv: ['/bin/sh', file], hookedShell: program.hookedShell };
}
