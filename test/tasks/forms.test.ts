import { expect, test } from 'vitest';
import { choiceIn } from '../../src/work/tasks/forms/choice.js';
import { validatorOf, valueIn } from '../../src/work/tasks/forms/main.js';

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
  'approve\n\nThe tests pass.',
])('%j is a choice', (reply) => expect(choiceIn(reply, VERDICTS)).toBe('approve'));

test.each([
  'I would not approve; changes needed',
  'I cannot approve',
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
  ['Here it is: {"ok": true, "note": "a } and \\" in it"}. Done [1].', '{"ok":true,"note":"a } and \\" in it"}'],
  ['{"ok":true} as I said: {"ok": true}', '{"ok":true}'],
  ['Given {"input": 1}, the result is {"ok": true}', '{"ok":true}'],
  ['{"ok":true,"n":12345678901234567890}', '{"ok":true,"n":12345678901234567890}'],
])('%j has one value', (reply, value) => expect(valueIn(reply, SCHEMA)).toEqual({ value }));

test.each([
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
