import { homeOf, isOpen } from '../../src/core/messages/message.js';

/** What a pool needs of `MessageStore`, fast enough for thousands of nights. */
export function memoryStore() {
  const [messages, bodies, replies] = [new Map(), new Map(), new Map()];
  const all = () => [...messages.values()];
  const replace = (message, body) => {
    messages.set(message.id, message);
    bodies.set(message.id, body);
  };
  return {
    all,
    replace,
    insert(news) {
      for (const { message, body } of news) replace(message, body);
    },
    update(message, reply) {
      messages.set(message.id, message);
      if (reply !== undefined) replies.set(message.id, reply);
    },
    flush: async () => {},
    get: (id) => messages.get(id),
    body: (id) => bodies.get(id),
    reply: (id) => replies.get(id),
    open: () => all().filter(isOpen),
    lastSeq: () => Math.max(0, ...all().map(({ seq }) => seq)),
    byKey: (home, key) => all().find((one) => one.dedupeKey === key && homeOf(one) === home),
    byRequest: (home, id) => all().find((one) => one.requestId === id && homeOf(one) === home),
    failedAfter: (needed) =>
      all().filter(
        ({ phase, after }) =>
          phase.is === 'failed' && after?.some((id) => (needed ? id === needed : isOpen(messages.get(id)))),
      ),
  };
}
