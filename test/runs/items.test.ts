import { expect, test } from 'vitest';
import { runItemsIn } from '../../src/work/runs/items.js';

const read = (text: string) => runItemsIn(text, 'TODO.md');
const list = (...titles: string[]) => titles.map((title) => `- [ ] ${title}\n`).join('');
const keysIn = async (text: string) => (await read(text)).map(({ key }) => key);
const openIn = async (text: string) => (await read(text)).filter(({ ticked }) => !ticked).map(({ own }) => own);

test('an item has its line, its settings and its place in the file', async () => {
  const text =
    '# Shop\n\nUse tabs.\n\n## Cart\n- [x] Old\n- [ ] Add it\n  key: add\n  after: old, `gone`,\n  check: `npm test`\n  with care\n';
  expect(await read(text)).toEqual([
    expect.objectContaining({ line: 6, key: 'old', hasOwnKey: false, ticked: true }),
    {
      line: 7,
      key: 'add',
      hasOwnKey: true,
      own: 'Add it\nwith care',
      section: 'Shop > Cart',
      opening: 'Use tabs.',
      text: 'Add it\nwith care\n\nIt is listed under: Shop > Cart\n\nThe list begins:\nUse tabs.',
      after: ['old', 'gone'],
      check: 'npm test',
      ticked: false,
    },
  ]);
});

test.each([
  '\ufeff- [ ] one\r\n- [ ] two\r\n',
  '\x1b[32m- [ ] one\x1b[0m\n- [ ] two',
  '- [] one\n-[ ] two',
  '- [  ] one\n- [ ]two',
  '-\u00a0[\u00a0]\u00a0one\n-\t[ ]\ttwo',
  '1. [ ] one\n10) [ ] two',
  '[ ] one\n[ ] two',
  '• [ ] one\n☐ two\n☑ three',
  '# Plan\n\n    - [ ] one\n    - [ ] two',
  '# Plan\n\t- [ ] one\n\t- [ ] two',
  'Some prose\n2. [ ] one\n3. [ ] two',
  '<details>\n<summary>Later</summary>\n- [ ] one\n- [ ] two\n</details>',
  '<!-- a note -->\n- [ ] one\n<!--\n- [ ] hidden\n-->\n- [ ] two',
  '> - [ ] one\n\n> > - [ ] two',
  '- [ ] one\n- [ ]\n- [ ] \n- [ ] two',
  '- [x] done\n  - [ ] one\n- plain\n    - [ ] two',
  '- [ ] one\n- [x](https://example.com)\n- [P] means parallel\n- write `[ ]`\n- [ ] two',
  '| a | b |\n|---|---|\n| c | d |\n- [ ] one\n- [ ] two',
  '- [ ] one\n\n````md\n```\n- [ ] code\n```\n````\n- [ ] two',
])('%j has two open items', async (text) => expect(await openIn(text)).toEqual(['one', 'two']));

test.each([
  ['- [ ] one\n\t- [ ] step\n\t- [~] begun', 'one\n  - [ ] step\n  - [~] begun'],
  ['1. [ ] one\n  - detail', 'one\n  - detail'],
  ['- [ ] one\n\ta\tb', 'one\n  a\tb'],
  ['- parent\n  - [ ] one\n  wrapped', 'one\nwrapped'],
  ['- [ ] one\nwrapped', 'one\nwrapped'],
  ['- [ ]\n  on the next line', 'on the next line'],
  ['- [ ] one\n  > quoted', 'one\n> quoted'],
  ['- [ ]* 2.1 optional', '* 2.1 optional'],
])('%j is one item', async (text, own) => expect(await openIn(text)).toEqual([own]));

test('a quotation under a parent does not end it', async () =>
  expect(await read('- Cart\n  > why\n  - [ ] a')).toMatchObject([{ section: 'Cart' }]));

test('front matter is no heading, and headings may come in any order', async () => {
  const items = await read('---\ntitle: x\n---\nIntro.\n### C\n- [ ] a\n# A #\n- [ ] b\n\nB\n---\n- Parent\n  - [ ] c');
  expect(items.map(({ line, section }) => [line, section])).toEqual([
    [6, 'C'],
    [8, 'A'],
    [13, 'A > B > Parent'],
  ]);
  expect(items[0].text).toBe('a\n\nIt is listed under: C\n\nThe list begins:\nIntro.');
});

test.each([
  ['Add the store', 'add-the-store'],
  ['Add the store. It keeps orders.', 'add-the-store'],
  ['**Add the store.** It keeps orders.', 'add-the-store'],
  ['🚀 Add [the](https://example.com/a_(b)) <b>`store`</b> ⚠️', 'add-the-store'],
  ["Don't log one two three four", 'dont-log-one-two-three'],
  ['T012 [P] [US1] Create the cart model in src/cart.ts', 't012-create-the-cart-model'],
  ['1. Set up the project', '1-set-up-the-project'],
  ['--force; $(rm) ../x', 'force-rm-x'],
  ['Добавить Корзину', 'добавить-корзину'],
  ['दुकान जोड़ें', 'दुकान-जोड़ें'],
  ['添加购物车。然后测试', '添加购物车'],
  ['🎉', 'task'],
  ['x'.repeat(99), 'x'.repeat(40)],
])('%j has the key %s', async (title, key) => expect(await keysIn(list(title))).toEqual([key]));

