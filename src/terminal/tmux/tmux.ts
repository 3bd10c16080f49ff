import { join as shellJoin } from 'shlex';
import { type Finished, Launcher } from '../../base/system/launcher.js';
import { CsError } from '../../protocol/errors.js';
import { oneLine, randomId } from '../../protocol/text.js';
import { unlessHooked, withoutHooks } from './hooks.js';
import type { TmuxProgram } from './program.js';
import { type Command, print, unaliased } from './script.js';

export class NoServerError extends CsError {
  constructor() {
    super('failed', 'the tmux server is not running; `cs restore` reopens the tabs that were lost with it');
  }
}

interface Job {
  commands: Command[];
  resolve(output: string): void;
  reject(error: Error): void;
}

const NO_SERVER =
  /no server running|error connecting to .*\((No such file|Connection refused)|server exited|lost server/;
const UNRESPONSIVE_MS = 30_000;
const SOURCE = unaliased('source-file');
const CONF_FAULT = /^.+:\d+: /;

/** Runs commands on one tmux server. Calls made in the same instant share a process, and still fail separately. */
export class Tmux {
  private batch: Job[] = [];
  private readonly launcher = new Launcher(process.env, 'SIGKILL');
  private readonly confFaults: string[] = [];

  constructor(
    readonly program: TmuxProgram,
    readonly socket: string,
  ) {}

  /** What precedes a command. `-u` keeps tabs and non-ASCII text in tmux's output under LANG=C. */
  get flags(): string[] {
    return ['-u', '-S', this.socket];
  }

  /** Returns what the commands print. They run back to back, and stop at the first that fails. */
  run(...commands: Command[]): Promise<string> {
    return new Promise((resolve, reject) => {
      if (this.batch.push({ commands, resolve, reject }) > 1) return;
      setImmediate(() => {
        const jobs = this.batch.splice(0);
        this.execute(jobs).catch((error) => jobs.map((job) => job.reject(error)));
      });
    });
  }

  /** Runs commands, starting the server if there is none. It is for the caller to tell whether they worked. */
  async runStarting(...commands: Command[]): Promise<Finished> {
    const begun = randomId(16);
    // The end of a source-file prints the faults of tmux.conf, which would otherwise cover the first pane.
    const first = [unaliased('start-server'), ';', SOURCE, '/dev/null', ';'];
    const { stdout, stderr } = await this.source(withoutHooks(this.program, [[print(begun)], commands]), first);
    const [faults = '', output = ''] = stdout.split(`${begun}\n`);
    this.confFaults.push(...faults.split('\n').filter((line) => CONF_FAULT.test(line)));
    return { stdout: output, stderr };
  }

  /** Errors in tmux.conf from a server start by this daemon. Each is returned once. */
  takeConfNotes(): string[] {
    return this.confFaults.splice(0).map((fault) => `tmux cannot use ${fault}; correct or remove that line`);
  }

  private async execute(jobs: Job[]): Promise<void> {
    const nonce = randomId(16);
    const [succeeded, ended, hooked] = [`${nonce}+`, `${nonce}.`, `${nonce}!`];
    const lines = jobs.flatMap(({ commands }) => [[...commands, print(succeeded)], [print(ended)]]);
    const plain = await this.source(unlessHooked(lines, [print(hooked)]));
    const { stdout, stderr } = plain.stdout.startsWith(hooked)
      ? await this.source(withoutHooks(this.program, lines))
      : plain;

    const outputs = stdout.split(`${ended}\n`);
    jobs.forEach((job, index) => {
      const output = outputs[index];
      if (output?.endsWith(`${succeeded}\n`)) job.resolve(output.slice(0, -succeeded.length - 1));
      else if (NO_SERVER.test(stderr)) job.reject(new NoServerError());
      else job.reject(new CsError('failed', `tmux: ${oneLine(stderr.trim() || 'no answer')}`));
    });
  }

  /** `script` is ASCII that ends in a newline. */
  private source(script: string, first: string[] = []): Promise<Finished> {
    const [argv, end] = [[this.program.path, ...this.flags, ...first, SOURCE, '-'], randomId(20)];
    return this.launcher.run(`${shellJoin(argv)} <<'${end}'\n${script}${end}`, UNRESPONSIVE_MS);
  }
}
