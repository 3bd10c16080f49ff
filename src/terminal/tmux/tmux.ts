import { CsError } from '../../protocol/errors.js';
import { oneLine, randomId } from '../../protocol/text.js';
import { Launcher } from './launcher.js';
import type { TmuxProgram } from './program.js';
import { type Command, toScript } from './script.js';

export class NoServerError extends CsError {
  constructor() {
    super('failed', 'the tmux server is not running; `cs restore` reopens the tabs that were lost with it');
  }
}

interface Job {
  script: string;
  resolve(output: string): void;
  reject(error: Error): void;
}

const NO_SERVER =
  /no server running|error connecting to .*\((No such file|Connection refused)|server exited|lost server/;
const IDLE_LAUNCHERS = 4;

/** Runs commands on one tmux server. Calls made in the same instant share a process, and still fail separately. */
export class Tmux {
  private batch: Job[] = [];
  private idle: Launcher[] = [];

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
      if (this.batch.push({ script: toScript(commands), resolve, reject }) > 1) return;
      setImmediate(() => this.executeOrReject(this.batch.splice(0), []));
    });
  }

  /** As `run`, starting the server if there is none. */
  runStarting(...commands: Command[]): Promise<string> {
    return new Promise((resolve, reject) => {
      this.executeOrReject([{ script: toScript(commands), resolve, reject }], ['start-server', ';']);
    });
  }

  private executeOrReject(jobs: Job[], first: string[]): void {
    this.execute(jobs, first).catch((error) => jobs.map((job) => job.reject(error)));
  }

  private async execute(jobs: Job[], first: string[]): Promise<void> {
    const nonce = randomId(16);
    const [succeeded, ended] = [`${nonce}+`, `${nonce}.`];
    const script = jobs.map((job) => `${job.script} ; display-message -p ${succeeded}\ndisplay-message -p ${ended}\n`);

    this.idle = this.idle.filter(({ usable }) => usable);
    const launcher = this.idle.pop() ?? new Launcher();
    const { stdout, stderr } = await launcher.run(
      [this.program.path, ...this.flags, ...first, 'source-file', '-'],
      script.join(''),
    );
    if (this.idle.length < IDLE_LAUNCHERS) this.idle.push(launcher);
    else launcher.close();

    const outputs = stdout.split(`${ended}\n`);
    jobs.forEach((job, index) => {
      const output = outputs[index];
      if (output?.endsWith(`${succeeded}\n`)) job.resolve(output.slice(0, -succeeded.length - 1));
      else if (NO_SERVER.test(stderr)) job.reject(new NoServerError());
      else job.reject(new CsError('failed', `tmux: ${oneLine(stderr.trim() || 'no answer')}`));
    });
  }
}
