import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { join as shellJoin } from 'shlex';
import { inheritable } from '../../../base/system/environment.js';
import { bundlePath, csCommand } from '../../../base/system/installation.js';
import { CsError } from '../../../protocol/errors.js';
import { findTmux } from '../../../terminal/tmux/program.js';
import { print } from '../support/output.js';
import { FILES, REPLY } from './project.js';

interface Step {
  /** In place of the command line. With `false`, nothing is printed unless it fails. */
  shown?: string | false;
  exitCode?: number;
}

type Run = (argv: string[], step?: Step) => Promise<void>;

const say = (text: string) => print(`\n# ${text}`);

async function playMessages(run: Run): Promise<void> {
  say('Agents in tabs of your own can also message each other.');
  for (const name of ['@@Coder', '@@Tester'])
    await run(['cs', 't', 'new', '-t', name, '-g', 'demo', '--preset', 'standin']);
  await run(['cs', 't', 'wait', '-g', 'demo'], { shown: false });

  say('@@Coder hands work to @@Tester, which pokes it back. Every message has a receipt.');
  await run(['cs', 'ask', '@@Coder', 'Write the parser. [[do sh hand-over.sh]] [[say Handed over.]]']);
  await run(['cs', 't', 'wait', '-g', 'demo']);
  await run(['cs', 'queue', 'list', '-g', 'demo', '--done']);
  await run(['cs', 't', 'close', '-g', 'demo'], { shown: false });
}

async function playRun(run: Run): Promise<void> {
  print('# The agents here are stand-ins, which follow the [[directives]] in a prompt. No model is involved.');
  say('A run turns a checklist into one branch. This is the checklist, without its directives.');
  await run(['grep', '-vF', '[[', 'TODO.md']);

  say('Each task must pass the check. goodbye fails it once and is sent back; licence asks a question.');
  const flags = ['--check', 'sh test.sh', '--agent', 'standin', '--permissions', 'own'];
  await run(['cs', 'run', 'TODO.md', ...flags], { exitCode: 1 });

  say('The report is what you read in the morning.');
  await run(['cs', 'report']);

  say('Answer the question, and join the run again. What has landed is not done twice.');
  const reply = ['cs', 'task', 'reply', 'licence'];
  await run([...reply, `${REPLY.words} ${REPLY.directives}`], { shown: shellJoin([...reply, REPLY.words]) });
  await run(['cs', 'run', 'TODO.md']);

  say('Your checkout changes only when you merge.');
  await run(['cs', 'branch', 'merge', 'todo']);
  await run(['git', 'log', '--format=%h %s']);
}

/** Runs the real commands against a tmux server, home and repository that are removed afterwards. */
export async function runDemo(): Promise<void> {
  const [node, cs] = csCommand();
  const tmux = await findTmux();
  const root = mkdtempSync(join(tmpdir(), 'cs-demo-'));
  const [socket, cwd] = [join(root, 'tmux'), join(root, 'greetings')];
  const env = {
    // The person's own git settings could sign, or point at another repository.
    ...Object.fromEntries(Object.entries(inheritable(process.env)).filter(([name]) => !name.startsWith('GIT_'))),
    GIT_CONFIG_NOSYSTEM: '1',
    HOME: root,
    XDG_CONFIG_HOME: root,
    XDG_DATA_HOME: join(root, 'data'),
    XDG_STATE_HOME: root,
    CS_TMUX_SOCKET: socket,
    SHELL: '/bin/sh',
  };
  const options = { env, extendEnv: false, cwd, reject: false, stdin: 'ignore' } as const;
  for (const dir of [cwd, join(root, 'cs-tmux')]) mkdirSync(dir);
  const [harness, args] = [process.execPath, [bundlePath('standin')]].map((value) => JSON.stringify(value));
  writeFileSync(join(root, 'cs-tmux/config.toml'), `[presets.standin]\nharness = ${harness}\nargs = ${args}\n`);
  for (const [name, text] of Object.entries(FILES)) writeFileSync(join(cwd, name), text);
  writeFileSync(
    join(root, '.gitconfig'),
    '[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n',
  );

  const interrupted = new AbortController();
  process.once('SIGINT', () => interrupted.abort());
  const run: Run = async (argv, { shown = shellJoin(argv), exitCode = 0 } = {}) => {
    const [program = '', ...args] = argv[0] === 'cs' ? [node, cs, ...argv.slice(1)] : argv;
    if (shown) print(`$ ${shown}`);
    const child = execa(program, args, { ...options, all: true, cancelSignal: interrupted.signal, timeout: 120_000 });
    if (shown) for await (const line of child.iterable({ from: 'all' })) print(line);
    const result = await child;
    if (interrupted.signal.aborted) throw new CsError('interrupted', 'the demo was interrupted');
    if (result.exitCode === exitCode) return;
    if (result.code === 'ENOENT') throw new CsError('failed', `the demo needs ${program}; install it`);
    if (!shown) print(`$ ${shellJoin(argv)}\n${result.all}`);
    throw new CsError('failed', 'the demo failed at that step; `cs doctor` may say why');
  };
  try {
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'Start']])
      await run(['git', ...args], { shown: false });
    await playRun(run);
    await playMessages(run);
  } finally {
    await execa(node, [cs, 'daemon', 'stop'], options);
    await execa(tmux.path, ['-S', socket, 'kill-server'], options);
    rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  }
}
