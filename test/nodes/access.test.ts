import { describe, expect, test } from 'vitest';
import { Guard } from '../../src/features/sharing/guard.js';
import { RULES } from '../../src/features/sharing/rules.js';
import { methods } from '../../src/protocol/methods/index.js';
import { until } from '../support/index.js';
import { rawLink } from './raw-link.js';
import { twoMachines } from './support.js';

const links = {};
const base64 = (text) => Buffer.from(text).toString('base64');

/** Four tabs, and what a request can name in them. A poke at `cat` stays queued, as no agent runs there. */
function place(group) {
  const [shell, reader, victim, agent] = ['shell', 'reader', 'victim', 'agent'].map((name) => `${group}-${name}`);
  const send = async (content) =>
    (await links.owner.call('queue.send', { selector: { name: reader }, content })).messages[0].id;
  const surveys = async () => (await links.owner.call('surveys.list')).surveys.map(({ id }) => id);
  return {
    ...{ group, shell, reader, victim, agent },
    waiting: () => send({ as: 'poke', text: `${group}-words` }),
    async cancelled() {
      return (await links.owner.call('queue.cancel', { id: await this.waiting() })).id;
    },
    exec: async () => (await links.owner.call('shell.exec', { name: shell, command: 'true' })).exec,
    async dialog() {
      const selector = { name: agent };
      const open = async () => (await links.owner.call('dialogs.list', { selector })).dialogs[0]?.id;
      if (!(await open()))
        await links.owner.call('queue.send', { selector, content: { as: 'poke', text: '[[ask May I?]]' } });
      return until(open);
    },
    async survey() {
      const before = await surveys();
      const question = { body: `${group}-question`, options: ['Yes'], followup: true, park: true };
      links.owner.start('surveys.ask', { selector: { name: reader }, ...question });
      return until(async () => (await surveys()).find((id) => !before.includes(id)));
    },
  };
}

const shared = place('shared');
const secret = place('secret');
const gone = async () => 'nothing';
// One letter off, so that a hint would lead to the secret tabs if it could.
const absent = { ...place('sekret'), waiting: gone, cancelled: gone, exec: gone, survey: gone, dialog: gone };

const machines = twoMachines(async ({ there, sshd }) => {
  for (const name of ['edit', 'view', 'stranger']) await sshd.addGuest(name);
  // The stranger's line stays in authorized_keys.
  await there.cs('share', 'remove', 'stranger');
  for (const key of ['owner', 'edit', 'view', 'stranger']) links[key] = await rawLink(sshd, key);
  for (const { group, shell, reader, victim, agent } of [shared, secret]) {
    await links.owner.call('tabs.new', { name: agent, group, command: there.standinCommand(agent) });
    await links.owner.call('tabs.new', { name: shell, group });
    for (const name of [reader, victim]) await links.owner.call('tabs.new', { name, group, command: 'echo up; cat' });
  }
  for (const name of ['edit', 'view'])
    await links.owner.call('share.grant', { name, selector: { group: 'shared' }, access: name });
  await secret.waiting();
  await secret.survey();
  return () => Object.values(links).map((link) => link.close());
});

const noRun = { file: '/none.md', source: 'none.md' };
const none = () => ({});
const shell = ({ shell }) => ({ name: shell });
const selecting =
  (tab, more = {}) =>
  (place) => ({ selector: { name: place[tab] }, ...more });
const anExec = async (place) => ({ name: place.shell, exec: await place.exec() });
async function aPage(place) {
  await place.cancelled();
  const { tabs } = await links.owner.call('tabs.list', { all: true });
  const id = tabs.find(({ name }) => name === place.reader)?.session_id ?? 'nothing';
  return { tabs: [id], from: { at: 0, row: 0 }, until: Date.now() };
}
const team = () => ({ dir: 'no-team' });

