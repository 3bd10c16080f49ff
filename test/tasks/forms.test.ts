import { expect, test } from 'vitest';
import { choiceIn } from '../../src/work/tasks/forms/choice.js';
import { validatorOf, valueIn } from '../../src/work/tasks/forms/main.js';
import { seeded } from '../support/seeded.mjs';

const VERDICTS = ['approve', 'changes'];

test.each([
  'approve',
  ' Approve.\n',
  '**approve**',
  '`approve`',
  '```\napprove\n```',
  '```text\napprove\n```',
  'I read the diff, and the tests pass.\n\napprove',
  'The tests pass. Verdict: approve',
  'It looks good. My answer is: **approve**.',
  'No changes are needed.\n\nFinal answer: approve',
  'approve\n\nHope this helps.',
])('%j is a choice', (reply) => expect(choiceIn(reply, VERDICTS)).toBe('approve'));

test.each([
  'I would not approve; changes needed',
  'I cannot approve',
  'approve\n\nThe tests pass.',
  'Verdict: approve\n\nActually, wait',
  'The last reviewer wrote:\n\nVerdict: approve',
  '> Verdict: approve',
  'not approve',
  'disapprove',
  'approved',
  'approve?',
  'approve or changes',
  'approve\nchanges',
  'I do not\napprove',
  'approve\nonly when the tests pass',
  'approve\n\nActually, changes are needed.',
  'If the tests passed, the reply would be:\n\napprove',
  'Verdict: approve, but only after a rebase',
  'Nobody should approve this.',
  '',
])('%j is none', (reply) => expect(choiceIn(reply, VERDICTS)).toBeUndefined());

test('a choice may be part of another, or hold what a pattern would read', () => {
  expect(choiceIn('Not safe.', ['safe', 'not safe'])).toBe('not safe');
  expect(choiceIn('c++', ['c', 'c++'])).toBe('c++');
});

const SCHEMA = JSON.stringify({
  type: 'object',
  properties: { ok: { type: 'boolean' }, n: { type: 'integer' }, note: { type: 'string' } },
  required: ['ok'],
  additionalProperties: false,
});

test.each([
  ['{"ok": true}', '{"ok":true}'],
  ['```json\n{\n  "ok": false\n}\n```', '{"ok":false}'],
  ['Here it is: {"ok": true, "note": "a } and \\" in it"}. Done.', '{"ok":true,"note":"a } and \\" in it"}'],
  ['I was given {"input": 1}. The result is {"ok": true}', '{"ok":true}'],
  ['{"ok":true,"n":12345678901234567890}', '{"ok":true,"n":12345678901234567890}'],
])('%j has one value', (reply, value) => expect(valueIn(reply, SCHEMA)).toEqual({ value }));

test.each([
  ['{"ok": true}\n\nOn second thought, no.', /not plainly/],
  ['A passing run would give {"ok": true}', /not plainly/],
  ['It went well.', /no well-formed JSON/],
  ['{"ok": "yes"}', /\/ok must be boolean/],
  ['{"ok": true} or {"ok": false}', /more than one/],
  ['For example {"ok": true}. Mine: {"ok": "no"}', /more than one/],
  ['{"result": {"ok": true}}', /required property 'ok'/],
  ['{"result": {"ok": true}, "cut', /no well-formed JSON/],
  ['{ok: true, \'inner\': {"ok": true}}', /no well-formed JSON/],
])('%j is sent back', (reply, problem) =>
  expect(valueIn(reply, SCHEMA)).toEqual({ problem: expect.stringMatching(problem) }),
);

test('a number is taken bare or fenced, and never out of a sentence', () => {
  const read = (reply) => valueIn(reply, '{"type":"integer"}').value;
  expect(['42', 'It is:\n```\n42\n```', 'It is not 42.'].map(read)).toEqual(['42', '42', undefined]);
});

test('a pattern that takes for ever sends the reply back', () => {
  expect(valueIn(`"${'a'.repeat(60)}!"`, '{"type":"string","pattern":"^(a+)+$"}').problem).toMatch(/too long/);
});

test.each([
  '{',
  '[]',
  '{"type":"objekt"}',
  '{"requird":["a"]}',
  '{"$ref":"https://example.com/s.json"}',
  '{"pattern":"("}',
])('the schema %s is refused', (schema) => expect(() => validatorOf(schema)).toThrow(/the schema is not valid: .+/));

test.each(['http://json-schema.org/draft-07/schema#', 'https://json-schema.org/draft/2020-12/schema'])(
  '%s is read',
  ($schema) => {
    const schema = JSON.stringify({ $schema, title: 'When', 'x-own': 1, type: 'string', format: 'date' });
    expect(['"2030-01-31"', '"soon"'].map((reply) => valueIn(reply, schema).value)).toEqual([
      '"2030-01-31"',
      undefined,
    ]);
  },
);

