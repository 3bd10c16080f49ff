// An agent shows its model only so much of a result, and then drops the middle or all of it.
import { ConfigFile } from '../../core/config/config.js';

const KIB = 1024;

/**
 * By the name that a client gives. Claude's limit is 50,000 characters, gemini's 40,000 and opencode's 50 KiB.
 * Codex's depends on its model, and is 10,000 bytes at the least.
 */
const ROOM_KIB: [client: RegExp, kib: number][] = [
  [/^codex/, 9],
  [/^(claude-code|gemini-cli|opencode)/, 32],
];

let config: ConfigFile | undefined;

/** The most bytes of JSON that a result may have. A client that is no known agent may be a script, and gets it all. */
export function roomFor(clientName = ''): number {
  config ??= new ConfigFile();
  const known = ROOM_KIB.find(([client]) => client.test(clientName))?.[1];
  return (config.readOrLastGood().mcp_result_kib ?? known ?? Infinity) * KIB;
}

export const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value) ?? '');

/** What `make` gives for the largest count up to `most` at which that fits, or else for 0. */
export function largestFitting<T>(room: number, most: number, make: (count: number) => T): T {
  let [low, high] = [0, Math.min(most, room)];
  if (room === Infinity || sizeOf(make(high)) <= room) return make(high);
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (sizeOf(make(middle)) <= room) low = middle;
    else high = middle - 1;
  }
  return make(low);
}

/** Reads again with a lower limit until the result fits, since JSON's escapes make it longer than its text. */
export async function readFitting<T>(
  room: number,
  limit: number,
  read: (limit: number, again: boolean) => Promise<T>,
): Promise<T> {
  for (let bytes = Math.min(limit, room), again = false; ; again = true) {
    const result = await read(bytes, again);
    const size = room === Infinity ? 0 : sizeOf(result);
    bytes = Math.floor((0.95 * bytes * room) / size);
    if (size <= room || bytes < 1) return result;
  }
}
