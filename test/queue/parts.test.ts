import fc from 'fast-check';
import { expect, test } from 'vitest';
import { inParts } from '../../src/core/turns/delivery/delivery.js';

test('a long text is parted between characters, within the size, and nothing is lost', () => {
  const texts = fc.tuple(fc.string({ unit: 'grapheme', minLength: 1 }), fc.nat(900));
  fc.assert(
    fc.property(texts, ([piece, times]) => {
      const parts = inParts(Buffer.from(piece.repeat(times)), 1000);
      expect(parts.map(String).join('')).toBe(piece.repeat(times));
      expect(parts.filter(({ length }) => length > 1000 || length === 0)).toEqual([]);
    }),
    { seed: 1 },
  );
});

test('no part starts or ends at a space, which an agent might trim', () => {
  const parts = inParts(Buffer.from('ab '.repeat(2000).trim()), 1000).map(String);
  expect(parts.length).toBeGreaterThan(5);
  expect(parts.map((part) => part.trim())).toEqual(parts);
});
