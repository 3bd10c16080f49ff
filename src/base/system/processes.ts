import { constants, lstatSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { execa } from 'execa';
import { refusedBySystem, unless } from './expected.js';
import { listDir } from './files.js';
import { templatePath } from './installation.js';
import { argumentsOf, type Entry, hasProc, processTable } from './process-table.js';

export { processEnvironment } from './process-table.js';

export interface ProcessInfo {
  pid: number;
  group: number;
  argv: string[];
  stopped?: boolean;
  forked?: boolean;
}

export async function processTree(root: number): Promise<Entry[]> {
  const table = await processTable();
  const tree = [table.get(root)].filter((entry) => entry !== undefined);
  for (const entry of tree) tree.push(...entry.children.map(table.get).filter((child) => child !== undefined));
  return tree;
}

/** The processes that own a pane's keyboard, outermost first. */
export async function foregroundProcesses(panePid: number): Promise<ProcessInfo[]> {
  const tree = await processTree(panePid);
  return tree
    .filter((entry) => entry.group === tree[0]?.terminalGroup)
    .map((entry) => ({
      pid: entry.pid,
      group: entry.group,
      argv: argumentsOf(entry),
      stopped: entry.stopped,
      forked: entry.forked,
    }));
}

/** A tab's own program, where the script that waits for its last lines is what tmux sees. */
export const wrappedProgram = ([outermost, next]: ProcessInfo[]): ProcessInfo | undefined =>
  outermost?.argv[1] === templatePath('last-lines.sh') ? next : undefined;

export const isAnyOccupied = async (processes: ProcessInfo[]): Promise<boolean> =>
  (await processesAmong(processes.map(({ pid }) => pid))).some(({ occupied }) => occupied);

/** Those of `pids` that exist, or else every process. */
export async function processesAmong(pids?: number[], wanted = (_pid: number) => true): Promise<Entry[]> {
  const table = await processTable();
  return (pids ?? table.pids()).filter(wanted).flatMap((pid) => table.get(pid) ?? []);
}

interface OpenFile {
  path: string;
  isWritable: boolean;
}

/** The flags stop lsof from looking up names and from blocking on a dead mount. */
async function lsof(...selection: string[]): Promise<OpenFile[]> {
  const args = ['-n', '-P', '-b', '-w', '-Fan', ...selection];
  const { stdout = '' } = await execa('lsof', args, { reject: false, timeout: 10_000, killSignal: 'SIGKILL' });
  return [...stdout.matchAll(/^a(.*)\nn(\/.*)/gm)].map(([, access, path = '']) => ({
    path,
    isWritable: access === 'w' || access === 'u',
  }));
}

/** Undefined for a process that has ended. */
export async function directoryOf(pid: number): Promise<string | undefined> {
  if (hasProc) return unless(refusedBySystem, () => readlinkSync(`/proc/${pid}/cwd`));
  return (await lsof('-a', '-d', 'cwd', '-p', `${pid}`))[0]?.path;
}

/** A file that a process merely reads may be anyone's. */
export async function filesBeingWritten(pids: number[]): Promise<string[]> {
  if (!hasProc) return (await lsof('-p', pids.join(','))).flatMap(({ path, isWritable }) => (isWritable ? path : []));
  const links = pids.flatMap((pid) => listDir(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`));
  const written = (link: string) => (lstatSync(link).mode & constants.S_IWUSR ? readlinkSync(link) : undefined);
  return links.flatMap((link) => unless(refusedBySystem, () => written(link)) ?? []);
}

/** Returns whether anything was there to receive it. A negative id names a process group. */
export const signalProcess = (id: number, signal: NodeJS.Signals | 0): boolean =>
  unless(refusedBySystem, () => process.kill(id, signal)) ?? false;

/** A login shell's name starts with a dash. */
export const programName = ({ argv }: Pick<ProcessInfo, 'argv'>): string => basename(argv[0] ?? '').replace(/^-/, '');

export const isShell = (process: Pick<ProcessInfo, 'argv'>): boolean =>
  /^(bash|zsh|fish|sh|dash|ash|m?ksh|t?csh|nu)$/.test(programName(process));

/** A shell that reads commands from its terminal, unlike a subshell, or one that runs a script or `-c`. */
export function isInteractiveShell(process: ProcessInfo): boolean {
  if (process.forked) return false;
  const words = process.argv.slice(1);
  const takesValue = /^(--rcfile|--init-file|-C|--init-command|-[oO])$/;
  const operands = words.filter((word, at) => !word.startsWith('-') && !takesValue.test(words[at - 1] ?? ''));
  // `ps` splits the one argument of fish's -C into words.
  return isShell(process) && (operands.length === 0 || (programName(process) === 'fish' && words.includes('-C')));
}
