import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MarkerScanner } from '../../src/features/shell/markers.js';
import { readTail, readText } from '../../src/terminal/log/plain-text.js';
import { ROW_COLUMNS } from '../../src/terminal/log/rows.js';

const SEEDED = { seed: 4, numRuns: 1500 };

function spanOf(raw, { end = raw.length, kept = 0, final = false } = {}) {
  const read = (from, limit) => {
    const start = Math.max(from, kept);
    return { start, bytes: raw.subarray(start, Math.min(end, start + limit)) };
  };
  return { log: { read }, start: kept, end, final };
}

const whole = (output) => readText(spanOf(Buffer.from(output), { final: true }), 0, 1 << 18).text;

/** Reads a log that grows through `cuts`, with each of `limits` in turn, and returns every part. */
function readInParts(raw, cuts, limits) {
  const parts = [];
  let [cursor, reads] = [0, 0];
  for (const end of [...cuts.map((cut) => cut % (raw.length + 1)).sort((a, b) => a - b), raw.length]) {
    for (let more = true; more; ) {
      const limit = limits[reads++ % limits.length];
      const read = readText(spanOf(raw, { end }), cursor, limit);
      expect(read.nextByte).toBeGreaterThanOrEqual(cursor + (read.truncated ? 1 : 0));
      expect(read.nextByte).toBeLessThanOrEqual(end);
      parts.push({ text: read.text, limit });
      [cursor, more] = [read.nextByte, read.truncated];
    }
  }
  return parts;
}

const joined = (parts) => parts.map(({ text }) => text).join('');

const SILENT = ['\x1b[31m', '\x1b[38;2;1;2;3m', '\x1b[?2004h', '\x1b]0;títle\x07', '\x1b]8;;x\x1b\\', '\x1b(B', '\x07'];
const word = fc.oneof(fc.constantFrom('a', 'word ', '\t', 'é', '日本語', '🚀', 'e\u0301', '[31m'), {
  weight: 1,
  arbitrary: fc.nat(60).map((count) => 'x€'.repeat(count === 0 ? ROW_COLUMNS : count)),
});
const cuts = fc.array(fc.nat(), { maxLength: 8 });
const limits = fc.array(fc.oneof(fc.integer({ min: 1, max: 40 }), fc.integer({ min: 41, max: 30_000 })), {
  minLength: 1,
});
/** A line of many rows takes too long at a few bytes a read. */
const scaled = (raw, sizes) => sizes.map((size) => size + (raw.length >> 5));

test('text with escapes in it, cut anywhere and read with any limits, joins to the text alone', () => {
  const token = fc.oneof(
    word.map((text) => [text, text]),
    fc.constantFrom(...SILENT).map((sequence) => [sequence, '']),
    fc.constantFrom('\r\n', '\r\r\n', '\n').map((ending) => [ending, '\n']),
  );
  const check = (tokens, at, sizes) => {
    const raw = Buffer.from(`${tokens.map(([sent]) => sent).join('')}\r\n`);
    const parts = readInParts(raw, at, raw.length > 2000 ? scaled(raw, sizes) : sizes);
    expect(joined(parts)).toBe(`${tokens.map(([, shown]) => shown).join('')}\n`);
    for (const { text, limit } of parts) {
      expect(text.isWellFormed()).toBe(true);
      expect(Buffer.byteLength(text.replace(/\n$/, ''))).toBeLessThanOrEqual(Math.max(limit, 4));
    }
  };
  fc.assert(fc.property(fc.array(token, { maxLength: 40 }), cuts, limits, check), SEEDED);
});

test('any bytes at all, redraws included, join to what one read gives, and hold no control character', () => {
  const moves = [
    '\r',
    '\b',
    '\n',
    '\x1b[K',
    '\x1b[1K',
    '\x1b[2K',
    '\x1b[3C',
    '\x1b[2D',
    '\x1b[4G',
    '\x1b[2A',
    '\x1b[H',
  ];
  const stray = ['\x1b', '\x1b[', '\x1b]', '\x1bP', `%${' '.repeat(30)}\r \r`];
  const text = fc.oneof(word, fc.constantFrom(...moves, ...stray, ...SILENT)).map((part) => Buffer.from(part));
  const check = (pieces, at, sizes) => {
    const raw = Buffer.concat([...pieces, Buffer.from('\n')]);
    const all = joined(readInParts(raw, at, raw.length > 2000 ? scaled(raw, sizes) : sizes));
    expect(all).toBe(joined(readInParts(raw, [], [1 << 18])));
    expect(all).not.toMatch(/[\x00-\x08\x0b-\x1f\x7f]/);
  };
  const pieces = fc.array(fc.oneof(text, text, fc.uint8Array({ maxLength: 6 })), { maxLength: 40 });
  fc.assert(fc.property(pieces, cuts, limits, check), SEEDED);
});

