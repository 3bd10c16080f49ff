import { expect, test } from 'vitest';
import { findIn } from '../../src/core/turns/prompts/finding.js';
import { verdictOn } from '../../src/core/turns/settling/verdict.js';

const prompt = (text, more) => ({ type: 'prompt', by: 'user', text, ...more });
const says = (text) => ({ type: 'text', text, final: true });
const END = { type: 'turn-end' };
const turn = (text, reply) => [prompt(text), says(reply), END];

const conversation = (id, ownership, ...happenings) => ({
  id,
  ownership,
  events: happenings.flat().map((happening, at) => ({ ...happening, at })),
});
const find = (candidates, more) =>
  findIn(candidates, { text: 'review ', beganAt: 0, mayBeMerged: true, isClaimed: () => false, ...more });

test("a prompt is found by its whole text, after its cursor, and not where it is another message's", () => {
  const neighbour = conversation('theirs', 'free', turn('review the tests', 'Theirs.'));
  const own = conversation('ours', 'free', turn('review', 'First.'), turn('review', 'Second.'));
  expect(find([neighbour]).work).toBeUndefined();
  expect(find([neighbour, own])).toMatchObject({ conversation: 'ours', mixed: false, work: { said: 'First.' } });
  expect(find([own], { beganAt: 1 }).work.said).toBe('Second.');
  expect(find([own], { isClaimed: (_, at) => at === 0 }).work.said).toBe('Second.');
});

test("one that was merged with another, or that may be another tab's, is mixed", () => {
  const merged = conversation('ours', 'own', turn('review\n\nand more', 'Both.'));
  expect(find([merged])).toMatchObject({ mixed: true, work: { said: 'Both.' } });
  expect(find([merged], { mayBeMerged: false }).work).toBeUndefined();
  expect(find([conversation('either', 'contested', turn('review', 'Whose?'))]).mixed).toBe(true);
});

const OURS = prompt('review');
const HELPER = { type: 'subagent-started', id: 'h' };
const LONG = { forMs: 12_000 };
const answered = (reply, more) => ({ type: 'answered', reply, source: 'transcript', shared: false, ...more });
const failed = (reason, more) => ({ type: 'failed', reason, ...more });

test.each([
  ['an agent that is slow to start on a prompt', [OURS], { rest: { forMs: 29_000, blankMs: 30_000 } }, undefined],
  [
    'a prompt that was only just handed back',
    [{ type: 'interrupt' }],
    { rest: { backInComposer: true }, intoTurn: true },
    undefined,
  ],
  ['a turn that has ended', [OURS, says('Done.'), END], {}, answered('Done.')],
  ['the same, with the agent still busy', [OURS, says('Done.'), END], { agentBusy: true }, undefined],
  [
    'the same, busy with a later prompt',
    [OURS, says('Done.'), END, prompt('next')],
    { agentBusy: true },
    answered('Done.'),
  ],
  ['a reply that a hook may follow', [OURS, says('Done.')], {}, undefined],
  ['the same, with the agent at rest', [OURS, says('Done.')], { rest: {} }, answered('Done.')],
  ['a subagent that still runs', [OURS, HELPER, says('Started.'), END], { rest: { forMs: 1e9 } }, undefined],
  [
    'one that its agent has lost',
    [OURS, HELPER, says('Started.'), END],
    { rest: { ...LONG, total: true } },
    failed('interrupted'),
  ],
  [
    'one whose agent has died',
    [OURS, HELPER, says('Started.'), END],
    { rest: { ...LONG, agentGone: true } },
    failed('exited'),
  ],
  ['a transcript that lags', [OURS], { rest: { forMs: 11_999 } }, undefined],
  [
    'an interrupt that only the screen shows',
    [OURS],
    { rest: { forMs: 3000, onScreen: () => ({ failure: 'interrupted' }) } },
    failed('interrupted'),
  ],
  [
    'an agent that is slow to take up a prompt that it shows',
    [],
    { rest: { ...LONG, blankMs: 30_000, onScreen: () => ({ reply: 'QUEUED', partial: true }) } },
    undefined,
  ],
  ['no reply, whatever the screen shows', [OURS], { rest: LONG }, failed('interrupted', { seenByModel: null })],
  [
    'a prompt that was put back',
    [OURS],
    { rest: { backInComposer: true } },
    failed('interrupted', { seenByModel: null }),
  ],
  ['a limit', [OURS, { type: 'limit' }], {}, failed('rate-limit', { seenByModel: true })],
  [
    'a refused prompt that was withdrawn',
    [OURS, { type: 'prompt-withdrawn' }, { type: 'error' }],
    {},
    failed('api-error', { seenByModel: false }),
  ],
  ['a prompt that was never recorded', [], { rest: LONG }, answered('On the screen.', { source: 'screen' })],
  ['the same, sent into a turn', [], { rest: LONG, intoTurn: true }, { type: 'ended', reason: 'no-reply-seen' }],
  [
    'the same, handed back',
    [{ type: 'interrupt' }],
    { rest: { forMs: 1000, backInComposer: true }, intoTurn: true },
    failed('interrupted', { seenByModel: false }),
  ],
])('%s', (_, happenings, { rest, ...facts }, expected) => {
  const finding = find([conversation('ours', 'own', happenings)]);
  const verdict = verdictOn({
    finding,
    ...facts,
    rest: rest && { forMs: 0, onScreen: () => ({ reply: 'On the screen.' }), ...rest },
  });
  expect({ verdict }).toMatchObject({ verdict: expected });
});
