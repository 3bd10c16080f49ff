import * as z from 'zod';
import { byteOffset, method, milliseconds, name, readLimit } from './define.js';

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

export const logMethods = {
  'log.read': method(
    z.object({ name, fromByte: byteOffset.optional(), limit: readLimit, waitMs: milliseconds.optional() }),
  ).returns<LogText>(),
  /** Emits each new stretch, and returns when the tab has ended. */
  'log.follow': method(z.object({ name, fromByte: byteOffset.optional(), limit: readLimit })).returns<null, LogText>(),
};