/** The least access that each method takes, written out apart from the product's own table, and a valid request. */
const TABLE = {
  'nodes.hello': ['view', none],
  'nodes.find': ['view', shell],
  'tabs.list': ['view', () => ({ all: true })],
  'tabs.get': ['view', shell],
  'tabs.scrollback': ['view', shell],
  'tabs.screen': ['view', shell],
  'tabs.preview': ['view', shell],
  'tabs.wait': ['view', selecting('shell')],
  'subshells.list': ['view', shell],
  'log.read': ['view', shell],
  'log.follow': ['view', shell],
  'queue.list': ['view', selecting('reader', { done: true })],
  'queue.pools': ['view', () => ({ all: true })],
  'queue.show': ['view', async (place) => ({ id: await place.waiting() })],
  'queue.wait': ['view', async (place) => ({ ids: [await place.cancelled()], until: 'delivery' })],
  'queue.explain': ['view', shell],
  'queue.progress': ['view', selecting('shell')],
  'queue.drain': ['view', selecting('shell', { since: 0 })],
  'history.read': ['view', shell, /no agent has run/],
  'report.overview': ['view', selecting('reader', { sinceMs: 60_000 })],
  'report.endings': ['view', async (place) => ({ ...(await aPage(place)), characters: 80 })],
  'report.receipts': ['view', aPage],
  'surveys.list': ['view', none],
  'dialogs.list': ['view', selecting('agent')],
  'surveys.watch': ['view', none],
  'events.watch': ['view', selecting('shell')],

  'shell.exec': ['edit', ({ shell }) => ({ name: shell, command: 'true' })],
  'shell.wait': ['edit', anExec],
  'shell.interrupt': ['edit', anExec],
  'queue.send': ['edit', selecting('victim', { content: { as: 'raw', base64: base64('\n') } })],
  'queue.sendEach': ['edit', selecting('reader', { text: 'a task', source: 'tasks' })],
  'queue.stream': ['edit', selecting('victim', { stream: 's', base64: base64('\n') })],
  'queue.cancel': ['edit', async (place) => ({ id: await place.waiting() })],
  'queue.retryFailed': ['edit', selecting('victim', { sinceMs: 1 })],
  'queue.clear': ['edit', selecting('victim')],
  'queue.pause': ['edit', selecting('victim')],
  'queue.resume': ['edit', selecting('victim')],
  'queue.edit': ['edit', async (place) => ({ id: await place.cancelled(), text: 'new' }), /cannot be edited/],
  'queue.move': ['edit', async (place) => ({ id: await place.waiting(), to: 'last' })],
  'queue.retry': ['edit', async (place) => ({ id: await place.cancelled() })],
  'tabs.keys': ['edit', selecting('victim', { keys: ['Enter'] })],
  'tabs.terminate': ['edit', ({ victim }) => ({ name: victim })],
  'tabs.restart': ['edit', selecting('victim')],
  'dialogs.answer': ['edit', async (place) => ({ id: await place.dialog(), number: 1 })],
  'surveys.answer': ['edit', async (place) => ({ id: await place.survey(), index: 1 })],

  'tabs.new': ['owner', () => ({ name: 'new', command: 'cat' })],
  'tabs.adopt': ['owner', () => ({ all: true })],
  'tabs.locate': ['owner', shell],
  'tabs.notify': ['owner', ({ shell }) => ({ name: shell, on: false })],
  'tabs.seen': ['owner', shell],
  'presets.list': ['owner', none],
  'files.write': ['owner', () => ({ path: 'note', content: 'words' })],
  'files.read': ['owner', () => ({ path: 'note' })],
  'files.list': ['owner', () => ({ path: '.' })],
  'files.search': ['owner', () => ({ path: 'note', query: 'words' })],
  'surveys.ask': ['owner', selecting('shell', { body: 'Well?', options: ['Yes'] }), /no client is attached/],
  'drafts.open': ['owner', shell],
  'drafts.attach': ['owner', selecting('shell', { base64: base64('words') })],
  'prompt.open': ['owner', shell, /client/],
  'prompt.watch': ['owner', ({ shell }) => ({ name: shell, client: 'none' })],
  'prompt.step': ['owner', ({ shell }) => ({ name: shell, client: 'none', by: 1 }), /client|popup/],
  'prompt.submit': ['owner', ({ reader }) => ({ name: reader, text: 'words' })],
  'prompt.earlier': ['owner', ({ reader }) => ({ name: reader, back: 1 })],
  'team.new': ['owner', () => ({ ...team(), config: '', source: 'empty.toml' }), /empty\.toml/],
  'team.load': ['owner', team, /no-team/],
  'branches.list': ['owner', none, /pass -C DIR/],
  'branches.diff': ['owner', () => ({ branch: 'none' }), /pass -C DIR/],
  'branches.merge': ['owner', () => ({ branches: ['none'] }), /pass -C DIR/],
  'branches.remove': ['owner', () => ({ branches: ['none'] }), /pass -C DIR/],
  'branches.prune': ['owner', none, /pass -C DIR/],
  'branches.comment': ['owner', () => ({ branch: 'none', text: 'words' }), /pass -C DIR/],
  'tasks.reply': ['owner', () => ({ name: 'none', text: 'words' }), /no task has/],
  'tasks.accept': ['owner', () => ({ name: 'none' }), /no task has/],
  'tasks.drop': ['owner', () => ({ name: 'none' }), /no task has/],
  'runs.plan': ['owner', () => ({ ...noRun, text: '' }), /has no checkbox/],
  'runs.start': ['owner', () => ({ ...noRun, text: '', settings: {} }), /has no checkbox/],
  'runs.watch': ['owner', () => noRun, /no run of/],
  'runs.stop': ['owner', () => noRun, /no run of/],
  'runs.list': ['owner', none],
  'runs.send': ['owner', () => ({ node: 'none', dir: '/', which: noRun, purpose: 'plan' }), /needs a git checkout/],
  'runs.fetch': ['owner', () => ({ node: 'none', dir: '/', which: noRun }), /needs a git checkout/],
  'runs.locate': ['owner', () => ({ which: noRun, roots: [] }), /clone/],
  'runs.offer': ['owner', () => ({ which: noRun })],
  'profiles.list': ['owner', none],
  'profiles.show': ['owner', () => ({ profile: 'pi' })],
  'profiles.observe': ['owner', shell],
  'profiles.learn': ['owner', ({ shell }) => ({ profile: 'new', name: shell }), /runs no agent/],
  'profiles.check': ['owner', ({ shell }) => ({ profile: 'none', name: shell }), /no profile/],
  'profiles.checkScreen': [
    'owner',
    () => ({ profile: 'pi', observed: { title: '', screen: '', cursor: { x: 0, y: 0, visible: true } } }),
  ],
  'team.status': ['owner', team, /no-team/],
  'team.stop': ['owner', team, /no-team/],
  'team.open': ['owner', () => ({ ...team(), seat: { name: 'seat', group: 'team' } }), /no-team/],
  'team.begin': ['owner', team, /no-team/],
  'restore.list': ['owner', () => ({ selector: {} })],
  'restore.reopen': ['owner', () => ({ selector: {} })],
  'restore.forget': ['owner', () => ({ selector: {} })],
  'nodes.list': ['owner', none],
  'nodes.watch': ['owner', none],
  'nodes.add': ['owner', () => ({ name: 'next' }), /needs --ssh/],
  'nodes.remove': ['owner', () => ({ name: 'next' }), /no node "next"/],
  'share.guest': ['owner', async () => ({ name: 'next', key: (await machines.sshd.newKey(`k${keys++}`)).text })],
  'share.grant': ['owner', selecting('shell', { name: 'next', access: 'edit' })],
  'share.revoke': ['owner', () => ({ name: 'next', selector: {} })],
  'share.remove': ['owner', () => ({ name: 'next' })],
  'share.list': ['owner', none],
  'share.log': ['owner', none],
  'tabs.close': ['owner', selecting('victim')],
  'daemon.status': ['owner', none],
  'daemon.stop': ['owner', none],
};
let keys = 0;

