// Starts tmux and git from a waiting `sh`, as forking Node costs more than the whole of most of their commands.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { quote } from 'shlex';
import { randomId } from '../../protocol/text.js';
import { signalProcess } from './processes.js';

export interface Finished {
  /** Undefined when it was stopped, or its shell died. */
  exitCode?: number;
  stdout: string;
  stderr: string;
  stoppedFor?: 'time' | 'output';
}

const MOST_IDLE = 4;

/** `command` keeps a name that the sh holds read-only, or cannot spell, from ending the script. */
export const exportsOf = (env: NodeJS.ProcessEnv = {}): string[] =>
  Object.entries(env).flatMap(([name, value]) =>
    value === undefined ? [] : `command export ${quote(`${name}=${value}`)} 2>/dev/null`,
  );

export class Launcher {
  private idle: ChildProcessWithoutNullStreams[] = [];

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    /** For a command that goes past a limit. */
    private readonly stopSignal: NodeJS.Signals,
  ) {}

  /** `script` must not read its standard input, which is the shell's own. */
  run(script: string, timeoutMs: number, mostOutput = Number.POSITIVE_INFINITY): Promise<Finished> {
    this.idle = this.idle.filter(({ stdout, stderr }) => stdout.readable && stderr.readable);
    const shell = this.idle.pop() ?? this.startShell();
    const end = randomId(20);
    const printed = { stdout: '', stderr: '' };
    const unended = new Set(['stdout', 'stderr'] as const);
    return new Promise((resolve) => {
      const finish = (stoppedFor?: Finished['stoppedFor']) => {
        clearTimeout(timer);
        shell.off('exit', onDeath).off('error', onDeath);
        for (const stream of [shell.stdout, shell.stderr]) stream.removeAllListeners('data');
        if (unended.size === 0 && this.idle.length < MOST_IDLE) this.idle.push(shell);
        else shell.stdin.end();
        if (stoppedFor && shell.pid) signalProcess(-shell.pid, this.stopSignal);
        const [[stdout = '', code], [stderr = '']] = [printed.stdout.split(end), printed.stderr.split(end)];
        resolve({ exitCode: code ? Number(code) : undefined, stdout, stderr, stoppedFor });
      };
      const onDeath = () => finish();
      const timer = setTimeout(() => finish('time'), timeoutMs);
      shell.on('exit', onDeath).on('error', onDeath);
      for (const name of unended) {
        let tail = '';
        shell[name].on('data', (part: string) => {
          printed[name] += part;
          tail = tail.slice(-3 * end.length) + part;
          if (tail.includes(`${end}\n`)) unended.delete(name);
          if (unended.size === 0) finish();
          else if (printed.stdout.length > mostOutput) finish('output');
        });
      }
      // Inside braces, a command cut short by the daemon's death is a syntax error and does not run.
      shell.stdin.write(`{ ${script}\necho ${end}$?${end}; echo ${end} >&2; }\n`);
    });
  }

  /** Detached, so that the daemon's end does not stop a command half way. */
  private startShell(): ChildProcessWithoutNullStreams {
    const shell = spawn('/bin/sh', [], { env: this.env, detached: true });
    for (const stream of [shell.stdout, shell.stderr]) stream.setEncoding('utf8');
    // A failed write shows as the shell's death.
    shell.stdin.on('error', () => {});
    // A waiting shell must not keep a command of the CLI from ending. A run's timer does that while it lasts.
    for (const handle of [shell, shell.stdin, shell.stdout, shell.stderr]) (handle as Socket).unref();
    return shell;
  }
}
