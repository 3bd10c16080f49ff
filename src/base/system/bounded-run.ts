// Runs a user's command so that it cannot hang, flood or outlive the daemon.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { basename } from 'node:path';
import type { Writable } from 'node:stream';
import stripAnsi from 'strip-ansi';
import { pause, startTimer } from './async.js';
import { markingLine } from './process-marks.js';

const KEPT_BYTES = 6000;
/** How long to wait for output after exit, since a background process may hold the pipe open. */
const OUTPUT_DRAIN_MS = 300;
const TIMED_OUT = 124;
const CANNOT_RUN = 126;

/** The watcher ends the whole process group when descriptor 3 closes with no word, as it does when the daemon dies. */
const watched = (
  task?: string,
) => `(trap '' TERM; read word <&3 || { kill -s TERM 0; sleep 1; kill -s KILL 0; }) >/dev/null 2>&1 &
${markingLine(task)}
exec "$@" 3<&- 2>&1`;

export interface Bounds {
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  signal?: AbortSignal;
  /** What it has started in the background may go on. */
  leavesRunning?: boolean;
  /** The task that its processes are marked with. */
  task?: string;
}

export interface Ran {
  exitCode: number;
  /** The end of the output. */
  output: string;
}

export const shellFor = (loginShell = ''): string =>
  /^(bash|zsh)$/.test(basename(loginShell)) ? loginShell : '/bin/sh';

export async function runBounded(argv: string[], bounds: Bounds): Promise<Ran> {
  const { cwd, env, timeoutMs, signal, leavesRunning, task } = bounds;
  signal?.throwIfAborted();
  const stdio = ['ignore', 'pipe', 'ignore', 'pipe'] as const;
  const child = spawn('/bin/sh', ['-c', watched(task), 'sh', ...argv], { cwd, env, detached: true, stdio: [...stdio] });
  const leash = (child.stdio[3] as Writable).on('error', () => {});
  let tail: Buffer = Buffer.alloc(0);
  child.stdout?.on('data', (chunk: Buffer) => {
    tail = Buffer.concat([tail, chunk.subarray(-KEPT_BYTES)]).subarray(-KEPT_BYTES);
  });
  const drained = new AbortController();
  child.stdout?.on('close', () => drained.abort());

  let isLate = false;
  const stop = () => leash.destroy();
  const timer = startTimer(timeoutMs, () => {
    isLate = true;
    stop();
  });
  signal?.addEventListener('abort', stop);
  try {
    const [code, name] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
    clearTimeout(timer);
    leash.end(leavesRunning ? 'done\n' : undefined);
    await pause(OUTPUT_DRAIN_MS, drained.signal);
    const printed = stripAnsi(`${tail}`)
      .replace(/\r\n?/g, '\n')
      .replace(/[^\P{Cc}\t\n]/gu, '')
      .trimEnd();
    if (!isLate) return { exitCode: code ?? 128 + constants.signals[name], output: printed };
    return { exitCode: TIMED_OUT, output: `${printed}\n(stopped after ${timeoutMs / 1000} s)`.trimStart() };
  } catch (error) {
    return { exitCode: CANNOT_RUN, output: `cannot run it in ${cwd}: ${error}` };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', stop);
  }
}

export const runLine = (command: string, bounds: Bounds): Promise<Ran> =>
  runBounded([shellFor(bounds.env.SHELL), '-c', '--', command], bounds);