const ROLES = ['stranger', 'view', 'edit', 'owner'];
const rows = Object.entries(TABLE).map(([method, [needs, paramsFor, ownersError]]) => ({
  ...{ method, needs, paramsFor },
  /** For a method that has nothing to act on here: what its handler, once reached, says. */
  ownersError,
}));

test('every method of the daemon has a rule, and a row in this table', () => {
  const names = Object.keys(methods).sort();
  expect(Object.keys(RULES).sort()).toEqual(names);
  expect(Object.keys(TABLE).sort()).toEqual(names);
});

test('a method with no rule is refused', () => {
  const guard = new Guard({ guests: { knows: () => true } });
  const guest = { name: 'edit', key: '' };
  expect(guard.admit(guest, 'tabs.list')).toEqual({ needs: 'view' });
  for (const method of ['added.later', 'toString']) expect(() => guard.admit(guest, method)).toThrow(/a guest may not/);
});

describe('to a guest, a tab that is not shared is like one that does not exist', () => {
  test.each(rows.filter(({ needs }) => needs !== 'owner'))('$method', async ({ method, paramsFor }) => {
    const answerAbout = async (place) => {
      const params = await paramsFor(place);
      const { result, event, error } = await links.edit.first(method, params);
      const own = params.id ?? params.ids?.[0] ?? params.name ?? params.selector?.name ?? 'nothing';
      // The shared tabs in a listing may still be starting.
      return JSON.stringify(error ?? result ?? event)
        .replaceAll(own, 'IT')
        .replace(/"(state|hold)":[^,]*/g, '');
    };
    const answer = await answerAbout(secret);
    expect(answer).not.toContain('secret');
    expect(answer).toBe(await answerAbout(absent));
  });
});

