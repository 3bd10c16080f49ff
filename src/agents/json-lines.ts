import { statSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { outOfReach, parseJson, unless } from '../base/system/expected.js';
import { readRange } from '../base/system/files.js';
import type { ConversationEvent, Happening, Reader } from './events.js';

/** Turns a transcript's lines into events, one line at a time and in order. It may remember earlier lines. */
export type LineParser<Line> = (line: Line) => (Happening & { at?: number })[];

interface Stamped {
  timestamp?: string;
  time?: number;
}

const timeOf = ({ timestamp, time }: Stamped) => (typeof time === 'number' ? time : Date.parse(timestamp ?? ''));

const FIRST_WINDOW_BYTES = 64 * 1024;
const CHUNK_BYTES = 4 * 1024 * 1024;

const parseLines = <Line>(text: string): Line[] =>
  text.split('\n').flatMap((line) => (line.startsWith('{') && parseJson<Line>(line)) || []);

/** The whole JSON lines in a stretch of a file, or none when the file is gone. */
export const linesIn = <Line>(file: string, start: number, length: number): Line[] =>
  parseLines(unless(outOfReach, () => readRange(file, start, length).toString()) ?? '');

/** A place in the file before everything from `since` on. A transcript can be hundreds of megabytes. */
function offsetBefore(file: string, size: number, since: number): number {
  for (let window = FIRST_WINDOW_BYTES; window < size; window *= 2) {
    const times = linesIn<Stamped>(file, size - window, FIRST_WINDOW_BYTES)
      .map(timeOf)
      .filter(Boolean);
    if (times.length > 0 && times.every((time) => time < since)) return size - window;
  }
  return 0;
}

/** A line of a shape that its parser does not know, as from a newer agent, is passed over. */
export const unknownShape = (error: unknown) => error instanceof TypeError;

/** Follows a transcript that grows by lines of JSON. `locate` may find nothing until its first line is written. */
export function followLines<Line>(
  locate: () => string | undefined,
  since: number,
  newParser: () => LineParser<Line>,
): Reader {
  let file: string | undefined;
  let cursor: { inode: number; offset: number; unfinished: Buffer[]; at: number; parse: LineParser<Line> } | undefined;
  let events: ConversationEvent[] = [];

  return async () => {
    file ??= locate();
    const path = file;
    const stats = path && unless(outOfReach, () => statSync(path));
    if (!path || !stats) return events;
    if (cursor?.inode !== stats.ino || cursor.offset > stats.size) {
      const offset = offsetBefore(path, stats.size, since);
      cursor = { inode: stats.ino, offset, unfinished: [], at: 0, parse: newParser() };
      events = [];
    }
    while (cursor.offset < stats.size) {
      const { offset, parse } = cursor;
      const bytes = unless(outOfReach, () => readRange(path, offset, Math.min(CHUNK_BYTES, stats.size - offset)));
      if (!bytes?.length) break;
      const end = bytes.lastIndexOf('\n') + 1;
      const whole = end > 0 ? Buffer.concat([...cursor.unfinished.splice(0), bytes.subarray(0, end)]) : '';
      cursor.unfinished.push(Buffer.from(bytes.subarray(end)));
      cursor.offset += bytes.length;
      for (const line of parseLines<Line & Stamped>(whole.toString())) {
        cursor.at = timeOf(line) || cursor.at;
        for (const happening of unless(unknownShape, () => parse(line)) ?? []) {
          const at = happening.at ?? cursor.at;
          // Agents stamp some lines with an earlier time than their place.
          if (at >= since || events.length > 0) events.push({ ...happening, at });
        }
      }
      if (cursor.offset < stats.size) await setImmediate();
    }
    return events;
  };
}

export type Parts = string | { text?: string; thought?: boolean }[];

export const textOfParts = (parts: Parts): string =>
  typeof parts === 'string' ? parts : parts.map((part) => (part.thought ? '' : (part.text ?? ''))).join('');
