import fc from 'fast-check';
import { expect, test } from 'vitest';
import { colourLine } from '../../src/apps/screens/kit/editor/colouring.js';
import { Layout } from '../../src/apps/screens/kit/editor/layout.js';
import { EDITOR_KEYS, edit, editorOf } from '../../src/apps/screens/kit/editor/state.js';
import { EditorView } from '../../src/apps/screens/kit/editor/view.js';
import { textOf, widthOfLine } from '../../src/apps/screens/kit/styled.js';

const VIEWPORT = { columns: 10, rows: 4 };
const key = (name) => ({ type: 'key', name });
const boundaries = (text) => [...Array.from(new Intl.Segmenter().segment(text), ({ index }) => index), text.length];

test.each([
  ['one two|', 'M-b', 'one |two'],
  ['|one, two', 'M-f M-f', 'one, two|'],
  ['src/a.ts|', 'M-BSpace', 'src/a.|'],
  ['see src/a.ts|', 'C-w', 'see |'],
  ['a|b\ncd', 'C-k C-k C-e C-y', 'acdb\n|'],
  ['ab\nc|d', 'C-u C-u', 'ab|d'],
  ['ab|', 'C-t', 'ba|'],
  ['a👍🏽|', 'BSpace', 'a|'],
  ['|🇯🇵🇫🇷', 'Right Delete', '🇯🇵|'],
  ['abcd|e\nx\n日本語', 'Down Down', 'abcde\nx\n日本|語'],
  ['first se|cond', 'Up', 'fi|rst second'],
  ['ab|', 'BSpace BSpace C-z', 'ab|'],
  ['ab|', 'C-u C-z M-z', '|'],
])('%j, then %s, is %j', (before, keys, after) => {
  const start = { ...editorOf(before.replace('|', '')), cursor: before.indexOf('|') };
  const { text, cursor } = keys.split(' ').reduce((state, name) => edit(state, key(name), VIEWPORT), start);
  expect(`${text.slice(0, cursor)}|${text.slice(cursor)}`).toBe(after);
});

test('a paste loses its escapes and gets plain newlines', () => {
  expect(edit(editorOf(), { type: 'paste', text: 'a\r\nb\rc\x1b[31m\td\x03' }, VIEWPORT).text).toBe('a\nb\nc\td');
});

test('whatever is pressed, the caret is in view on a grapheme, rows fit, and undo goes back to the start', () => {
  const typed = fc
    .constantFrom(...'ab  日🚀`*#', '\u0301', '\u200d', '🇯', '👨')
    .map((text) => ({ type: 'text', text }));
  const pasted = fc
    .constantFrom('a long run of words\n\nmore', '👨‍👩‍👧\t日本語')
    .map((text) => ({ type: 'paste', text }));
  const input = fc.oneof(typed, typed, pasted, fc.constantFrom(...EDITOR_KEYS).map(key));
  const holds = (inputs) => {
    const view = new EditorView();
    let state = editorOf('start');
    for (const each of inputs) {
      state = edit(state, each, VIEWPORT);
      expect(boundaries(state.text)).toContain(state.cursor);
      const { lines } = view.draw(state, VIEWPORT, 'empty');
      expect(lines.length).toBeLessThanOrEqual(VIEWPORT.rows);
      expect(Math.max(...lines.map(widthOfLine))).toBeLessThanOrEqual(VIEWPORT.columns + 2);
      expect(lines.filter((line) => line.some(({ styles }) => styles.includes('inverse')))).toHaveLength(1);
    }
    expect(inputs.reduce((undone) => edit(undone, key('C-z'), VIEWPORT), state).text).toBe('start');
  };
  fc.assert(fc.property(fc.array(input, { maxLength: 60, size: 'max' }), holds), { seed: 7, numRuns: 100 });
});

test('the rows of a very long line hold all of it, and split no grapheme', () => {
  const text = `${'word 👨‍👩‍👧日本e\u0301'.repeat(800)}\nlast`;
  const layout = new Layout(text, 37);
  const rows = layout.window(0, 0, Number.POSITIVE_INFINITY);
  expect(rows.map(({ start, end }) => text.slice(start, end)).join('')).toBe(text.replace('\n', ''));
  const allowed = new Set(boundaries(text));
  expect(rows.filter(({ start }) => !allowed.has(start))).toEqual([]);
  expect(layout.window(text.length, 0, rows.length)).toEqual(rows);
});

test('colouring marks markdown and keeps every character', () => {
  const line = '- run `ls` **now** a*b*c';
  const coloured = colourLine(line, '');
  expect(textOf(coloured)).toBe(line);
  expect(coloured.flatMap(({ text, styles }) => styles.map((style) => `${style}:${text}`))).toEqual([
    'accent:- ',
    'code:`ls`',
    'bold:**now**',
  ]);
  expect(colourLine('# comment', '```sh\n')).toEqual([{ text: '# comment', styles: ['code'] }]);
});