test('like items get more words, then a number, and never a key that is given', async () => {
  const text = list('Add a test for the cart', 'Add a test for the till', 'Lint', 'Lint', 'Ship', 'Pack\n  key: ship');
  expect(await keysIn(text)).toEqual([
    'add-a-test-for-the-cart',
    'add-a-test-for-the-till',
    'lint',
    'lint-2',
    'ship-2',
    'ship',
  ]);
});

test('ticking changes no key, though it makes items of the steps', async () => {
  const text = list('Cart\n  - [ ] Lint', 'Lint');
  expect(await keysIn(text)).toEqual(['cart', 'lint']);
  expect(await keysIn(text.replace('[ ]', '[x]'))).toEqual(['cart', 'lint-2', 'lint']);
  expect(await keysIn(text.replaceAll('[ ]', '[x]'))).toEqual(['cart', 'lint-2', 'lint']);
});

test('plain lines and JSONL are read too', async () => {
  expect(await runItemsIn('Add it\n\nUse it', 'a.txt')).toMatchObject([{ key: 'add-it' }, { line: 3, section: '' }]);
  expect(await runItemsIn('{"text":"Use it","key":"u","after":"a"}', '-', { jsonl: true })).toMatchObject([
    { key: 'u', hasOwnKey: true, own: 'Use it', after: ['a'] },
  ]);
});

test.each([
  ['nothing', 'a.txt', '\n', /a.txt has no task; write/],
  ['JSON', 'a.json', '[]', /one document/],
  ['no checkbox', 'a.md', '- one', /has no checkbox; write/],
  ['only empty checkboxes', 'a.md', '- [ ]', /checkboxes are empty/],
  ['a branch', 'a.jsonl', '{"text":"a","branch":"b"}', /line 1: .*take out "branch"/],
  ['a comment in JSONL', 'a.jsonl', '# note\n{"text":"a"}', /line 1: it is not JSON/],
  ['a NUL', 'a.jsonl', '{"text":"a\\u0000"}', /line 1: .*NUL/],
  ['a key twice', 'a.md', '- [x] a\n  key: k\n- [ ] b\n  key: k', /line 3: line 1 has the key "k"/],
  ['a circle', 'a.md', list('A\n  after: b', 'B\n  after: a'), /line 1: .*circle/],
  ['[~]', 'a.md', '- [ ] a\n- [~] b', /line 2: \[~\] may mean .*write \[ \]/],
  ['[-]', 'a.md', '- [ ] a\n- [-] b', /line 2: \[-\] may mean/],
  ['a box in a table', 'a.md', '- [ ] a\n\n| b | [ ] |', /line 3: this checkbox/],
  ['a box in a table under an item', 'a.md', '- [ ] a\n| b | ⬜ |', /line 2: this checkbox/],
  ['a box in a heading', 'a.md', '- [ ] a\n## [ ] b', /line 2: this checkbox/],
  ['a box in bold', 'a.md', '- [ ] a\n- **[ ] b**', /line 2: this checkbox/],
  ['a box after an id', 'a.md', '- [ ] a\n- T2 [ ] b', /line 2: this checkbox/],
  ['an open fence', 'a.md', '- [ ] a\n```\n- [ ] b', /line 2: .*hides the item on line 3/],
  ['an open fence before another', 'a.md', '```sh\n- [ ] a\n```sh\nls\n```\n- [ ] b', /line 1: .*not closed/],
  ['an open comment', 'a.md', '- [ ] a\n<!--\n- [ ] b', /line 2: .*end it with -->/],
  ['1,001 tasks', 'a.md', list('a').repeat(1001), /line 1001: .*at most 1000/],
  ['10,001 items', 'a.md', '- [x] a\n'.repeat(10_001), /line 10001: .*at most 10000/],
  [
    'deep lists',
    'a.md',
    Array.from({ length: 99 }, (_, at) => `${'  '.repeat(at)}- a`).join('\n'),
    /line 13: .*nested/,
  ],
  ['deep quotations', 'a.md', '>'.repeat(99_999), /line 1: .*nested/],
  ['too many bytes', 'a.md', list('a'.repeat(256 * 1024)), /256 KiB/],
])('a file with %s is refused', (_, source, text, cause) =>
  expect(runItemsIn(text, source)).rejects.toMatchObject({ kind: 'usage', message: expect.stringMatching(cause) }),
);

test('1,000 open items may stand among ticked ones, each with its own key', async () => {
  expect(new Set(await keysIn('- [ ] a\n- [x] a\n'.repeat(1000))).size).toBe(2000);
});

test('two checks of an item must both pass', async () => {
  expect(await read('- [ ] Add it\n  check: a || b\n  check: c')).toMatchObject([{ check: '(a || b) && (c)' }]);
});
