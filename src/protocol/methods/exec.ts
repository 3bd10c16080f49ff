import * as z from 'zod';
import { MAX_MESSAGE_BYTES } from '../limits.js';
import { byteOffset, continuesCommand, method, milliseconds, name, textUpTo } from './define.js';
import type { LogText } from './log.js';

export interface ExecResult {
  exec: string;
  tabId: string;
  status: 'completed' | 'timed_out';
  exitCode: number | null;
  /** Empty when it was streamed. */
  output: string;
  /** The output's start was left out. */
  truncated: boolean;
  /** Where the output begins in the log. A node of the first release leaves it out. */
  startByte?: number;
  nextByte: number;
  pending: string;
}

/** The first has no text: it says that the command has begun. */
export type ExecProgress = LogText & { exec: string };

export const shellCommand = textUpTo(MAX_MESSAGE_BYTES, 'save it as a script and run that')
  .refine((text) => text.trim() !== '', 'is empty')
  .refine((text) => !text.includes('\0'), 'must not hold a NUL character');

const execId = z.string().max(100);
const waiting = { timeoutMs: milliseconds.optional(), maxHoldMs: milliseconds.optional() };

export const execMethods = {
  /** With `stream`, the output comes as events, from `fromByte` if the caller already has what is before it. */
  'shell.exec': method(
    z.object({
      name,
      command: shellCommand,
      stream: z.boolean().optional(),
      fromByte: byteOffset.optional(),
      /** Shortens `timeoutMs` for a command that was slow to begin. */
      answerWithinMs: milliseconds.optional(),
      ...waiting,
    }),
  ).returns<ExecResult, ExecProgress>(),
  'shell.wait': method(z.object({ name, exec: execId, ...waiting }), continuesCommand).returns<ExecResult>(),
  /** Ctrl-C, and then SIGKILL for a command that goes on. Says whether it ended. */
  'shell.interrupt': method(z.object({ name, exec: execId })).returns<{ ended: boolean }>(),
};