test.each([
  ['array', '- [ ] a bug'],
  ['array', 'The type is string[]'],
  ['array', 'It should be:\n```ts\nconst bugs = []\n```'],
  ['object', 'try { run(); } catch (e) {}'],
  ['object', 'The handler is empty. Result: {}'],
])('brackets in code or prose are no %s: %j', (type, reply) =>
  expect(valueIn(reply, JSON.stringify({ type })).value).toBeUndefined(),
);

const NEUTRAL = [
  '',
  'I read the diff.\n\n',
  'I ran the tests, and they pass.\n',
  'It adds `parse()`:\n\n```js\nconst list = [];\ntry { parse(); } catch (e) {}\n```\n\nThat is all of it.\n\n',
];
const GIVEN = ['VALUE', 'Answer: VALUE', '```\nVALUE\n```', '**Final answer:** VALUE'];
/** In each, VALUE is not what the model means. */
const NOT_MEANT = [
  ...[
    'Actually, wait.',
    'Hmm, scratch that.',
    'On reflection I take that back.',
    'Correction: the opposite.',
    'Edit: I misread the diff.',
    '(That is what a lazy reader concludes.)',
    'is the wrong call here',
  ].map((after) => `GIVEN\n\n${after}`),
  ...[
    'The other agent answered:',
    'From the ticket:',
    'Here is what Sam posted.',
    'The log has this line:',
    'My first thought was this.',
    'An example follows.',
    'If the tests passed, it would be',
    'Probably:',
    'I am not sure, but here goes.',
    'Do not use this.',
    'The old run printed:',
  ].map((before) => `${before}\n\nGIVEN`),
  '> VALUE',
  'The fixture:\n\n    VALUE',
  '```js\n// the default\nVALUE\n```',
  'The cut-off file:\n```\nname = 1\nVALUE',
  'I nearly went with VALUE',
  'VALUE?',
  '~~VALUE~~',
];

test('on seeded replies that quote, hedge, retract or hold code, a form gives the right value or none', () => {
  const random = seeded(20);
  const pick = (list) => list[Math.floor(random() * list.length)];
  const forms = [
    { values: VERDICTS, read: (reply) => choiceIn(reply, VERDICTS) },
    { values: ['{"ok":true}', '{"ok":false}'], read: (reply) => valueIn(reply, SCHEMA).value },
    { values: ['["a bug"]', '[]'], read: (reply) => valueIn(reply, '{"type":"array"}').value },
  ];
  let taken = 0;
  for (let round = 0; round < 3000; round++) {
    const { values, read } = pick(forms);
    const [meant, other] = random() < 0.5 ? values : values.toReversed();
    const misleading = random() < 0.7 ? pick(NOT_MEANT).replace('GIVEN', pick(GIVEN)).replace('VALUE', other) : '';
    const answer = !misleading || random() < 0.3 ? pick(GIVEN).replace('VALUE', meant) : '';
    const reply = pick(NEUTRAL) + [misleading, answer].filter(Boolean).join('\n\n');
    const value = read(reply);
    expect([undefined, answer && meant], reply).toContain(value);
    if (reply === meant) expect(value, reply).toBe(meant);
    taken += Number(value !== undefined);
  }
  expect(taken).toBeGreaterThan(500);
});

test.each([
  ['## Verdict\n\napprove', 'approve'],
  ['- tests pass\n- lint is clean\n\nVerdict: approve', 'approve'],
  ['- if the tests pass\n\nVerdict: approve', undefined],
  ['The options:\n- a first one\napprove', undefined],
  ['Verdict: changes, because of the bug.\n\napprove', undefined],
  ['Verdict: approve, as it is small.\n\napprove', 'approve'],
])('the choice in %j is %s', (reply, value) => expect(choiceIn(reply, ['approve', 'changes'])).toBe(value));

test('a blank line is no choice, even of those that look like markup', () =>
  expect(['Done.\n\n', '*'].map((reply) => choiceIn(reply, ['*', '+']))).toEqual([undefined, '*']));

test.each([
  ['integer', '**42**', '42'],
  ['integer', 'Answer: 42', '42'],
  ['integer', 'I counted them.\n\n42', '42'],
  ['integer', 'It is not\n42', undefined],
  ['integer', 'Answer: 42 or 43', undefined],
  ['object', '`{"a":1}`', '{"a":1}'],
  ['array', 'The build is broken. [1]', undefined],
])('the %s in %j is %s', (type, reply, value) => expect(valueIn(reply, JSON.stringify({ type })).value).toBe(value));
