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
import { share } from './share.js';
import { skill } from './skill.js';
import { Command, group, type Register, withWorkspace } from './support/command.js';
import { writeError, write as writeOut } from './support/output.js';
import { team } from './team/command.js';
import { adopt } from './terminal/adopt.js';
import { close } from './terminal/close.js';
import { exec } from './terminal/exec.js';
import { keys } from './terminal/keys.js';
import { list } from './terminal/list.js';
import { log } from './terminal/log.js';
import { newTab } from './terminal/new.js';
import { restart } from './terminal/restart.js';
import { scrollback } from './terminal/scrollback.js';
import { survey } from './terminal/survey.js';
import { wait } from './terminal/wait.js';
import { write } from './terminal/write.js';

const FOOTER = `
Any command may be shortened to a prefix: cs t w is cs terminal write.

Exit codes:
  0 done, 1 failed, 2 usage, 3 survey dismissed, 4 held too long, 69 agent rate-limited,
  75 queue full, 124 timed out, 130 interrupted, 255 link lost and outcome unknown`;

function bareProgram(): Command {
  return (
    withWorkspace(new Command('cs'))
      .description(
        "Drive agents' and people's terminals in tmux. A message arrives once, whole and in order, or you are told why not.",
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

const LOOPED: Record<string, Register> = { l: list, list, w: write, write };

/** Scripts call a few commands in loops, and defining all the others would take a tenth of their time. */
export function shortcutProgram([first, second = '']: string[]): Command | undefined {
  const underTerminal = (first === 't' || first === 'terminal') && Object.hasOwn(LOOPED, second);
  if (first !== 'poke' && !underTerminal) return undefined;
  const program = bareProgram();
  if (underTerminal) LOOPED[second]?.(terminalGroup(program));
  else poke(program);
  return program;
}

export function createProgram(): Command {
  const program = bareProgram();
  const terminal = terminalGroup(program);
  const tabCommands = [newTab, adopt, list, write, keys, wait, scrollback, restart, close, exec, log, survey, team];
  for (const register of tabCommands) register(terminal);
  const topCommands = [
    ...[
      poke,
      ask,
      queue,
      branch,
      history,
      explain,
      profile,
      attach,
      mcp,
      skill,
      prompt,
      inbox,
      dialog,
      init,
      completion,
    ],
    ...[dash, report, events, restore, node, share, link, doctor, daemon, demo],
  ];
  for (const register of topCommands) register(program);
  return program;
}
