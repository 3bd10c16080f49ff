import { expect, test } from 'vitest';
import { ownFolder } from '../../src/base/store/state-dir.js';

const BOOTED_AT = 1000;
const MINE = { id: 'me', host: 'hashed-name', boot: 'now' };
const [BEFORE_BOOT, SINCE_BOOT] = [BOOTED_AT - 1, BOOTED_AT + 1];

const folder = (name, owner, tabs = []) => ({
  dir: `/state/${name}-hash`,
  owner: owner && { ...MINE, seenAt: SINCE_BOOT, ...owner },
  tabIds: () => tabs,
});

test.for([
  ['renamed', true, folder('old', { host: 'old' })],
  ['renamed and rebooted', true, folder('old', { host: 'old', boot: 'earlier', seenAt: BEFORE_BOOT })],
  ['rebooted with the clock set back', true, folder('name', { boot: 'earlier' })],
  ['installed anew under its name', true, folder('name', { id: 'earlier', boot: 'earlier', seenAt: BEFORE_BOOT })],
  ['of format 1, under its name', true, folder('name')],
  ['of format 1, renamed, with a tab open here', true, folder('old', undefined, ['open'])],
  ['of format 1, under another name', false, folder('name-2', undefined, ['far'])],
  ['of another machine', false, folder('far', { id: 'far', host: 'far', boot: 'far', seenAt: BEFORE_BOOT })],
  ['of a running machine of the same name', false, folder('name', { id: 'far', boot: 'far' })],
  ['of a running machine made from the same image', false, folder('far', { host: 'far', boot: 'far' })],
])('a folder %s is its own: %s', async ([, own, candidate]) => {
  const here = { machine: MINE, hostName: 'name', bootedAt: BOOTED_AT, openTabIds: async () => ['open'] };
  expect(await ownFolder([candidate], here)).toBe(own ? candidate : undefined);
});

test('of the folders that format 1 left under several names, the one with the open tabs is taken', async () => {
  const folders = [folder('name'), folder('old', undefined, ['a']), folder('older', undefined, ['b', 'c'])];
  const here = { machine: MINE, hostName: 'name', bootedAt: BOOTED_AT, openTabIds: async () => ['a', 'b', 'c'] };
  expect(await ownFolder(folders, here)).toBe(folders[2]);
});
