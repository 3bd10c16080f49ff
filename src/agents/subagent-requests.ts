import type { Reader } from './events.js';
import { requestOf, runningSubagents } from './work.js';

/** A conversation does not show a subagent's hung request, so running subagents' own are read too. */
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
