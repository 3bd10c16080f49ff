import { execa } from 'execa';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';

const MOST_OUTPUT = 100_000_000;
/** Enough to check out a very large repository. A filter or a passphrase prompt could otherwise hang for ever. */
const LONGEST_MS = 10 * 60_000;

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
    const result = await this.start(args, input);
    if (!result.failed) return result.stdout;
    const cause = oneLine(result.stderr?.trim() || result.shortMessage || '');
    throw new CsError(
      'failed',
      `git ${args.find((arg) => /^[a-z-]+$/.test(arg) && arg[0] !== '-')} failed in ${this.dir}: ${cause}`,
    );
  }

  /** For a question to which git says no by failing. */
  async ask(...args: string[]): Promise<string | undefined> {
    const { exitCode, stdout, timedOut } = await this.start(args);
    if (timedOut) throw new CsError('failed', `git ${args[0]} did not end in ${this.dir}; see what it waits for`);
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
    const { stdout, isMaxBuffer } = await this.start(args, '', characters);
    return { text: stdout, isCut: isMaxBuffer };
  }

  /** Undefined when there is no such commit. */
  commitOf(revision: string): Promise<string | undefined> {
    return this.ask('rev-parse', '--verify', '--quiet', `${revision}^{commit}`);
  }

  async isAncestor(older: string, newer: string): Promise<boolean> {
    return (await this.ask('merge-base', '--is-ancestor', older, newer)) !== undefined;
  }

  /** Detached, so that the end of a daemon does not leave a checkout half changed. */
  start(args: string[], input = '', maxBuffer = MOST_OUTPUT) {
    const place = { cwd: this.dir, env: this.env, extendEnv: false };
    return execa('git', args, { ...place, input, maxBuffer, timeout: LONGEST_MS, reject: false, detached: true });
  }
}
