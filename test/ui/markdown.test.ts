import fc from 'fast-check';
import { expect, test } from 'vitest';
import { renderMarkdown } from '../../src/apps/screens/kit/markdown.js';
import { textOf, widthOfLine } from '../../src/apps/screens/kit/styled.js';

const rows = (source, width = 30) => renderMarkdown(source, width).map((line) => textOf(line).trimEnd());

test.each([
  ['# Title\n\nsome *words* that need wrapping here', ['Title', '', 'some words that need wrapping', 'here']],
  ['- a\n  - b\n- [x] c\n\n9. d\n10. e', ['• a', '  • b', '[x] c', '', ' 9. d', '10. e']],
  ['```\nif (a) {\n  **b**\n}\n```', ['  if (a) {', '    **b**', '  }']],
  ['| n | 名前 |\n|--:|---|\n| 10 | x |', [' n │ 名前', '───┼─────', '10 │ x']],
  ['> quoted', ['│ quoted']],
  ['[safe](http://x.test/a) <b> &amp;', ['safe (http://x.test/a) <b> &']],
  ['rm ~/a and~/b', ['rm ~/a and~/b']],
  ['one\r\ntwo\u202e', ['one', 'two']],
])('%j', (source, expected) => expect(rows(source)).toEqual(expected));

test('a table that cannot fit is shown as records', () => {
  const table = '| first | second | third |\n|-|-|-|\n| alphabet | b | c |';
  expect(rows(table, 18)).toEqual(['first: alphabet', 'second: b', 'third: c']);
});

test('nesting beyond reason is shown as written', () => {
  expect(rows(`${'>'.repeat(50_000)} deep`).at(-1)).toContain('deep');
});

test('any source fits its width and holds no control character', () => {
  const marks = [
    '\n',
    '\n\n',
    '# ',
    '- ',
    '```',
    '`',
    '**',
    '|',
    '|-|-|\n',
    '[',
    '](',
    ')',
    ' ',
    '\x1b[31m',
    '\x07',
    '&#27;',
  ];
  const source = fc.string({ unit: fc.constantFrom(...marks, 'word', '日本語', '🚀'), maxLength: 60, size: 'max' });
  const holds = (text, width) => {
    for (const line of renderMarkdown(text, width)) {
      expect(widthOfLine(line)).toBeLessThanOrEqual(width);
      expect(textOf(line)).not.toMatch(/\p{Cc}/u);
    }
  };
  fc.assert(fc.property(source, fc.integer({ min: 20, max: 80 }), holds), { seed: 11, numRuns: 500 });
});
