import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { join as shellJoin } from 'shlex';
import { signalProcess } from '../../base/system/processes.js';
import { randomId } from '../../protocol/text.js';

export interface Finished {
  stdout: string;
  stderr: string;
}

const UNRESPONSIVE_MS = 30_000;

/** Resolves with what comes before `end`, or with all there was if the stream closes first. */
function readUntil(stream: Readable, end: string): Promise<string> {
  return new Promise((resolve) => {
    const parts: string[] = [];
    let tail = '';
    const finish = () => {
      stream.off('data', take).off('close', finish);
      resolve(parts.join('').replace(end, ''));
    };
    const take = (part: string) => {
      parts.push(part);
      tail = (tail + part).slice(-end.length);
      if (tail === end) finish();
    };
    stream.on('data', take).on('close', finish);
  });
}

/** A waiting `sh` that starts programs for the daemon: forking Node costs more than the whole of a tmux command. */
export class Launcher {
  private readonly shell = spawn('/bin/sh', [], { detached: true });

  constructor() {
    for (const stream of [this.shell.stdout, this.shell.stderr]) stream.setEncoding('utf8');
    // Either shows as a run that printed nothing.
    this.shell.on('error', () => {});
    this.shell.stdin.on('error', () => {});
  }

  get usable(): boolean {
    return this.shell.stdout.readable && this.shell.stderr.readable;
  }

  /** `input` is ASCII that ends in a newline. One run at a time. */
  async run(argv: string[], input: string): Promise<Finished> {
    const { stdin, stdout, stderr, pid } = this.shell;
    const end = randomId(20);
    // Inside braces, a command cut short by the daemon's death is a syntax error and does not run.
    stdin.write(`{ ${shellJoin(argv)} <<'${end}'\n${input}${end}\nprintf ${end}; printf ${end} >&2; }\n`);
    const timer = setTimeout(() => pid && signalProcess(-pid, 'SIGKILL'), UNRESPONSIVE_MS);
    const [out, errors] = await Promise.all([readUntil(stdout, end), readUntil(stderr, end)]);
    clearTimeout(timer);
    return { stdout: out, stderr: errors };
  }

  close(): void {
    this.shell.stdin.end();
  }
}
