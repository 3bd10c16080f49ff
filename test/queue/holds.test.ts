// The gate and the steps after a paste, on recorded and drawn screens.
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Clearing } from '../../src/core/turns/delivery/clearing.js';
import { holdFor } from '../../src/core/turns/delivery/gate.js';
import { Submission } from '../../src/core/turns/delivery/submission.js';
import { profileOf, recordedScreen, SCREENS, snapshotOf, standinScreen, targetOf } from '../support/snapshots.mjs';

const NO_MEMORY = { own: { text: '', exact: true }, unsettled: false, echoPending: false };

describe.each(readdirSync(SCREENS))('the gate at %s', (agent) => {
  function holds(state, { memory = {}, kind = 'poke', ...facts } = {}) {
    const snapshot = snapshotOf(profileOf(agent), recordedScreen(agent, state), facts);
    const hold = (now) =>
      holdFor({ id: 'm1', kind, now, waitedMs: 0 }, snapshot, targetOf(snapshot), { ...NO_MEMORY, ...memory });
    return [hold(false), hold(true)];
  }
  const leftover = (id) => ({ leftover: { id, body: 'half typed text' } });
  const own = { own: { text: 'half typed text', exact: true } };

  test.each([
    ['idle', {}, undefined, undefined],
    ['after-error', {}, undefined, undefined],
    ['after-denial', {}, undefined, undefined],
    ['waiting', {}, 'busy', undefined],
    ['tool-running', {}, 'busy', undefined],
    ['permission', {}, 'dialog', 'dialog'],
    ['permission', { kind: 'raw' }, 'dialog', 'dialog'],
    ['half-typed', {}, 'draft', 'draft'],
    ['pasted', {}, 'draft', 'draft'],
    ['idle', { pane: { inMode: true } }, 'copy-mode', 'copy-mode'],
    ['idle', { pane: { dead: true } }, 'no-agent', 'no-agent'],
    ['idle', { starting: true }, 'starting', undefined],
    ['idle', { memory: { unsettled: true } }, 'busy', undefined],
    ['idle', { memory: { takingUntil: 1 } }, 'busy', 'busy'],
    ['half-typed', { memory: leftover('m0') }, 'stuck', 'stuck'],
    ['half-typed', { memory: leftover('m1') }, undefined, undefined],
    ['half-typed', { memory: own }, 'draft', 'draft'],
    ['half-typed', { memory: own, kind: 'verbatim' }, undefined, undefined],
  ])('%s with %j holds as %s, and --now as %s', (state, facts, plain, now) => {
    expect(holds(state, facts)).toEqual([plain, now]);
  });
});

const standin = (screen, tick) => snapshotOf(profileOf('standin'), standinScreen(screen), { tick });

describe('after the paste', () => {
  /** The move at each of `looks`, which are a time, a screen and how many chords have been sent. */
  function moves(looks, profile = {}) {
    const submission = new Submission();
    return looks.map(([tick, screen, chords = 0, facts = { reacted: true }]) => {
      const snapshot = standin(screen, tick);
      const target = { ...targetOf(snapshot), profile: { ...profileOf('standin'), ...profile } };
      const { wait: _, ...move } = submission.next({ expected: 'hello', chords, ...facts }, snapshot, target);
      return move;
    });
  }
  const ours = { composer: 'hello' };

  test('the chord follows the echo, and an empty composer means that it was taken', () => {
    expect(
      moves([
        [0, {}],
        [5, ours],
        [20, ours],
        [25, {}, 1],
      ]),
    ).toEqual([{}, {}, { chord: 1 }, { taken: true }]);
  });

  test('an agent that may not have read the first chord gets no second', () => {
    const looks = [0, 20_000].map((tick) => [tick, ours, 1, { occupied: true }]);
    const chordsOf = (all) => moves(all).map(({ chord }) => chord);
    expect(chordsOf([...looks, [20_100, ours, 1], [20_300, ours, 1]])).toEqual([undefined, undefined, undefined, 2]);
    expect(chordsOf([0, 2000, 2500].map((tick) => [tick, ours, 1, {}]))).toEqual([undefined, undefined, 2]);
  });

  test('a sign of a turn is not believed at once while the text is still in the composer', () => {
    const looks = [0, 1000].map((tick) => [tick, ours, 1, { turnStarted: true }]);
    expect(moves(looks)).toEqual([{}, { taken: true }]);
  });

  test("a dialog gets no chord, and nor does a person's addition", () => {
    expect(
      moves([
        [0, { dialog: true }],
        [60_000, { dialog: true }],
      ]).at(-1),
    ).toEqual({ hold: 'dialog' });
    const added = { composer: 'hello you' };
    expect(
      moves([
        [0, added],
        [2000, added],
      ]).at(-1),
    ).toEqual({ giveUp: 'unconfirmed', reason: 'composer-changed' });
  });

  test('a slow agent is given its own time, with a hold that says so', () => {
    const looks = [
      [0, {}],
      [29_999, {}],
      [30_000, {}],
    ];
    expect(moves(looks, profileOf('opencode')).slice(1)).toEqual([
      { hold: 'busy' },
      { giveUp: 'unconfirmed', reason: 'no-echo' },
    ]);
  });

  test('a paste that a dialog swallowed is not waited for that long', () => {
    expect(
      moves([
        [0, { dialog: true }],
        [100, {}],
        [2100, {}],
      ]).at(-1),
    ).toEqual({ giveUp: 'unconfirmed', reason: 'no-echo' });
  });
});

test.each([
  ['the rest of it, at the next look', '[from me] first', 100, 2],
  ['the same words, typed later', '[from me] first', 60_000, 1],
  ["a person's first word, which it happens to hold", 'first', 100, 1],
])('clearing a leftover, and then finding %s', async (_, composer, tick, presses) => {
  const body = '[from me] first second';
  const pressed = [];
  const clearing = new Clearing({
    lastMessage: { id: 'm1', phase: { is: 'failed' } },
    typedAt: 0,
    human: { holds: () => false },
    targetIn: targetOf,
    textOf: () => body,
    memory: () => ({ ...NO_MEMORY, leftover: { id: 'm1', body } }),
    type: async (_, pieces) => pressed.push(pieces),
  });
  clearing.owed = true;
  await clearing.step(standin({ composer: body }, 0));
  await clearing.step(standin({ composer }, tick));
  expect(pressed).toHaveLength(presses);
});