test('a guest can have no command run by a task, and reach no other tab through one', async () => {
  const selector = { name: shared.reader };
  const poke = (link, terms) =>
    link.first('queue.send', { selector, content: { as: 'poke', text: 'words' }, ...terms });
  const each = (line) =>
    links.edit.first('queue.sendEach', {
      selector,
      source: 'f',
      jsonl: true,
      text: JSON.stringify({ text: 'a', ...line }),
    });
  const { id } = (await poke(links.owner, { check: 'true' })).result.messages[0];
  await links.owner.call('queue.cancel', { id });
  const refused = [
    await poke(links.edit, { check: 'true' }),
    await poke(links.edit, { branch: 'b' }),
    await poke(links.edit, { any: true, selector: { group: 'shared' } }),
    await each({ check: 'true' }),
    await each({ branch: 'b' }),
    await links.edit.first('queue.retry', { id }),
  ];
  expect(refused.map(({ error }) => error?.kind)).toEqual(Array(6).fill('forbidden'));
  expect((await poke(links.edit, { replyTo: secret.agent })).error.message).toMatch(/no tab/);
  expect((await poke(links.edit, { after: [await secret.waiting()] })).error.message).toMatch(/no message's key or id/);
  expect(
    (await poke(links.edit, { replyTo: shared.agent, after: [await shared.waiting()] })).result.messages,
  ).toMatchObject([{ hold: 'after' }]);
});

describe('as stranger, view guest, edit guest and owner', () => {
  test.each(rows)('$method needs $needs', async ({ method, needs, paramsFor, ownersError }) => {
    const outcomes = {};
    for (const role of ROLES) {
      const { error } = await links[role].first(method, await paramsFor(shared));
      if (error?.kind === 'forbidden') outcomes[role] = 'refused';
      else outcomes[role] = !error || ownersError?.test(error.message) ? 'allowed' : error.message;
    }
    const expected = ROLES.map((role, rank) => [role, rank >= ROLES.indexOf(needs) ? 'allowed' : 'refused']);
    expect(outcomes).toEqual(Object.fromEntries(expected));
  });
});
