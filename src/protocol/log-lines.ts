import type { LogText } from './methods/log.js';

interface LogLines extends Omit<LogText, 'text'> {
  lines: string[];
  /** The last of `lines` is part of a longer one, which goes on in the next read. */
  continues: boolean;
}

/** A read of a log, as scripts and agents get it. */
export function linesOf({ text, ...rest }: LogText): LogLines {
  const lines = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  return { lines, ...rest, continues: text !== '' && !text.endsWith('\n') };
}
