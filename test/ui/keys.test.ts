import fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeyParser, nameOf } from '../../src/apps/screens/kit/keys.js';

const SEED = { seed: 20_251, numRuns: 2000 };

const KEYS = {
  '\r': 'Enter',
  '\x1b\r': 'M-Enter',
  '\x13': 'C-s',
  '\x7f': 'BSpace',
  '\x1b\x7f': 'M-BSpace',
  '\x1f': 'C-_',
  '\x1bb': 'M-b',
  '\x1b[A': 'Up',
  '\x1bOB': 'Down',
  '\x1b[1;5D': 'C-Left',
  '\x1b[1~': 'Home',
  '\x1b[3~': 'Delete',
  '\x1b[6;5~': 'C-PageDown',
  '\x1b[Z': 'BTab',
  '\x1b[13;5u': 'C-Enter',
  '\x1b[27;5;13~': 'C-Enter',
  '\x1b[27;9;13~': 'M-Enter',
  '\x1b[27;5;115~': 'C-s',
};

function parse(...chunks) {
  const parser = new KeyParser();
  return [...chunks.flatMap((chunk) => parser.feed(chunk)), ...parser.flush()];
}

/** Between characters, as the stream's decoder never splits one. */
function cutUp(text, cuts) {
  const chars = [...text];
  const edges = [0, ...cuts.map((cut) => cut % (chars.length + 1)).sort((a, b) => a - b)];
  return edges.map((edge, at) => chars.slice(edge, edges[at + 1]).join(''));
}

const cuts = fc.array(fc.nat(), { maxLength: 12 });
const fragments = ['\x1b', '[', 'O', '200~', '201~', '\x1b[200~', '\x1b[201~', ';', '27', '99999999', 'u', '~', '1'];
const noise = fc.string({
  unit: fc.oneof(fc.constantFrom(...fragments), fc.string({ unit: 'binary-ascii', maxLength: 1 }), fc.constant('🚀')),
  maxLength: 40,
});

test('an Escape alone is known only once nothing follows', () => {
  const parser = new KeyParser();
  expect([parser.feed('\x1b'), parser.undecided]).toEqual([[], true]);
  expect([parser.flush().map(nameOf), parser.undecided]).toEqual([['Escape'], false]);
});

test('reports from the terminal leave no digits behind', () => {
  expect(parse('\x1b[<0;12;1M\x1b[I\x1b[?62;4c\x1b[99~')).toEqual([]);
});

test('keys, text and pastes come out as they went in, wherever the stream is cut', () => {
  const piece = fc.oneof(
    fc.constantFrom(...Object.entries(KEYS)).map(([bytes, name]) => [bytes, { type: 'key', name }]),
    fc.constantFrom(...'a1[~Oé日🚀 ').map((text) => [text, { type: 'text', text }]),
    noise
      .filter((text) => !text.includes('\x1b[201~'))
      .map((text) => [`\x1b[200~${text}\x1b[201~`, { type: 'paste', text }]),
  );
  const holds = (pieces, at) =>
    expect(parse(...cutUp(pieces.map(([bytes]) => bytes).join(''), at))).toEqual(pieces.map(([, input]) => input));
  fc.assert(
    fc.property(fc.array(piece), cuts, (pieces, at) => void holds(pieces, at)),
    SEED,
  );
});

test('noise parses alike however it is cut, and no control character passes as text', () => {
  const holds = (text, at) => {
    const inputs = parse(text);
    expect(parse(...cutUp(text, at))).toEqual(inputs);
    for (const input of inputs) if (input.type === 'text') expect(input.text).toMatch(/^\P{Cc}$/u);
  };
  fc.assert(fc.property(noise, cuts, holds), SEED);
});
