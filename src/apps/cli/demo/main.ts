import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { join as shellJoin } from 'shlex';
import { inheritable } from '../../../base/system/environment.js';
import { bundlePath, csCommand } from '../../../base/system/installation.js';
import { CsError } from '../../../protocol/errors.js';
import { findTmux } from '../../../terminal/tmux/program.js';
import { print } from '../support/output.js';

type Run = (args: string[], shown?: string) => Promise<void>;

const TASKS = [
  'Fix the date parser. [[sleep 1500]] [[say Fixed.]]',
  'Add a --quiet flag. [[sleep 1500]] [[say Added.]]',
  'Update the changelog. [[sleep 1500]] [[say Updated.]]',
  'Remove the dead code. [[sleep 1500]] [[say Removed.]]',
];

const CHECK = "mkdir checked 2>/dev/null || exit 0; echo '1 test fails. [[say Fixed, and the test too.]]'; exit 1\n";

async function play(cs: Run): Promise<void> {
  const standin = shellJoin([process.execPath, bundlePath('standin')]);
  const say = (text: string) => print(`\n# ${text}`);

  say('Two stand-in agents. They follow the [[directives]] in a prompt; no model is involved.');
  for (const name of ['@@Coder', '@@Tester'])
    await cs(
      ['t', 'new', '-t', name, '-g', 'demo', '--command', standin],
      `cs t new -t ${name} -g demo --command standin`,
    );
  await cs(['t', 'wait', '-g', 'demo']);

  say('@@Tester is in a silent turn when @@Coder hands work to it, so that poke waits.');
  await cs(['poke', '@@Tester', '--wait', 'Set up the fixtures. [[sleep 2500]] [[say The fixtures are ready.]]']);
  await cs(['ask', '@@Coder', 'Write the parser. [[do sh hand-over.sh]] [[say Written, and handed to @@Tester.]]']);
  await cs(['t', 'list']);

  say('@@Tester takes it as a turn of its own, and pokes @@Coder back.');
  await cs(['t', 'wait', '-g', 'demo']);
  await cs(['t', 'scrollback', '-t', '@@Coder']);

  say('Every message has a receipt.');
  await cs(['queue', 'list', '--done']);

  say('A pool: whichever agent is free takes the next task. Each must pass a check.');
  await cs(['t', 'close', '-g', 'demo']);
  const crew = ['t', 'new', '-t', 'w', '--count', '3', '-g', 'crew', '--command'];
  await cs([...crew, standin], `cs ${crew.join(' ')} standin`);
  await cs(['t', 'wait', '-g', 'crew']);
  await cs(['poke', 'w-3', '--wait', 'Tidy the imports. [[sleep 1000]] [[fail 429]]']);
  print(`$ cat tasks.txt\n${TASKS.join('\n')}`);
  await cs(['poke', '-g', 'crew', '--any', '--each', 'tasks.txt', '--check', 'sh check.sh']);

  say('w-3 meets a usage limit, so it is given nothing more. One check fails, and goes back to its agent.');
  await cs(['t', 'wait', '-g', 'crew']);
  await cs(['t', 'list']);

  say('The report is what you read in the morning.');
  await cs(['report', '-g', 'crew']);
}

/** Runs the real commands against a tmux server, home and workspace that are removed afterwards. */
export async function runDemo(): Promise<void> {
  const [node, cs] = csCommand();
  const tmux = await findTmux();
  const root = mkdtempSync(join(tmpdir(), 'cs-demo-'));
  const socket = join(root, 'tmux');
  const env = {
    ...inheritable(process.env),
    HOME: root,
    XDG_CONFIG_HOME: root,
    XDG_STATE_HOME: root,
    CS_TMUX_SOCKET: socket,
    SHELL: '/bin/sh',
  };
  const options = { env, extendEnv: false, cwd: root, reject: false, all: true, stdin: 'ignore' } as const;
  writeFileSync(
    join(root, 'hand-over.sh'),
    "cs poke @@Tester 'The parser is ready to test. [[do sh report.sh]] [[say Tested.]]'\n",
  );
  writeFileSync(join(root, 'report.sh'), "cs poke @@Coder 'The tests pass. [[say Then I am done.]]'\n");
  writeFileSync(join(root, 'tasks.txt'), TASKS.join('\n'));
  writeFileSync(join(root, 'check.sh'), CHECK);

  const interrupted = new AbortController();
  process.once('SIGINT', () => interrupted.abort());
  try {
    await play(async (args, shown = `cs ${shellJoin(args)}`) => {
      print(`$ ${shown}`);
      const { all, failed } = await execa(node, [cs, ...args], {
        ...options,
        cancelSignal: interrupted.signal,
        timeout: 60_000,
      });
      if (all) print(all);
      if (failed)
        throw new CsError(
          interrupted.signal.aborted ? 'interrupted' : 'failed',
          'the demo failed at that step; `cs doctor` may say why',
        );
    });
  } finally {
    await execa(node, [cs, 'daemon', 'stop'], options);
    await execa(tmux.path, ['-S', socket, 'kill-server'], options);
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}
