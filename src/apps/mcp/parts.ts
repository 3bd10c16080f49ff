// Gives a result in parts where it is too long for its reader and has no cursor of its own.
import { CsError } from '../../protocol/errors.js';
import { randomId } from '../../protocol/text.js';
import { largestFitting, sizeOf } from './room.js';
import { handleOf, type Resume } from './tool.js';

const KEPT_RESTS = 50;
/** Room for the keys that say how to get the next part. */
const RESERVED_BYTES = 200;
/** With less room than this, a value waits for the next part. */
const LEAST_ROOM = 200;

/** `continues` says that the last item of a list was cut. */
interface Split {
  head: unknown;
  rest?: unknown;
  continues?: boolean;
}

function splitText(text: string, room: number): Split {
  const head = largestFitting(room, text.length, (count) => text.slice(0, count).replace(/[\ud800-\udbff]$/, ''));
  return { head, rest: text.slice(head.length) };
}

function splitList(items: unknown[], room: number): Split {
  const head = largestFitting(room, items.length, (count) => items.slice(0, count));
  if (head.length > 0) return { head, rest: items.slice(head.length) };
  const first = split(items[0], room - '[]'.length);
  return { head: [first.head], rest: [first.rest, ...items.slice(1)], continues: true };
}

/** The short fields go first, as they say what the long ones are. */
function splitFields(fields: object, room: number): Split {
  const [head, rest]: [Record<string, unknown>, Record<string, unknown>] = [{}, {}];
  let continues: boolean | undefined;
  const sized = Object.entries(fields).map(([key, value]) => ({ key, value, size: sizeOf(value) }));
  for (const { key, value, size } of sized.sort((a, b) => a.size - b.size)) {
    const left = room - sizeOf({ ...head, [key]: 0 });
    const part: Partial<Split> = size <= left || left >= LEAST_ROOM ? split(value, left) : { rest: value };
    if ('head' in part) head[key] = part.head;
    if ('rest' in part) rest[key] = part.rest;
    continues ??= part.continues;
  }
  return { head, rest, continues };
}

function split(value: unknown, room: number): Split {
  if (sizeOf(value) <= room) return { head: value };
  if (typeof value === 'string') return splitText(value, room);
  return Array.isArray(value) ? splitList(value, room) : splitFields(value as object, room);
}

const rests = new Map<string, unknown>();

/** All of a result that fits. Of a longer one, the start and a handle for the rest. */
export function firstPart(result: unknown, room: number): unknown {
  if (room === Infinity || sizeOf(result) <= room) return result;
  const { head, rest, continues } = split(Array.isArray(result) ? { items: result } : result, room - RESERVED_BYTES);
  const key = randomId();
  rests.set(key, rest);
  for (const old of [...rests.keys()].slice(0, -KEPT_RESTS)) rests.delete(old);
  const more = 'This is a part of the result. Call wait with `handle` for the next.';
  return { more, handle: handleOf('rest', key), ...(head as object), ...(continues && { continues }) };
}

export const partResumes: Record<string, Resume> = {
  async rest([key = '']) {
    if (rests.has(key)) return rests.get(key);
    throw new CsError('failed', 'the rest of that result is no longer kept; read it again, a reply with read_history');
  },
};
