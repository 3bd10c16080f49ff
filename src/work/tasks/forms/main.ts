// Reads a reply by a JSON Schema. It is a bundle of its own, so that a daemon loads ajv only when it is needed.
import { isDeepStrictEqual } from 'node:util';
import { Ajv, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { inTime } from '../../../agents/patterns.js';
import { parseJson } from '../../../base/system/expected.js';
import { CsError } from '../../../protocol/errors.js';
import { isGivenAsAnswer } from './framing.js';
import { compact, jsonSpansIn } from './json-spans.js';

const LONGEST_MS = 500;
const MOST_ERRORS = 5;

export type Reading = { value: string } | { problem: string };

let last: { schema: string; validate: ValidateFunction } | undefined;

function overflows(work: () => unknown): boolean {
  try {
    work();
    return false;
  } catch (error) {
    if (error instanceof RangeError) return true;
    throw error;
  }
}

function compile(text: string): ValidateFunction {
  const schema = JSON.parse(text);
  if (typeof schema !== 'object' || !schema || Array.isArray(schema)) throw new Error('it is not a JSON object');
  const { $schema = '', $async, ...rules } = schema;
  const Dialect = /draft-0[67]/.test($schema) ? Ajv : /2019-09/.test($schema) ? Ajv2019 : Ajv2020;
  // A misspelt keyword is refused, as it would let anything through.
  const ajv = new Dialect({ allErrors: true, strictTypes: false, strictTuples: false, logger: false });
  formats.default(ajv);
  ajv.addVocabulary([...new Set(text.match(/(?<=")x-[\w-]+(?="\s*:)/g))]);
  const validate = ajv.compile(rules);
  for (const sample of [null, true, 0, '', [], [{}], {}])
    if (overflows(() => validate(sample))) throw new Error('it refers to itself without end');
  return validate;
}

/** Throws for a schema that cannot be used. */
export function validatorOf(schema: string): ValidateFunction {
  try {
    if (last?.schema !== schema) last = { schema, validate: compile(schema) };
    return last.validate;
  } catch (error) {
    throw new CsError('usage', `the schema is not valid: ${(error as Error).message}; correct it`);
  }
}

function read(reply: string, validate: ValidateFunction): Reading {
  const texts = parseJson(reply) === undefined ? jsonSpansIn(reply) : [reply.trim()];
  const found = texts.map((text) => {
    const value = parseJson(text);
    return { text, value, errors: value === undefined ? undefined : validate(value) ? [] : validate.errors };
  });
  const valid = found.findLast(({ errors }) => errors?.length === 0);
  if (!valid) {
    const errors = found.findLast((one) => one.errors)?.errors?.slice(0, MOST_ERRORS);
    const faults = errors?.map(({ instancePath, message }) => `${instancePath || 'the value'} ${message}`);
    return { problem: faults?.join('; ') ?? 'it holds no well-formed JSON' };
  }
  // A value that fits the schema may be only an example, with an invalid answer after it.
  const isRival = ({ text, value, errors }: (typeof found)[number], at: number) =>
    (errors?.length === 0 || (at > found.indexOf(valid) && text[0] === valid.text[0])) &&
    !isDeepStrictEqual(value, valid.value);
  if (found.some(isRival)) return { problem: 'it holds more than one JSON value' };
  const start = reply.lastIndexOf(valid.text);
  // Code and prose are full of brackets, so an empty list or object counts only as the whole reply, or fenced as JSON.
  const isInPassing =
    /^(\[\s*\]|\{\s*\})$/.test(valid.text) && /[^\s`]/.test(reply.slice(0, start).replace(/[\s\S]*```json\s*$/, ''));
  const isFootnote = /^\[\d+\]$/.test(valid.text) && /[.!?] *$/.test(reply.slice(0, start));
  const isPlain = !isInPassing && !isFootnote && isGivenAsAnswer(reply, start, start + valid.text.length);
  return isPlain ? { value: compact(valid.text) } : { problem: 'its JSON is not plainly the answer' };
}

export function valueIn(reply: string, schema: string): Reading {
  const validate = validatorOf(schema);
  let reading: Reading | undefined;
  const isEndless = overflows(() => {
    reading = inTime(() => read(reply, validate), LONGEST_MS)?.result;
  });
  return (
    reading ?? {
      problem: isEndless ? 'the schema refers to itself without end' : 'the schema took too long to check it',
    }
  );
}

export { compact };
