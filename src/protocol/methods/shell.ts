import * as z from 'zod';
import { MAX_MESSAGE_BYTES } from '../limits.js';
import { DEFAULT_READ_BYTES, MAX_FILE_BYTES, MAX_READ_BYTES } from '../shell-limits.js';
import { method, milliseconds, name, withoutNul } from './define.js';

/** A stretch of a tab's output as plain text. */
export interface LogText {
  /** Each complete line ends in a newline. */
  text: string;
  nextByte: number;
  /** More is waiting. */
  truncated: boolean;
  /** The unfinished last line, which a later read gives whole. */
  pending: string;
  /** Raw bytes after the cursor that are no longer kept. */
  missed: number;
}

export interface ExecResult {
  exec: string;
  tabId: string;
  status: 'completed' | 'timed_out';
  exitCode: number | null;
  /** Empty when it was streamed. */
  output: string;
  /** The output's start was left out. */
  truncated: boolean;
  nextByte: number;
  pending: string;
}

/** The first has no text: it says that the command has begun. */
export type ExecProgress = LogText & { exec: string };

/** A tab, as the MCP tools show it. */
export interface Subshell {
  id: string;
  name: string;
  harnessId: string;
  nodeId: string;
  status: 'running' | 'terminated';
  alive: boolean;
  activity: 'active' | 'idle' | 'terminated';
  workingDir: string;
  preview: string[];
  exitCode: number | null;
  access: 'owner' | 'edit' | 'view';
  crossAgent: boolean;
  createdBy: string | null;
  group: string;
  state: string;
  hold: string | null;
  queueDepth: number;
}

export interface PresetView {
  id: string;
  name: string;
  harnessId: string;
  nodeId: string;
  workingDir: string | null;
}

export interface FileEntry {
  path: string;
  type: 'file' | 'directory' | 'other';
}

const textUpTo = (bytes: number, remedy: string) =>
  z.string().refine((text) => Buffer.byteLength(text) <= bytes, `is over the limit of ${bytes >> 20} MiB; ${remedy}`);

export const byteOffset = z.int().min(0);
export const readLimit = z.int().min(1).max(MAX_READ_BYTES).default(DEFAULT_READ_BYTES);
export const filePath = withoutNul.max(4096);
export const fileContent = textUpTo(MAX_FILE_BYTES, 'write it in several files');
export const messageText = textUpTo(MAX_MESSAGE_BYTES, "save it in a file and send the file's path");
export const shellCommand = textUpTo(MAX_MESSAGE_BYTES, 'save it as a script and run that')
  .refine((text) => text.trim() !== '', 'is empty')
  .refine((text) => !text.includes('\0'), 'must not hold a NUL character');

const execId = z.string().max(100);
const waiting = { timeoutMs: milliseconds.optional(), maxHoldMs: milliseconds.optional() };

export const shellMethods = {
  /** With `stream`, the output comes as events, from `fromByte` if the caller already has what is before it. */
  'shell.exec': method(
    z.object({
      name,
      command: shellCommand,
      stream: z.boolean().optional(),
      fromByte: byteOffset.optional(),
      ...waiting,
    }),
  ).returns<ExecResult, ExecProgress>(),
  'shell.wait': method(z.object({ name, exec: execId, ...waiting })).returns<ExecResult>(),
  /** Ctrl-C, and then SIGKILL for a command that goes on. Says whether it ended. */
  'shell.interrupt': method(z.object({ name, exec: execId })).returns<{ ended: boolean }>(),

  'log.read': method(
    z.object({ name, fromByte: byteOffset.optional(), limit: readLimit, waitMs: milliseconds.optional() }),
  ).returns<LogText>(),
  /** Emits each new stretch, and returns when the tab has ended. */
  'log.follow': method(z.object({ name, fromByte: byteOffset.optional(), limit: readLimit })).returns<null, LogText>(),

  /** The workspace's tabs, or the one that is named. */
  'subshells.list': method(z.object({ name: name.optional() })).returns<Subshell[]>(),
  'presets.list': method(z.object({})).returns<PresetView[]>(),
  'tabs.screen': method(z.object({ name })).returns<{
    lines: string[];
    cursor: { x: number; y: number };
    state: string;
  }>(),
  'tabs.terminate': method(z.object({ name })).returns<null>(),

  'files.read': method(z.object({ path: filePath, fromByte: byteOffset.default(0), limit: readLimit })).returns<{
    path: string;
    content: string;
    version: string;
    size: number;
    nextByte: number;
    truncated: boolean;
  }>(),
  'files.write': method(
    z.object({ path: filePath, content: fileContent, ifVersion: z.string().max(100).optional() }),
  ).returns<{ path: string; version: string; size: number }>(),
  'files.list': method(z.object({ path: filePath, recursive: z.boolean().optional() })).returns<{
    entries: FileEntry[];
    truncated: boolean;
  }>(),
  'files.search': method(
    z.object({ path: filePath, query: z.string().min(1).max(1000), ignoreCase: z.boolean().optional() }),
  ).returns<{ matches: { path: string; line: number; text: string }[]; truncated: boolean }>(),
};
