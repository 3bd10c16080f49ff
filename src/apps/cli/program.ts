import { VERSION } from '../../protocol/version.js';
import { ask } from './ask.js';
import { attach } from './attach.js';
import { branch } from './branch.js';
import { completion } from './completion/command.js';
import { daemon } from './daemon.js';
import { dash } from './dash.js';
import { demo } from './demo/command.js';
import { dialog } from './dialog.js';
import { doctor } from './doctor/command.js';
import { events } from './events.js';
import { explain } from './explain.js';
import { history } from './history.js';
import { inbox } from './inbox.js';
import { init } from './init.js';
import { mcp } from './mcp.js';
import { link, node } from './node.js';
import { poke } from './poke.js';
import { profile } from './profile.js';
import { prompt } from './prompt.js';
import { queue } from './queue/command.js';
import { report } from './report/command.js';
import { restore } from './restore.js';
import { run } from './run/command.js';
import { share } from './share.js';
import { skill } from './skill.js';
import { status } from './status.js';
import { Command, group, type Register, withWorkspace } from './support/command.js';
import { writeError, write as writeOut } from './support/output.js';
import { task } from './task.js';
import { team } from './team/command.js';
import { adopt } from './terminal/adopt.js';
import { close } from './terminal/close.js';
import { exec } from './terminal/exec.js';
import { keys } from './terminal/keys.js';
import { list, ls } from './terminal/list.js';
import { log } from './terminal/log.js';
import { newByCommand, newTab } from './terminal/new.js';
import { restart } from './terminal/restart.js';
import { scrollback } from './terminal/scrollback.js';
import { survey } from './terminal/survey.js';
import { wait } from './terminal/wait.js';
import { write } from './terminal/write.js';

const FOOTER = `
To begin:
  cs run TODO.md --check 'npm test' --setup 'npm ci'
  cs new claude
  cs ask claude 'what does this repo do?'

Any command may be shortened to a prefix: cs t w is cs terminal write.

Exit codes:
  0 done, 1 failed, 2 usage, 3 survey dismissed, 4 held too long,
  69 agent rate-limited, 75 queue full, 124 timed out, 130 interrupted,
  255 link lost and outcome unknown`;

function bareProgram(): Command {
  return (
    withWorkspace(new Command('cs'))
      .description(
        'Run AI agents in tmux: a checklist at night, and one tested branch in the morning. A message arrives once, whole and in order, or you are told why not.',
      )
      .version(VERSION)
      .enablePositionalOptions()
      .exitOverride()
      // main.ts prints errors, on one line.
      .configureOutput({ writeOut, writeErr: writeError, outputError: () => {} })
      .addHelpText('after', FOOTER)
  );
}

const terminalGroup = (program: Command) =>
  group(program, 'terminal', { summary: 'Open, list, write to and close tabs', remote: true });

const LOOPED = new Map(Object.entries({ poke, ask, queue, ls }));
const LOOPED_UNDER_TERMINAL = new Map(Object.entries({ l: list, list, w: write, write }));

/** Scripts call a few commands in loops, and defining all the others would take a tenth of their time. */
export function shortcutProgram([first = '', second = '']: string[]): Command | undefined {
  const underTerminal = first === 't' || first === 'terminal';
  const register = underTerminal ? LOOPED_UNDER_TERMINAL.get(second) : LOOPED.get(first);
  if (!register) return undefined;
  const program = bareProgram();
  register(underTerminal ? terminalGroup(program) : program);
  return program;
}

const terminal: Register = (program) => {
  const commands = [newTab, adopt, list, write, keys, wait, scrollback, restart, close, exec, log, survey, team];
  const parent = terminalGroup(program);
  for (const register of commands) register(parent);
};

const BY_JOB: Record<string, Register[]> = {
  'A night of tasks, and its morning:': [run, report, task, branch],
  'Every day:': [status, newByCommand, ask, poke, attach],
  'Queues, and what needs you:': [dash, inbox, dialog, queue, history],
  'Tabs, shells and teams:': [ls, terminal, prompt, restore, events],
  'Agents:': [profile, mcp, skill],
  'Other machines and people:': [node, share, link],
  'Setting up, and finding faults:': [demo, init, completion, explain, doctor, daemon],
};

export function createProgram(): Command {
  const program = bareProgram().configureHelp({ subcommandTerm: (command) => command.name() });
  for (const [heading, commands] of Object.entries(BY_JOB)) {
    program.commandsGroup(heading);
    for (const register of commands) register(program);
  }
  return program.helpCommand('help [command]', 'Show the help of a command');
}