test.each([
  ['10%\r20%\r100%\r\n', '100%\n'],
  ['abcdef\rXY\r\n', 'XYcdef\n'],
  ['abcdef\rXY\x1b[K\r\n', 'XY\n'],
  ['tyop\b\bpo\r\n', 'typo\n'],
  ['old\x1b[2K\x1b[1Gnew\r\n', 'new\n'],
  ['one\x1b[2Ctwo\r\n', 'one  two\n'],
  ['top\x1b[5;1Hbottom\r\n', 'top\nbottom\n'],
  ['open\x1b]0;never closed\r\nnext\r\n', 'open\nnext\n'],
  [`abc\x1b[7m%\x1b[27m${' '.repeat(79)}\r \r\rvm% ls\r\n`, 'abc\nvm% ls\n'],
  [`\x1b[7m%\x1b[27m${' '.repeat(79)}\r \r\rvm% ls\r\n`, 'vm% ls\n'],
  ['trailing  \r\n\r\n', 'trailing  \n\n'],
])('%j reads as %j', (output, text) => expect(whole(output)).toBe(text));

test('an unfinished line is pending, and the cursor stays before it', () => {
  const read = readText(spanOf(Buffer.from('done\r\n\x1b[1mName? \x1b[')), 0, 100);
  expect(read).toEqual({ text: 'done\n', nextByte: 6, truncated: false, pending: 'Name? ', missed: 0 });
});

test('a cursor that is no longer kept is told how much it missed', () => {
  expect(readText(spanOf(Buffer.from('gone\r\nkept\r\n'), { kept: 6 }), 2, 100)).toMatchObject({
    text: 'kept\n',
    missed: 4,
  });
});

test('a log that is erased under its reader ends the read', () => {
  const span = { ...spanOf(Buffer.alloc(0)), end: 100 };
  expect(readText(span, 40, 100)).toMatchObject({ text: '', nextByte: 100, truncated: false, missed: 60 });
  expect(readTail(span, 100)).toMatchObject({ text: '', whole: false });
});

test('neither an endless line, an endless progress bar nor an endless escape stalls a reader', () => {
  const endless = ['€'.repeat(700_000), '\r50%'.repeat(600_000), `\x1b]52;${'A'.repeat(1_500_000)}\x07`];
  const [line, bar, sequence] = endless.map((output) =>
    joined(readInParts(Buffer.from(`${output}\r\nend\r\n`), [], [1 << 18])),
  );
  expect(line === `${endless[0]}\nend\n`).toBe(true);
  expect(bar).toMatch(/^(50%\n)+end\n$/);
  expect(sequence.endsWith('\nend\n')).toBe(true);
});

test('a tail is the last whole lines that fit, however many escapes they hold', () => {
  const lines = Array.from({ length: 9000 }, (_, line) => `${'\x1b[0m'.repeat(100)}${line}\r\n`);
  const raw = Buffer.from(lines.join(''));
  const tail = readTail(spanOf(raw), 5003);
  expect(tail).toMatchObject({ whole: false, nextByte: raw.length });
  expect(tail.text).toBe(Array.from({ length: 1000 }, (_, line) => `${8000 + line}\n`).join(''));
});

test("an exec's markers are found among look-alikes, however the log is cut", () => {
  const [start, end] = ['\x1b]7770;S;abc123\x07', (code) => `\x1b]7770;E;abc123;${code}\x07`];
  const alike = fc.constantFrom(
    '\x1b]7770;E;abc124;0\x07',
    '\x1b]7770;E;abc123;',
    '\\033]7770;E;abc123;0\\007',
    '\x1b]133;D;0;cs=1\x07',
    '\x1b]7770;S;abc12\x07',
    '\x1b',
  );
  const noise = fc.array(fc.oneof(alike, fc.string({ unit: 'grapheme' }))).map((parts) => parts.join(''));
  const check = (before, output, after, code, at) => {
    const raw = Buffer.from(before + start + output + end(code) + after + end(0));
    const scanner = new MarkerScanner('abc123', 0);
    for (const cut of [...at.map((place) => place % raw.length).sort((a, b) => a - b), raw.length])
      scanner.take(raw.subarray(scanner.offset, cut), scanner.offset);
    expect(raw.subarray(scanner.start, scanner.ending.offset).toString()).toBe(output);
    expect(raw.subarray(scanner.ending.offset, scanner.ending.next).toString()).toBe(end(code));
    expect(scanner.ending.code).toBe(code);
  };
  fc.assert(fc.property(noise, noise, noise, fc.nat(255), fc.array(fc.nat(), { maxLength: 30 }), check), SEEDED);
});
