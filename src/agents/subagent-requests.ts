import type { Reader } from './events.js';
import { requestOf, runningSubagents } from './work.js';

/** A conversation says nothing while its subagent's request hangs, so those of the running ones are read too. */
export function withSubagentRequests(own: Reader, open: (subagent: string) => Reader): Reader {
  const readers = new Map<string, Reader>();
  return async () => {
    const events = await own();
    const requests = [...runningSubagents(events)].map(async (id) => {
      const read = readers.get(id) ?? open(id);
      readers.set(id, read);
      return requestOf(id, await read());
    });
    return requests.length > 0 ? [...events, ...(await Promise.all(requests)).flat()] : events;
  };
}
