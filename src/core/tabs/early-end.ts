// How long a new tab is watched for a command that cannot run. Short, as every new tab waits for it.
import { accessSync, constants } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { quote } from 'shlex';
import { runBounded } from '../../base/system/bounded-run.js';
import { refusedBySystem, unless } from '../../base/system/expected.js';
import { isShell } from '../../base/system/processes.js';
import { oneLine } from '../../protocol/text.js';
import { isShellTab, programsOf } from './command-line.js';
import type { Snapshot } from './snapshot.js';
import type { Tab } from './tab.js';

const WATCH_MS = 40;
/** For a program that seems to be missing, on a machine that is slow to say so. */
const LONGEST_MS = 3000;
const RC_FILE_MS = 3000;
const CANNOT_RUN = [126, 127];
const SHELL_BUILTIN =
  /^(\.|:|\[\[?|alias|case|cd|command|do|done|elif|else|esac|eval|exit|export|fi|for|function|if|read|set|source|then|time|trap|ulimit|umask|unset|until|wait|while)$/;

function isMissing(program: string, { record: { cwd, env } }: Tab): boolean {
  const places = program.includes('/') ? [''] : (env.PATH ?? '').split(delimiter);
  const runs = (dir: string) =>
    unless(refusedBySystem, () => accessSync(resolve(cwd, dir, program), constants.X_OK) ?? true);
  return !SHELL_BUILTIN.test(program) && !/^cs(-tmux)?$/.test(program) && !places.some(runs);
}

async function remedyFor(program: string | undefined, tab: Tab): Promise<string> {
  const { cwd, env } = tab.record;
  const shell = env.SHELL || '/bin/sh';
  const asked = program && [shell, '-ic', `type ${quote(program)}`];
  const { exitCode, output = '' } = asked ? await runBounded(asked, { cwd, env, timeoutMs: RC_FILE_MS }) : {};
  if (exitCode !== 0)
    return `check its name and your PATH, and close the tab with \`cs terminal close ${quote(tab.name)}\``;
  const what = /\b(alias|aliased|function)\b/.test(output) ? 'is a function or an alias in' : 'is only on the PATH of';
  const through = quote(`${shell} -ic ${quote(tab.record.command ?? '')}`);
  return `${program} ${what} your rc file, which a tab's command does not read, so close the tab and use --command ${through}`;
}

const runsOnlyShells = ({ foreground }: Snapshot) => foreground.every(isShell);

/** Undefined for a command that is still running a moment after its start. */
export async function earlyEndOf(tab: Tab): Promise<{ failed: boolean; text: string } | undefined> {
  if (isShellTab(tab.record)) return undefined;
  const missing = programsOf(tab.record.command ?? '').find((program) => isMissing(program, tab));
  const end = tab.clock.now() + (missing ? LONGEST_MS : 0);
  let snapshot: Snapshot | undefined;
  do {
    await tab.clock.pause(WATCH_MS);
    snapshot = await tab.observer.look();
  } while (snapshot && tab.clock.now() < end && (snapshot.pane.dead ? !tab.record.exit : runsOnlyShells(snapshot)));

  const code = tab.record.exit?.code;
  if (!snapshot?.pane.dead || typeof code !== 'number') return undefined;
  const shown = `\`cs terminal scrollback ${quote(tab.name)}\` has what it printed`;
  if (!CANNOT_RUN.includes(code))
    return { failed: false, text: `the command of "${tab.name}" ended at once (exit ${code}); ${shown}` };
  const cause = `${missing ? `"${oneLine(missing)}"` : 'its command'} ${code === 127 ? 'was not found' : 'may not be run'}`;
  const remedy = code === 127 && missing ? await remedyFor(missing, tab) : shown;
  return { failed: true, text: `the tab "${tab.name}" has exited (code ${code}), as ${cause}; ${remedy}` };
}
