import { execa } from 'execa';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';

/** Runs git in one directory, with a tab's environment, so that its PATH and hooks are the user's. */
export class Git {
  constructor(
    readonly dir: string,
    private readonly env: NodeJS.ProcessEnv,
  ) {}

  in(dir: string): Git {
    return new Git(dir, this.env);
  }

  async run(...args: string[]): Promise<string> {
    const result = await this.start(args);
    if (!result.failed) return result.stdout;
    const cause = oneLine(result.stderr?.trim() || result.shortMessage || '');
    throw new CsError('failed', `git ${args[0]} failed in ${this.dir}: ${cause}`);
  }

  /** For a question to which git says no by failing. */
  async ask(...args: string[]): Promise<string | undefined> {
    const { exitCode, stdout } = await this.start(args);
    if (exitCode === undefined)
      throw new CsError('failed', `cannot run git in ${this.dir}; worktrees need it on the PATH`);
    return exitCode === 0 ? stdout : undefined;
  }

  private start(args: string[]) {
    return execa('git', args, { cwd: this.dir, env: this.env, extendEnv: false, stdin: 'ignore', reject: false });
  }
}
