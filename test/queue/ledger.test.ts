import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { systemClock } from '../../src/base/system/clock.js';
import { Ledger } from '../../src/core/messages/ledger.js';
import { stateOf } from '../../src/core/messages/message.js';
import { openDatabase } from '../../src/core/messages/store/schema.js';
import { SqliteStore } from '../../src/core/messages/store/sqlite.js';

const tab = fc.constantFrom('a', 'b');
const send = fc.record({
  op: fc.constant('send'),
  tab,
  text: fc.constantFrom('x', 'y', 'z'),
  now: fc.boolean(),
  coalesce: fc.boolean(),
  key: fc.option(fc.constantFrom('k1', 'k2'), { nil: undefined, freq: 2 }),
  expires: fc.boolean(),
  copies: fc.constantFrom(1, 1, 1, 1, 60),
});
const other = fc.record({
  op: fc.constantFrom('attempt', 'deliver', 'cancel', 'retry', 'expire', 'resend', 'crash'),
  tab,
  pick: fc.nat(),
});

/** The queue as the manual describes it: plain arrays, in the order of delivery. */
class Model {
  queues = { a: [], b: [] };
  ended = [];
  keyed = new Map();
  arrivals = 0;

  enqueue(entry) {
    const queue = this.queues[entry.tab];
    if (queue.length === 100) return 'full';
    queue.push(Object.assign(entry, { arrival: this.arrivals++ }));
    this.sort(entry.tab);
    return entry;
  }

  send({ tab, text, now, coalesce, key, expires }) {
    const waiting = coalesce && this.queues[tab].find((entry) => entry.text === text && !entry.underWay);
    const repeated = this.keyed.get(`${tab} ${key}`) || waiting;
    if (repeated) return this.repeat(repeated, now, expires);
    const entry = this.enqueue({ tab, text, now, expires });
    if (key && entry !== 'full') this.keyed.set(`${tab} ${key}`, entry);
    return entry;
  }

  repeat(entry, now, expires) {
    if (!this.ended.includes(entry)) {
      Object.assign(entry, { now: now || entry.now, expires: expires && entry.expires });
      this.sort(entry.tab);
    } else if (entry.state === 'expired') {
      if (this.queues[entry.tab].length === 100) return 'full';
      this.ended.splice(this.ended.indexOf(entry), 1);
      this.enqueue(Object.assign(entry, { now, expires }));
    }
    return entry;
  }

  sort(tab) {
    const rank = ({ underWay, now }) => (underWay ? 0 : now ? 1 : 2);
    this.queues[tab].sort((a, b) => rank(a) - rank(b) || a.arrival - b.arrival);
  }

  end(entry, state) {
    this.queues[entry.tab] = this.queues[entry.tab].filter((waiting) => waiting !== entry);
    this.ended.push(Object.assign(entry, { state, underWay: false }));
  }
}

function attempted(action) {
  try {
    return action();
  } catch (error) {
    expect(error.kind).toBe('queue-full');
    return 'full';
  }
}

function play(steps, dir) {
  let database = openDatabase(dir);
  let ledger = new Ledger(new SqliteStore(database, dir), systemClock);
  const model = new Model();
  const requests = [];

  const actions = {
    send(step) {
      for (let copy = 0; copy < step.copies; copy++) {
        const { tab, text, now, key, expires, coalesce } = step;
        const names = { tabId: tab, tab, group: 'g', workspace: '/', from: 'me', requestId: `r${requests.length}` };
        const draft = { ...names, kind: 'poke', now, dedupeKey: key, expiresAt: expires ? 1 : undefined };
        const [real, expected] = [
          attempted(() => ledger.add(draft, Buffer.from(text), coalesce, key && ledger.byKey(tab, key))),
          model.send(step),
        ];
        const isNew = expected !== 'full' && !expected.id;
        if (isNew) expected.id = real.id;
        expect(real.id ?? real).toBe(expected.id ?? expected);
        requests.push(isNew && { draft, id: real.id });
      }
    },
    resend({ pick }) {
      const request = requests[pick % requests.length];
      if (request) expect(ledger.add(request.draft, Buffer.from('again')).id).toBe(request.id);
    },
    attempt({ tab }) {
      const [head] = model.queues[tab];
      if (!head) return;
      head.underWay = true;
      const attempt = { id: 'a', precededBy: '', pretyped: false, intoTurn: false, logOffset: 0 };
      ledger.commit(ledger.get(head.id), { type: 'began', attempt });
    },
    deliver({ tab }) {
      const [head] = model.queues[tab];
      if (!head?.underWay) return;
      ledger.record(ledger.queued(tab)[0], { type: 'written', leaves: { text: '', exact: true } });
      model.end(head, 'delivered');
    },
    cancel({ tab, pick }) {
      const entry = model.queues[tab][pick % model.queues[tab].length];
      if (!entry || entry.underWay) return;
      ledger.record(ledger.get(entry.id), { type: 'cancelled' });
      model.end(entry, 'cancelled');
    },
    retry({ pick }) {
      const entry = model.ended[pick % model.ended.length];
      if (!entry || entry.state === 'delivered') return;
      const full = model.enqueue(entry) === 'full';
      expect(attempted(() => ledger.requeue(ledger.get(entry.id), { now: entry.now })) === 'full').toBe(full);
      if (full) return;
      entry.expires = false;
      model.ended.splice(model.ended.indexOf(entry), 1);
    },
    expire({ tab }) {
      ledger.expire(tab);
      for (const entry of model.queues[tab]) if (entry.expires && !entry.underWay) model.end(entry, 'expired');
    },
    crash() {
      database.close();
      database = openDatabase(dir);
      ledger = new Ledger(new SqliteStore(database, dir), systemClock);
    },
  };

  for (const step of steps) {
    actions[step.op](step);
    for (const name of ['a', 'b']) {
      const waiting = ledger.queued(name).map((message) => `${message.id} ${ledger.body(message)}`);
      expect(waiting).toEqual(model.queues[name].map(({ id, text }) => `${id} ${text}`));
    }
    expect(model.ended.map(({ id }) => stateOf(ledger.get(id)))).toEqual(model.ended.map(({ state }) => state));
  }
  database.close();
}

test('the stored queue behaves as its model does, across crashes', () => {
  const property = fc.property(fc.array(fc.oneof(send, other, other), { minLength: 20, maxLength: 60 }), (steps) => {
    const dir = mkdtempSync(join(tmpdir(), 'cs-ledger-'));
    try {
      play(steps, dir);
    } finally {
      rmSync(dir, { recursive: true });
    }
  });
  fc.assert(property, { seed: 20261225, numRuns: 60 });
});
