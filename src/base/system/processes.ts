// Linux answers from /proc in microseconds; elsewhere `ps` and `lsof` give the same facts.

import { existsSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { execa } from 'execa';
import { refusedBySystem, unless } from './expected.js';
import { listDir, readText } from './files.js';

export interface ProcessInfo {
  pid: number;
  group: number;
  argv: string[];
}

interface Entry extends ProcessInfo {
  terminalGroup: number;
  children: number[];
}

type Table = (pid: number) => Entry | undefined;

const hasProc = existsSync(`/proc/self/task/${process.pid}/children`) && !process.env.CS_NO_PROC;

const readProc = (pid: number, file: string) => readText(`/proc/${pid}/${file}`);

function procEntry(pid: number): Entry | undefined {
  const stat = readProc(pid, 'stat');
  if (!stat) return undefined;
  const [state, , group, , , terminalGroup] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (state === 'Z') return undefined;
  const children = listDir(`/proc/${pid}/task`).flatMap(
    (task) => readProc(pid, `task/${task}/children`)?.match(/\d+/g) ?? [],
  );
  return {
    pid,
    group: Number(group),
    terminalGroup: Number(terminalGroup),
    argv: (readProc(pid, 'cmdline') ?? '').replace(/\0+$/, '').split('\0'),
    children: children.map(Number),
  };
}

let pendingPs: Promise<Table> | undefined;

async function readPs(): Promise<Table> {
  // Tabs looked at in the same instant share one listing.
  await new Promise(setImmediate);
  pendingPs = undefined;
  const columns = ['pid', 'ppid', 'pgid', 'tpgid', 'state', 'args'].flatMap((column) => ['-o', `${column}=`]);
  const { stdout } = await execa('ps', ['-A', '-ww', ...columns]);
  const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/));
  const entries = new Map<number, Entry>();
  for (const [pid, , group, terminalGroup, state, ...argv] of rows) {
    const entry = { pid: Number(pid), group: Number(group), terminalGroup: Number(terminalGroup), argv, children: [] };
    if (!state?.startsWith('Z')) entries.set(entry.pid, entry);
  }
  for (const [pid, parent] of rows) if (pid !== parent) entries.get(Number(parent))?.children.push(Number(pid));
  return (pid) => entries.get(pid);
}

async function processTree(root: number): Promise<Entry[]> {
  if (!hasProc) pendingPs ??= readPs();
  const table = (await pendingPs) ?? procEntry;
  const tree = [table(root)].filter((entry) => entry !== undefined);
  for (const entry of tree) tree.push(...entry.children.map(table).filter((child) => child !== undefined));
  return tree;
}

/** The processes that own a pane's keyboard, outermost first. */
export async function foregroundProcesses(panePid: number): Promise<ProcessInfo[]> {
  const tree = await processTree(panePid);
  return tree
    .filter((entry) => entry.group === tree[0]?.terminalGroup)
    .map(({ pid, group, argv }) => ({ pid, group, argv }));
}

/** Empty where the system does not tell. */
export function processEnvironment(pid: number): Record<string, string> {
  const pairs = (hasProc && readProc(pid, 'environ')?.split('\0')) || [];
  return Object.fromEntries(pairs.map((pair) => [pair.slice(0, pair.indexOf('=')), pair.slice(pair.indexOf('=') + 1)]));
}

export async function openFiles(pids: number[]): Promise<string[]> {
  if (hasProc) {
    const links = pids.flatMap((pid) => listDir(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`));
    return links.flatMap((link) => unless(refusedBySystem, () => readlinkSync(link)) ?? []);
  }
  const { stdout } = await execa('lsof', ['-Fn', '-p', pids.join(',')], { reject: false });
  return stdout?.match(/(?<=^n)\/.*/gm) ?? [];
}

/** Returns whether anything was there to receive it. A negative id names a process group. */
export const signalProcess = (id: number, signal: NodeJS.Signals | 0): boolean =>
  unless(refusedBySystem, () => process.kill(id, signal)) ?? false;

/** A login shell's name starts with a dash. */
export const programName = ({ argv }: Pick<ProcessInfo, 'argv'>): string => basename(argv[0] ?? '').replace(/^-/, '');

export const isShell = (process: Pick<ProcessInfo, 'argv'>): boolean =>
  /^(bash|zsh|fish|sh|dash|ash|m?ksh|t?csh|nu)$/.test(programName(process));

/** A shell that reads commands from its terminal, unlike one that runs a script or `-c`. */
export function isInteractiveShell(process: ProcessInfo): boolean {
  const words = process.argv.slice(1);
  const takesValue = /^(--rcfile|--init-file|-C|--init-command|-[oO])$/;
  const operands = words.filter((word, at) => !word.startsWith('-') && !takesValue.test(words[at - 1] ?? ''));
  // `ps` splits the one argument of fish's -C into words.
  return isShell(process) && (operands.length === 0 || (programName(process) === 'fish' && words.includes('-C')));
}
