import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { marked } from 'marked';
import stringWidth from 'string-width';
import { expect, test } from 'vitest';
import { onTerminal, twoMachines } from '../nodes/support.js';
import { copyReceipt, withDatabase } from '../support/database.mjs';
import { expectRefusal, newWorld, until } from '../support/index.js';

const ids = {};

const machines = twoMachines(async ({ here, there, sshd }) => {
  const names = ['asker', 'closed', 'dying', 'failing', '働き者'];
  await Promise.all([...names.map((name) => there.standin(name)), sshd.addTo(here, 'mac')]);
  const send = async (key, name, text) => {
    ids[key] = await there.cs('poke', name, text);
    if (name !== 'asker') await there.run(['queue', 'wait', ids[key]]);
  };
  await send('asks', 'asker', '[[ask May I delete #(it)?]]');
  await send('behind', 'asker', 'the next task');
  await send('closed', 'closed', 'tidy up [[say Tidied.]]');
  await send('failed', 'failing', 'port it [[fail 500]]');
  await send('answered', '働き者', `${'長い'.repeat(60)}\n\`\`\` [[sleep 1200]] [[say All done.]]`);
  await there.cs('t', 'close', '-t', 'closed');
  process.kill(await there.pidOf('dying'), 'SIGKILL');
  await Promise.all([there.untilTab('asker', { hold: 'dialog' }), there.untilTab('dying', { state: 'exited' })]);
  await until(async () => (await there.json('report')).tabs.some(({ mark }) => mark === 'unread'));
});

test.for([60, 80, 200])('says what needs a person first, within %i columns', async (columns) => {
  const { stdout } = await machines.there.run(['report'], { env: { COLUMNS: String(columns) } });
  const rows = stdout.split('\n');
  expect(rows.filter((row) => stringWidth(row) > columns && !row.includes('`cs '))).toEqual([]);
  expect(stdout).not.toContain('\x1b');
  expect(stdout.replace(/\s+/g, ' ')).toMatch(
    new RegExp(
      [
        '2 tabs need you, 1 failed, 2 left, 2 answered NEEDS YOU asker is waiting at a dialog: ',
        'May I delete #\\(it\\)\\?',
        'dying has died: exit 137',
        `FAILED failing 1 failed: the turn ended in an API error ${ids.failed}`,
        `LEFT asker 1 under way for \\S+, 1 waiting: the agent is showing a dialog ${ids.asks}`,
        'TIMELINE',
        'asker [^a-z]*!',
        'FINISHED',
        `closed ${ids.closed}`,
        '→ Tidied',
        `${ids.answered} [\\d.]+s`,
        '→ All done',
      ].join('.*'),
    ),
  );
});

test('--json has every receipt and tab, also from a node and for one tab that is closed', async () => {
  const { here, there } = machines;
  const { messages, tabs } = await there.json('report');
  const listed = (await there.json('queue', 'list', '--done')).messages;
  const byId = (a, b) => a.id.localeCompare(b.id);
  expect(messages.toSorted(byId)).toEqual(listed.toSorted(byId));
  expect(tabs.map(({ name, state, mark, problems }) => [name, state, mark, problems[0]?.need])).toEqual([
    ['asker', 'blocked', null, 'dialog'],
    ['closed', 'closed', null, undefined],
    ['dying', 'exited', null, 'exited'],
    ['failing', 'idle', 'failed', undefined],
    ['働き者', 'idle', 'unread', undefined],
  ]);
  expect(tabs[4].timeline.map(({ state }) => state).join(' ')).toMatch(/idle working idle$/);
  expect(await here.json('report', 'closed', '--node', 'mac')).toMatchObject({
    messages: [{ id: ids.closed, reply: 'Tidied.' }],
    tabs: [{ name: 'closed', node: 'mac', agent: 'standin' }],
  });
  expect(await here.cs('report', 'dying', '--node', 'mac')).toContain(
    `\`cs terminal restart -t ${tabs[2].session_id} --resume --node mac\``,
  );
  // What is left is left, however long ago it was queued.
  expect((await there.json('report', '--since', '1ms')).messages.map(({ id }) => id)).toEqual([ids.asks, ids.behind]);
});

test("--markdown keeps people's text from becoming its structure", async () => {
  const tokens = marked.lexer(await machines.there.cs('report', '--markdown'));
  const headings = tokens.filter(({ depth }) => depth === 2).map(({ text }) => text);
  expect(headings).toEqual(['Needs you', 'Failed', 'Left', 'Timeline', 'Finished']);
  const [text, reply] = tokens.filter(({ type }) => type !== 'space').slice(-2);
  expect(text).toMatchObject({ type: 'code', text: (await machines.there.json('queue', 'show', ids.answered)).text });
  expect(reply).toMatchObject({ type: 'blockquote', text: 'All done.' });
});

test('bad input is refused, another workspace is pointed to, and `cs re` is still restore', async () => {
  const { there } = machines;
  expectRefusal(await there.run(['report', '--since', 'last night']), 2, /Use a duration/);
  expectRefusal(await there.run(['report', 'askr']), 1, /did you mean "asker"/);
  expect(await there.cs('report', 'asker', '-t', 'dying')).toContain('2 tabs need you');
  const other = join(there.root, 'other');
  mkdirSync(other);
  expect(await there.run(['rep', '-C', other])).toMatchObject({
    stdout: expect.stringContaining('No tab needs you, 0 failed, 0 left'),
    stderr: 'cs: other workspaces have 4 tabs; add --all for those',
  });
  expect(await there.cs('report', '-C', other, '--all')).toContain('2 tabs need you');
  for (const prefix of ['r', 're']) expect(await there.cs(prefix, '--help')).toMatch(/^Usage: cs restore/);
});

test('thousands of receipts come once each, behind a pager on a terminal; a stopped daemon leaves a gap', async () => {
  const world = newWorld();
  await world.standin('A');
  const [{ id }] = (await world.json('ask', 'A', 'first')).messages;
  const stoppedAt = await withDatabase(world, (database) => copyReceipt(database, id, 2500, 3000) ?? Date.now());

  const listed = (await world.cs('report')).match(/\bm[a-z0-9]{9}\b/g);
  expect([listed.length, new Set(listed).size]).toEqual([2501, 2501]);
  const { messages, tabs } = await world.json('report');
  expect(messages.map((message) => message.id)).toEqual(listed);
  expect(messages.at(-1).reply).toHaveLength(3000);
  const sides = tabs[0].timeline.map(({ from, to }) => [from, to].map((at) => Date.parse(at) > stoppedAt).join());
  expect(new Set(sides)).toEqual(new Set(['false,false', 'true,true']));

  const PAGER = `head -n 2; echo paged`;
  const paged = await onTerminal(world, ['report'], { env: { PAGER } });
  await paged.shows(/No tab needs you, 0 failed, 0 left, 2501 answered\npaged\n\[exit 0\]/);
  const unpaged = await onTerminal(world, ['report'], { env: { PAGER: 'no-such-pager', NO_COLOR: '1' } });
  await unpaged.shows(/2501 answered\n\[exit 0\]/);
  expect(await unpaged.screen({ ansi: true })).not.toContain('\x1b[1');

  await world.killServer();
  await until(async () => (await world.cs('report')).includes('was lost with its tmux server'));
});
