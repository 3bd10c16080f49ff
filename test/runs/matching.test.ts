import { expect, test } from 'vitest';
import { runItemsIn } from '../../src/work/runs/items.js';
import { asksForMore, isInOtherPlace, matchItems } from '../../src/work/runs/matching.js';

const list = (...titles: string[]) => titles.map((title) => `- [ ] ${title}\n`).join('');

/** A task's id is its line in the earlier file. */
async function matches(earlier: string, now: string) {
  const known = (await runItemsIn(earlier, 'a.md')).flatMap((item) =>
    item.ticked ? [] : { ...item, id: `${item.line}` },
  );
  return matchItems(await runItemsIn(now, 'a.md'), known);
}
const verdicts = async (earlier: string, now: string) =>
  (await matches(earlier, now)).map((match) => (match.is === 'new' ? 'new' : `${match.is} ${match.task.id}`));

test.each([
  ['same', 'Add the store', '**add**  the `Store`! 🎉'],
  ['same', 'Add the store', 'Add the [store](docs/store.md)'],
  ['same', 'Re-run the\n  tests', 'Rerun the tests'],
  ['same', 'Cart\n  - [ ] step', 'Cart\n  - [x] step'],
  ['edited', 'Add the store\n  key: a', 'Something else\n  key: a'],
  ['edited', 'Add the store', 'Add the store\n  with SQLite'],
  ['edited', 'Add the store. It keeps orders.', 'Add the store. Use SQLite.'],
  ['edited', 'Add store', 'Add a store'],
  ['edited', 'Add the stroe', 'Add the store'],
  ['edited', 'Seperate the views', 'Separate the views'],
  ['edited', 'Add the store', 'Add the SQLite store'],
  ['edited', 'Add the store for open orders', 'Add the store'],
  ['unsure', 'Add a test for the cart page', 'Add a test for the till and its drawer'],
  ['unsure', 'Add paging to the list of orders', 'Add sorting to the list of orders'],
  ['unsure', 'Add the store', 'Add tests for the store'],
  ['unsure', 'Add login', 'Add login tests'],
  ['unsure', 'Add the store', 'Add the store to the menu of each page'],
  ['unsure', 'Add the cart', 'Add the chart'],
  ['unsure', 'Fix the login', 'Fix the logic'],
  ['unsure', 'Cache the list', 'Do not cache the list'],
  ['unsure', 'Fix [this](issues/1)', 'Fix [this](issues/2)'],
  ['unsure', 'T004 Add the store', 'T005 Add the store'],
  ['new', 'Add the store\n  key: a', 'Add the store\n  key: b'],
  ['new', 'Fix bug 10001', 'Fix bug 10002'],
  ['new', 'Require 1.12', 'Require 11.2'],
  ['new', 'Add the cart', 'Add the card'],
  ['new', 'Add CSV import', 'Add CSV export'],
  ['new', 'Support C++', 'Support C#'],
  ['new', 'Refuse x < 0', 'Refuse x > 0'],
  ['new', 'Style <button>', 'Style <input>'],
  ['new', 'Formats, e.g. CSV', 'Formats, e.g. PDF'],
  ['new', 'Bug. Login fails', 'Bug. Cart is empty'],
  ['new', '添加登录', '添加注册'],
  ['new', '🎉', '🚀'],
])('%s: %j and then %j', async (is, earlier, now) =>
  expect((await matches(list(earlier), list(now))).map((match) => match.is)).toEqual([is]),
);

test('moved and ticked items keep their tasks, which a like item cannot take', async () => {
  expect(
    await verdicts(list('Add the store', 'Lint'), `${list('Lint', 'Add the store tests')}- [x] Add the store`),
  ).toEqual(['same 2', 'new', 'same 1']);
});

test('twins are paired by section', async () => {
  const [a, b, c] = ['A', 'B', 'C'].map((name) => `# ${name}\n- [ ] Test\n`);
  expect(await verdicts(a + b, c + b + a)).toEqual(['new', 'same 4', 'same 2']);
});

test('an open twin of a ticked item is not taken for done', async () => {
  expect(await verdicts('- [ ] Lint', '- [x] Lint\n- [ ] Lint')).toEqual(['same 1', 'new']);
  expect(await verdicts('- [ ] Lint', '- [ ] Lint\n- [x] Lint')).toEqual(['unsure 1', 'new']);
  expect(await verdicts('- [x] Lint\n- [ ] Lint', '- [x] Lint\n- [ ] Lint')).toEqual(['new', 'same 2']);
});

test('a tie on either side is unsure, with the closer one', async () => {
  const [one, two] = [list('Add the store'), list('Add the store for orders', 'Add the store tests')];
  expect(await verdicts(two, one)).toEqual(['unsure 2']);
  expect(await verdicts(one, two)).toEqual(['new', 'unsure 1']);
});

test('an open step of an item that is now ticked names the task that had it', async () => {
  const [, old, added, other] = await matches(
    '- [ ] Cart\n  - [ ] Lint',
    '- [x] Cart\n  - [ ] Lint\n  - [ ] Pay\n- [ ] Lint',
  );
  expect(old).toMatchObject({ is: 'new', partOf: { id: '1' } });
  expect([added, other]).toEqual([added, other].map(({ item }) => ({ item, is: 'new' })));
});

test('each of 1,000 like tasks is used once', async () => {
  const file = (verb: string) => list(...Array.from({ length: 1000 }, (_, at) => `${verb} the test of part ${at}`));
  expect(await verdicts(file('Add'), file('Write'))).toEqual(
    Array.from({ length: 1000 }, (_, at) => `unsure ${at + 1}`),
  );
});

test.for([
  [true, 'Fix the flaky test. This time the one in payments/refund.spec.js, which times out'],
  [true, 'Fix the flaky test. It is in login.spec.js\n- [ ] And the other'],
  [false, 'Fix the flaky test. It is in login.spec.js, near the top'],
])('an edit may ask for more: %s for %j', ([expected, own]) => {
  expect(asksForMore({ own }, { own: 'Fix the flaky test. It is in login.spec.js' })).toBe(expected);
});

test.for([
  [true, '## Orders\n', '## Billing\n'],
  [true, '# Sprint 1\n', '# Sprint 2\n'],
  [true, '- src/orders.js\n  ', '- src/billing.js\n  '],
  [true, 'Convert these files to TypeScript.\n\n', 'Write unit tests for each of these files.\n\n'],
  [true, '', '# Billing\n'],
  [true, '# Web\n', '# Web\n## Admin panel\n'],
  [false, '## Orders\n', '# Shop\n## **Orders** 🎉\n'],
  [false, '## Orders\n', 'Keep to the style.\n\n## Orders\n'],
  [false, 'The shop is in src. Updated on Monday.\n\n', 'The shop is in src. Updated on Friday.\n\n'],
])('an item is in another place: %s, under %j and then %j', async ([expected, earlier, now]) => {
  const [[task], [item]] = await Promise.all([earlier, now].map((above) => runItemsIn(above + list('Test'), 'a.md')));
  expect(isInOtherPlace(item, task)).toBe(expected);
});
