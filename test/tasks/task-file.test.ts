import { expect, test } from 'vitest';
import { tasksIn } from '../../src/work/queue/task-file.js';

const jsonl = (...lines) =>
  tasksIn(lines.map((line) => (typeof line === 'string' ? line : JSON.stringify(line))).join('\n'), 'f', {
    jsonl: true,
  });
const withoutLines = async (text, source = 'f') =>
  (await tasksIn(text, source)).map(({ text, key }) => ({ text, key }));

test.each(['one\r\ntwo\r\n', 'one\rtwo', '\ufeffone\ntwo', '\n one \n\t\n\ntwo\n\n'])(
  '%j has the same tasks as a clean file',
  async (text) => expect(await withoutLines(text)).toEqual(await withoutLines('one\ntwo\n')),
);

test('a task keeps its key when it moves, and a repeated line has its own', async () => {
  const [first, second, again] = (await tasksIn('a\nb\na', 'f')).map(({ key }) => key);
  expect(new Set([first, second, again]).size).toBe(3);
  expect((await tasksIn('new\nb\na', 'f')).map(({ key }) => key)).toEqual([expect.any(String), second, first]);
});

test.each([
  [[{ text: 'a' }, '', '{"text": '], /f, line 3: it is not JSON/],
  [[{ text: 'a', afer: 'b' }], /line 1: afer: unknown key/],
  [[{ key: 'a' }], /line 1: text: is missing/],
  [['"a"'], /line 1: .*object/],
  [[{ text: ' ' }], /line 1: the text is empty/],
  [[{ text: 'a', check: ' ' }], /line 1: check: must not be empty/],
  [
    [
      { text: 'a', key: 'k' },
      { text: 'b', key: 'k' },
    ],
    /line 2: line 1 has the key "k" too/,
  ],
  [[{ text: 'a', key: 'a', after: 'a' }], /line 1: .*circle \("a" after "a"\)/],
  [
    [
      { text: 'x', after: 'a' },
      { text: 'a', key: 'a', after: ['b'] },
      { text: 'b', key: 'b', after: ['a'] },
    ],
    /line 2: .*\("a" after "b" after "a"\)/,
  ],
  [['{"text":"a\0"}'], /line 1: .*NUL/],
  [['', ' '], /f has no task/],
])('%j is refused, by its line', (lines, cause) => expect(jsonl(...lines)).rejects.toThrow(cause));

test('a chain of 10,000 is read, and one more line is refused', async () => {
  const chain = Array.from({ length: 10_000 }, (_, at) => ({
    text: 't',
    key: `k${at}`,
    after: at < 9999 ? `k${at + 1}` : null,
  }));
  expect(await jsonl(...chain)).toHaveLength(10_000);
  await expect(jsonl(...chain, { text: 'more' })).rejects.toThrow(/line 10001: a pool is full/);
});

test.each([
  ['- [ ] one\n- [ ] two', ['one', 'two']],
  ['* [ ] one\r\n+ [X] done\r\n\r\n1) [ ] two\r\n', ['one', 'two']],
  ['- [ ] one\n  - [ ] part\n\n  more\n- [ ] two', ['one\n- [ ] part\n\nmore', 'two']],
  ['```\n- [ ] code\n```\n\n<!--\n- [ ] hidden\n-->\n\n- [ ] one', ['one']],
  ['- Parser\n  - [ ] one', ['one\n\nIt is listed under: Parser']],
  ['- [ ] one\n  ```\n  check: in code\n  ```', ['one\n```\ncheck: in code\n```']],
])('the checklist %j has its open items', async (text, texts) =>
  expect((await withoutLines(text, 'TODO.md')).map((task) => task.text)).toEqual(texts),
);

test('an item sets its key, its check and what it comes after, and an error names its line', async () => {
  const text = '# Plan\n\n- [ ] one\n  key: a\n- [ ] two\n  after: a, b\n  check: `npm test`\n';
  expect(await tasksIn(text, 'TODO.md')).toMatchObject([
    { key: 'a' },
    { line: 5, after: ['a', 'b'], check: 'npm test' },
  ]);
  await expect(tasksIn(`${text}- [ ] three\n  key: a`, 'TODO.md')).rejects.toThrow(/line 8: line 3 has the key/);
});

test('details indented too little for Markdown belong to the item, and leave its key as it is', async () => {
  const [{ key }] = await tasksIn('one', 'f');
  expect(await tasksIn('1. [ ] one\n  - detail\n  - check: make', 'TODO.md')).toEqual([
    { line: 1, key, text: 'one\n  - detail', after: [], check: 'make' },
  ]);
});

test('a checklist that is all ticked has no task', () =>
  expect(tasksIn('- [x] one', 'TODO.md')).rejects.toThrow(/has no task; add an item that is not ticked/));
