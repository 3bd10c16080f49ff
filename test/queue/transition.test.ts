import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { messageRecord } from '../../src/core/messages/message.js';
import { outlineOf } from '../../src/core/messages/receipt.js';
import { transition } from '../../src/core/messages/transition.js';
import { ROOT } from '../support/index.js';

const names = { id: 'm1', tabId: 't', tab: 'A', group: 'g', workspace: '/', from: 'me', requestId: 'r' };
const QUEUED = { ...names, kind: 'poke', seq: 1, queuedAt: 1, phase: { is: 'waiting' }, earlierAttempts: [] };

const EVENTS = {
  began: { attempt: { id: 'a', precededBy: '', pretyped: false, intoTurn: false, logOffset: 0 } },
  'backed-out': {},
  submitted: { logOffset: 5 },
  written: { leaves: { text: '', exact: true } },
  taken: {},
  'copy-seen': {},
  recorded: { prompt: { conversation: 'c', at: 2 } },
  answered: { reply: 'Yes.', source: 'transcript', shared: false },
  ended: {},
  failed: { reason: 'interrupted' },
  'lost-track': { reason: 'no-echo' },
  cancelled: {},
  expired: {},
  abandoned: { reason: 'restart' },
  repeated: {},
  hurried: {},
  persisted: {},
  requeued: { seq: 2 },
  stopped: {},
};

const after = (message, ...events) =>
  events.reduce((now, event, index) => {
    const type = event.type ?? event;
    return transition(now, { ...EVENTS[type], ...(event.type && event), type }, 1000 * (index + 1));
  }, message);

test('the phases and their changes are those that the architecture page draws', () => {
  const page = readFileSync(join(ROOT, 'docs/development/architecture.md'), 'utf8');
  const [diagram] = page.match(/stateDiagram[^`]*/);
  const drawn = [...diagram.matchAll(/^ +(\w+) --> (\w+): (.*)$/gm)].flatMap(([, from, to, events]) =>
    events.split(', ').map((event) => `${from} ${event} ${to}`),
  );
  const reached = new Map([['waiting', QUEUED]]);
  const found = [];
  for (const [phase, message] of reached) {
    for (const event of Object.keys(EVENTS)) {
      const next = messageRecord.parse(after(message, event));
      if (next.phase.is !== phase) found.push(`${phase} ${event} ${next.phase.is}`);
      if (!reached.has(next.phase.is)) reached.set(next.phase.is, next);
    }
  }
  expect(found.sort()).toEqual(drawn.sort());
});

test.each(['written', 'taken', 'backed-out'])('a restart during the paste is not undone by %s', (late) => {
  const lost = after(QUEUED, 'began', 'abandoned');
  expect(after(lost, late)).toBe(lost);
  expect(outlineOf(lost)).toMatchObject({ state: 'unconfirmed', reason: 'restart', delivered_at: null });
});

test('a message that persists is pasted twice more when its paste never shows', () => {
  const lost = (times) => after(QUEUED, 'persisted', ...Array(times).fill(['began', 'lost-track']).flat());
  expect([1, 2, 3].map((times) => messageRecord.parse(lost(times)).phase.is)).toEqual([
    'waiting',
    'waiting',
    'unconfirmed',
  ]);
});

test('a message that is queued again starts afresh, and keeps only its tries', () => {
  const retried = after(QUEUED, 'began', 'taken', 'failed', { type: 'requeued', first: true, now: true });
  expect(outlineOf(retried)).toMatchObject({ state: 'queued', reason: null, delivered_at: null, finished_at: null });
  expect(after(retried, 'expired', 'requeued')).toMatchObject({
    first: undefined,
    now: undefined,
    earlierAttempts: [{ id: 'a' }],
  });
});

test.each([
  [[], false],
  [['expired'], false],
  [['began', 'backed-out', 'cancelled'], false],
  [['began'], null],
  [['began', 'lost-track', 'cancelled'], null],
  [['began', 'taken', 'abandoned'], null],
  [['began', 'taken', 'recorded', 'abandoned'], true],
  [['began', 'taken', 'answered'], true],
  [['began', 'taken', { type: 'failed', seenByModel: false }], false],
  [['began', 'taken', 'recorded', 'failed', 'requeued', 'began', { type: 'failed', seenByModel: false }], true],
  [['began', 'lost-track', 'requeued'], null],
])('after %j, seen_by_model is %s', (events, seen) => {
  expect(outlineOf(after(QUEUED, ...events)).seen_by_model).toBe(seen);
});

test('a model that does a little before each API error is asked to carry on only so often', () => {
  const round = ['began', 'taken', { type: 'failed', reason: 'api-error', progressed: true }];
  const stateAfter = (rounds) => outlineOf(after(QUEUED, 'persisted', ...Array(rounds).fill(round).flat())).state;
  expect([19, 20].map(stateAfter)).toEqual(['queued', 'failed']);
});
