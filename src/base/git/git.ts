import { resolve } from 'node:path';
import { quote, join as shellJoin } from 'shlex';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';
import { exportsOf, type Finished, Launcher } from '../system/launcher.js';

const MOST_OUTPUT = 100_000_000;
/** Enough to check out a very large repository. A filter or a passphrase prompt could otherwise hang for ever. */
const LONGEST_MS = 10 * 60_000;

/** From here up, an exit code is the shell's, for a program that could not start or was killed, apart from git's own. */
const CANNOT_RUN = 126;
const GITS_OWN_EXITS = [128, 129, 255];

/** On SIGTERM git removes its lock files. */
const launcher = new Launcher({}, 'SIGTERM');

/** Runs git in one directory, with a tab's environment, so that its PATH and hooks are the user's. */
export class Git {
  constructor(
    readonly dir: string,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  in(dir: string): Git {
    return new Git(dir, this.env);
  }

  with(env: NodeJS.ProcessEnv): Git {
    return new Git(this.dir, { ...this.env, ...env });
  }

  run(...args: string[]): Promise<string> {
    return this.feed('', ...args);
  }

  /** As `run`, with `input` on standard input. */
  async feed(input: string, ...args: string[]): Promise<string> {
    const { exitCode, stdout, stderr, stoppedFor } = await this.start(args, input);
    if (exitCode === 0) return stdout;
    const cause = stoppedFor
      ? `it went past the limit on its ${stoppedFor}`
      : oneLine(stderr.trim()) || 'it did not say why';
    throw new CsError(
      'failed',
      `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && arg[0] !== '-')} failed in ${this.dir}: ${cause}`,
    );
  }

  /** For a question to which git says no by failing. */
  async ask(...args: string[]): Promise<string | undefined> {
    const { exitCode, stdout, stoppedFor } = await this.start(args);
    if (stoppedFor) throw new CsError('failed', `git ${args[0]} did not end in ${this.dir}; see what it waits for`);
    if (exitCode === undefined)
      throw new CsError('failed', `cannot run git in ${this.dir}; worktrees need it on the PATH`);
    return exitCode === 0 ? stdout : undefined;
  }

  /** For a command that is given -z. */
  async list(...args: string[]): Promise<string[]> {
    return (await this.run(...args)).split('\0').filter(Boolean);
  }

  /** No more of its output than `characters`, however much it would print. */
  async firstOf(args: string[], characters: number): Promise<{ text: string; isCut: boolean }> {
    const { stdout } = await this.start(args, '', 2 * characters);
    return { text: stdout.slice(0, characters), isCut: stdout.length > characters };
  }

  /** Undefined when there is no such commit. */
  commitOf(revision: string): Promise<string | undefined> {
    return this.ask('rev-parse', '--verify', '--quiet', `${revision}^{commit}`);
  }

  /** The worktree that has the branch `ref` checked out, or an empty string. */
  async checkoutOf(ref: string): Promise<string> {
    return (await this.run('for-each-ref', '--format=%(worktreepath)', ref)).trim();
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.ask('merge-base', '--is-ancestor', older, newer)) !== undefined;
  }

  async start(args: string[], input = '', mostOutput = MOST_OUTPUT): Promise<Finished> {
    const escaped = input.replaceAll('\\', '\\\\').replaceAll('\0', '\\0000');
    const lines = [
      ...exportsOf(this.env),
      `cd -P ${quote(resolve(this.dir))} || exit ${CANNOT_RUN}`,
      `exec ${shellJoin(['git', ...args])}`,
    ];
    const git = `(${lines.join('\n')})`;
    const script = input ? `printf %b ${quote(escaped)} | ${git}` : `${git} </dev/null`;
    const { exitCode, stdout, ...rest } = await launcher.run(script, LONGEST_MS, mostOutput);
    const isGits = exitCode !== undefined && (exitCode < CANNOT_RUN || GITS_OWN_EXITS.includes(exitCode));
    return { ...rest, exitCode: isGits ? exitCode : undefined, stdout: stdout.replace(/\r?\n$/, '') };
  }
}
