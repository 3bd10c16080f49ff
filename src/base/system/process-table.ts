// Linux answers from /proc in microseconds; elsewhere `ps` gives the same facts.

import { execFileSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { execa } from 'execa';
import { outOfReach, unless } from './expected.js';
import { listDir, readText } from './files.js';

export interface Entry {
  pid: number;
  parent: number;
  group: number;
  terminalGroup: number;
  /** By SIGSTOP, Ctrl-Z or a debugger. */
  stopped: boolean;
  /** Running, or waiting for a processor or the disk, so it may have unread input. */
  occupied: boolean;
  /** The process has run no program since it was forked, so its arguments are its parent's. Only /proc tells. */
  forked?: boolean;
  /** From `ps`, which joins the arguments, these are the words between spaces. */
  argv: string[];
  children: number[];
}

export interface Table {
  get(pid: number): Entry | undefined;
  pids(): number[];
}

export const hasProc = existsSync(`/proc/self/task/${process.pid}/children`) && !process.env.CS_NO_PROC;

const stateOf = (letter: string) => ({ stopped: /^t/i.test(letter), occupied: /^[RDU]/.test(letter) });

const PF_FORKNOEXEC = 0x40;

const readProc = (pid: number, file: string) => readText(`/proc/${pid}/${file}`);

function procEntry(pid: number): Entry | undefined {
  const stat = readProc(pid, 'stat');
  if (!stat) return undefined;
  const [state = '', parent, group, , , terminalGroup, flags] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (state === 'Z') return undefined;
  const children = listDir(`/proc/${pid}/task`).flatMap(
    (task) => readProc(pid, `task/${task}/children`)?.match(/\d+/g) ?? [],
  );
  return {
    pid,
    parent: Number(parent),
    group: Number(group),
    terminalGroup: Number(terminalGroup),
    ...stateOf(state),
    forked: (Number(flags) & PF_FORKNOEXEC) !== 0,
    argv: (readProc(pid, 'cmdline') ?? '').replace(/\0+$/, '').split('\0'),
    children: children.map(Number),
  };
}

const PROC: Table = { get: procEntry, pids: () => listDir('/proc').map(Number).filter(Boolean) };

/** In another locale `ps` garbles whatever is not ASCII. */
const PS_ENV = { PATH: process.env.PATH, LC_ALL: process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8' };
const PS_ROW = /^ *(\d+) +(\d+) +(\d+) +(-?\d+) +([^Z ])\S* +(.*?) *$/gm;

let pendingPs: Promise<Table> | undefined;
/** What `ps` said of a process's environment, for as long as it runs the same command. */
const environments = new Map<number, { command: string; pairs: string[] }>();

async function readPs(): Promise<Table> {
  // Tabs looked at in the same instant share one listing.
  await new Promise(setImmediate);
  pendingPs = undefined;
  const columns = ['pid', 'ppid', 'pgid', 'tpgid', 'state', 'args'].flatMap((column) => ['-o', `${column}=`]);
  const { stdout } = await execa('ps', ['-A', '-ww', ...columns], { env: PS_ENV, extendEnv: false });
  const entries = new Map<number, Entry>();
  for (const [, pid, parent, group, terminalGroup, state = '', command = ''] of stdout.matchAll(PS_ROW)) {
    entries.set(Number(pid), {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      terminalGroup: Number(terminalGroup),
      ...stateOf(state),
      argv: command.split(' '),
      children: [],
    });
  }
  for (const { pid, parent } of entries.values()) if (pid !== parent) entries.get(parent)?.children.push(pid);
  for (const [pid, { command }] of environments)
    if (entries.get(pid)?.argv.join(' ') !== command) environments.delete(pid);
  return { get: (pid) => entries.get(pid), pids: () => [...entries.keys()] };
}

export function processTable(): Table | Promise<Table> {
  if (hasProc) return PROC;
  pendingPs ??= readPs();
  return pendingPs;
}

const MOST_SPACES_IN_A_PATH = 8;
const isFile = (path: string) => unless(outOfReach, () => statSync(path).isFile());

/** Puts together again the words of `ps` that name one file, such as a program under "Application Support". */
export function argumentsOf({ argv }: Entry): string[] {
  if (hasProc) return argv;
  const mended: string[] = [];
  for (const rest = [...argv]; rest.length > 0; ) {
    const tries = rest[0]?.startsWith('/') ? rest.slice(0, MOST_SPACES_IN_A_PATH + 1) : [];
    const last = tries.findIndex((_, at) => isFile(tries.slice(0, at + 1).join(' ')));
    mended.push(rest.splice(0, Math.max(0, last) + 1).join(' '));
  }
  return mended.filter(Boolean);
}

const failedToRun = (error: unknown) => error instanceof Error && 'status' in error;

/** `ps` prints the variables after the command, with spaces between, so a value ends where the next name seems to begin. */
function askPsForEnvironment(pid: number): string[] {
  const ps = (flags: string) =>
    unless(failedToRun, () =>
      execFileSync('ps', [flags, '-o', 'args=', '-p', `${pid}`], { env: PS_ENV, encoding: 'utf8', stdio: 'pipe' }),
    )?.trim() ?? '';
  const command = ps('ww');
  const pairs = ps('eww')
    .slice(command.length)
    .split(/ +(?=[A-Za-z_]\w*=)/);
  environments.set(pid, { command, pairs });
  return pairs;
}

/** Empty where the system does not tell. */
export function processEnvironment(pid: number): Record<string, string> {
  if (!pid) return {};
  const pairs = hasProc
    ? (readProc(pid, 'environ')?.split('\0') ?? [])
    : (environments.get(pid)?.pairs ?? askPsForEnvironment(pid));
  return Object.fromEntries(pairs.map((pair) => [pair.slice(0, pair.indexOf('=')), pair.slice(pair.indexOf('=') + 1)]));
}
