import { expect, test } from 'vitest';
import { textAfter } from '../../src/agents/events.js';
import { eventsOf } from '../../src/agents/opencode/transcript-2.js';
import { refusalOf } from '../../src/agents/refusals.js';
import { worksOf } from '../../src/agents/work.js';
import { limitAfter } from '../../src/core/tabs/limit.js';
import { retriesOf } from '../../src/core/turns/settling/stall.js';

const GOOGLE_PER_MINUTE =
  'You exceeded your current quota, please check your plan and billing details. Quota exceeded for metric: requests. Please retry in 20s.';

test.each([
  [{ status: 401, words: 'OAuth token has expired.' }, 'signed-out'],
  [{ kind: 'authentication_failed', words: 'Not logged in · Please run /login' }, 'signed-out'],
  [{ kind: '"unauthorized"', words: 'Your access token could not be refreshed.' }, 'signed-out'],
  [{ words: '{"error":{"code":400,"message":"API key not valid. Please pass a valid API key."}}' }, 'signed-out'],
  [{ words: '403: {"message":"Country not supported"}' }, 'signed-out'],
  [{ status: 403, words: "You've reached your usage limit for this billing cycle." }, 'limit'],
  [{ status: 429, words: 'Slow down.' }, 'limit'],
  [{ status: 429, words: GOOGLE_PER_MINUTE }, 'limit'],
  [{ kind: '"usage_limit_exceeded"', words: 'Quota exceeded. Check your plan and billing details.' }, 'money'],
  [{ kind: '"project_spend_limit_exceeded"', words: 'Stopped.' }, 'money'],
  [{ status: 400, words: 'You have reached your specified API usage limits.' }, 'money'],
  [{ status: 402, words: 'Payment required' }, 'money'],
  [{ status: 400, words: 'messages.401.content: line 403 has 429 tokens' }, 'error'],
  [{ status: 529, words: 'Overloaded' }, 'error'],
  [{ kind: 'a kind from the future' }, 'error'],
])('%j is %s', (error, kind) => {
  const { type, needsPerson } = refusalOf(error);
  expect(needsPerson ? 'money' : type).toBe(kind);
});

const PROMPT = { type: 'prompt', by: 'user', text: 'go' };
const CUT_OFF = { type: 'cut-off', words: 'length' };
const [CALL, REQUEST, END] = ['tool-call', 'request', 'turn-end'].map((type) => ({ type }));
const says = (text, final = true) => ({ type: 'text', text, final });
const timed = (events) => events.map((event, at) => ({ ...event, at: at + 1 }));
const workAfter = (...events) => worksOf(timed([PROMPT, ...events])).find(({ prompt }) => prompt);

test.each([
  ['a whole reply', [says('Done.'), END], undefined],
  ['nothing at all', [END], 'incomplete'],
  ['only white space', [says('\n'), END], 'incomplete'],
  ['work, and then nothing', [CALL, REQUEST, says(''), END], undefined],
  ['half a reply', [says('Ha', false), CUT_OFF, END], 'incomplete'],
  ['half a reply after work', [CALL, REQUEST, says('Ha', false), CUT_OFF], 'incomplete'],
  ['half a reply that the agent finished', [says('Ha', false), CUT_OFF, says('Half and whole.'), END], undefined],
  ['half a reply, and then an error', [says('Ha', false), CUT_OFF, { type: 'error' }], 'incomplete'],
  ['half a reply, and then an interrupt', [says('Ha', false), CUT_OFF, { type: 'interrupt' }], 'interrupted'],
  ['half a reply, and then a limit', [says('Ha', false), CUT_OFF, { type: 'limit' }], 'rate-limit'],
  ['half a reply, and then another prompt', [says('Ha', false), CUT_OFF, PROMPT, says('Other.')], 'incomplete'],
])('%s fails with %s', (_, events, failure) => expect(workAfter(...events).failure).toBe(failure));

test('only waiting for the model counts as getting no answer', () => {
  const after = (...events) => retriesOf(workAfter(...events), 600_003, 600_000);
  const trouble = (cause) => ({ type: 'trouble', cause });
  expect(after()).toBe('no-answer');
  expect(after(CALL)).toBeUndefined();
  expect(after(CALL, REQUEST)).toBe('no-answer');
  expect(after(CALL, REQUEST, CALL, REQUEST)).toBeUndefined();
  expect(after(says('Ha', false), CUT_OFF, says('Ha', false), CUT_OFF)).toBe('no-answer');
  expect(after(trouble({ type: 'error' }), REQUEST)).toBe('no-answer');
  expect(after(trouble({ type: 'limit' }), REQUEST)).toBe('retrying');
  expect(retriesOf(workAfter(trouble({ type: 'limit', needsPerson: true })), 3, 600_000)).toBe('retrying');
  expect(after(says('Done.'))).toBeUndefined();
});

test('a refused login is tried at once, then at growing intervals, until a turn succeeds', () => {
  const refusals = timed(Array(7).fill({ type: 'signed-out', words: 'Expired.' }));
  const waits = refusals
    .map((_, at) => limitAfter(undefined, refusals.slice(0, at + 1)))
    .map((one) => one.resumesAt - one.since);
  expect(waits).toEqual([0, 30_000, 60_000, 120_000, 240_000, 300_000, 300_000]);
  expect(limitAfter(undefined, refusals)).toMatchObject({ signedOut: true, began: 1, words: 'Expired.' });
  expect(limitAfter(undefined, [...refusals, { ...says('Back.'), at: 9 }])).toBeUndefined();
});

test('a reply is loose when it was joined from pieces, or a tool call followed it', () => {
  const replyAfter = (...events) => [workAfter(...events, END).said, !!workAfter(...events, END).isLoose];
  expect(replyAfter(says('Look.', false), CALL, says('Done.'))).toEqual(['Done.', false]);
  expect(replyAfter(says('approve', false), CALL, says(''))).toEqual(['approve', true]);
  expect(replyAfter(textAfter('It is ', '42.', true))).toEqual(['It is 42.', true]);
  expect(replyAfter(textAfter('It is ', 'It is 42.', true))).toEqual(['It is 42.', false]);
});

test.each([
  ['whole', 'rest.', undefined, 'Half rest.'],
  ['with nothing added', ' ', 'incomplete', 'Half '],
])("OpenCode 2's reply after a cut, %s", (_, rest, failure, said) => {
  const row = (type, data, text) => ({
    type,
    data: JSON.stringify({ time: { created: 1, completed: 1 }, ...data }),
    parts: JSON.stringify(text ? [{ type: 'text', text }] : []),
  });
  const rows = [
    row('user', { text: 'go' }),
    row('assistant', { finish: 'length', rawFinish: 'max_tokens' }, 'Half '),
    row('synthetic', { text: 'Your last response hit the output token limit.' }),
    row('assistant', { finish: 'stop', rawFinish: 'end_turn' }, rest),
    row('idle', { outcome: 'succeeded' }),
  ];
  const work = worksOf(eventsOf(rows)).at(-1);
  expect([work.failure, work.said]).toEqual([failure, said]);
});

test.each([
  [400, "Invalid schema for function 'get_quota'", 'error'],
  [400, 'You have reached your usage limit. It resets in 2 hours.', 'limit'],
  [403, '<html><title>Request blocked</title></html>', 'error'],
  [403, 'Your input was flagged by moderation', 'error'],
])('%i %j is of the kind %s', (status, words, type) => expect(refusalOf({ status, words }).type).toBe(type));
