import { existsSync, lstatSync, openSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { World } from '../support/index.js';
import { connectMcp } from '../support/mcp.mjs';

let world;
let mcp;
const at = (path) => join(world.work, path);

beforeAll(async () => {
  world = new World();
  mcp = await connectMcp(world);
});
afterAll(async () => {
  await mcp.close();
  await world.destroy();
});

test('a file is written with its folders, and read back in parts that never split a character', async () => {
  const content = '\ufeffé日本🚀\r\nsecond';
  const { version } = await mcp.call('write_file', { path: 'new/deep/a b.txt', content });
  expect(readFileSync(at('new/deep/a b.txt'), 'utf8')).toBe(content);
  for (const limit of [1, 4, 5, 100]) {
    let [text, read] = ['', { nextByte: 0, truncated: true, content: '', version }];
    while (read.truncated) {
      read = await mcp.call('read_file', { path: at('new/deep/a b.txt'), from_byte: read.nextByte, limit });
      text += read.content;
    }
    expect({ text, version: read.version }).toEqual({ text: content, version });
  }
  await mcp.call('write_file', { path: 'empty', content: '' });
  expect(await mcp.call('read_file', { path: 'empty' })).toMatchObject({ content: '', nextByte: 0, truncated: false });
});

test('a write replaces the file in one step, keeps its mode and its links, and leaves nothing beside it', async () => {
  const file = world.file('work/atomic/run.sh', 'old', 0o750);
  symlinkSync('run.sh', at('atomic/link'));
  const reader = openSync(file, 'r');
  await mcp.call('write_file', { path: 'atomic/link', content: 'new' });
  expect([readFileSync(reader, 'utf8'), readFileSync(file, 'utf8')]).toEqual(['old', 'new']);
  expect(statSync(file).mode & 0o777).toBe(0o750);
  expect(lstatSync(at('atomic/link')).isSymbolicLink()).toBe(true);
  expect(readdirSync(at('atomic'))).toEqual(['link', 'run.sh']);
});

test('if_version refuses a file that changed since it was read, and of two writers only one wins', async () => {
  const path = world.file('work/shared.txt', 'one');
  const stale = (await mcp.call('read_file', { path })).version;
  world.file(path, 'two');
  expect(await mcp.refusal('write_file', { path, content: 'x', if_version: stale })).toMatch(
    /changed since it was read/,
  );
  expect(await mcp.refusal('write_file', { path, content: 'x', if_version: 'new' })).toMatch(/already exists/);
  expect(await mcp.refusal('write_file', { path, content: 'x', ifVersion: stale })).toMatch(/if_version/);
  const { version, content } = await mcp.call('read_file', { path });
  expect(content).toBe('two');
  const writes = ['a', 'b'].map((content) => mcp.call('write_file', { path, content, if_version: version }));
  expect((await Promise.allSettled(writes)).map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
});

test('no tool leaves the workspace', async () => {
  const outside = world.file('work-evil/secret.txt', 'needle');
  symlinkSync(outside, at('to-file'));
  symlinkSync('../work-evil', at('to-dir'));
  symlinkSync('../work-evil/planted', at('dangling'));
  for (const [path, cause] of [
    ['../work-evil/secret.txt', /has "\.\." in it/],
    [outside, /is outside/],
    ['to-file', /leads out by a symlink/],
    ['to-dir', /leads out by a symlink/],
    ['to-dir/fresh/file', /leads out by a symlink/],
    ['dangling', /broken symlink/],
    ['dangling/file', /broken symlink/],
  ])
    for (const tool of ['read_file', 'write_file', 'list_files', 'search_files'])
      expect(await mcp.refusal(tool, { path, content: 'x', query: 'needle' })).toMatch(cause);
  expect(await mcp.call('search_files', { query: 'needle' })).toEqual({ matches: [], truncated: false });
  expect(JSON.stringify(await mcp.call('list_files', { recursive: true }))).not.toContain('secret');
  expect(readdirSync(join(world.root, 'work-evil'))).toEqual(['secret.txt']);
  expect(readFileSync(outside, 'utf8')).toBe('needle');
});

test('lists and searches, past binary files and dependencies, up to their limits', async () => {
  world.file('work/tree/a.txt', '\ufeffFind (me).\r\nfind (me).\r\n');
  world.file('work/tree/b.bin', 'find (me).\0');
  world.file('work/tree/node_modules/c.txt', 'find (me).');
  expect((await mcp.call('list_files', { path: 'tree', recursive: true })).entries).toEqual([
    { path: 'tree/a.txt', type: 'file' },
    { path: 'tree/b.bin', type: 'file' },
    { path: 'tree/node_modules', type: 'directory' },
  ]);
  const search = async (more) => (await mcp.call('search_files', { query: 'find (me).', ...more })).matches;
  expect(await search({})).toEqual([{ path: 'tree/a.txt', line: 2, text: 'find (me).' }]);
  expect((await search({ ignore_case: true })).map(({ text }) => text)).toEqual(['Find (me).', 'find (me).']);

  for (let count = 0; count <= 1000; count++) world.file(`work/many/${count}`, 'plenty');
  const listed = await mcp.call('list_files', { path: 'many' });
  const found = await mcp.call('search_files', { query: 'plenty' });
  expect([listed.entries.length, listed.truncated, found.matches.length, found.truncated]).toEqual([
    1000,
    true,
    200,
    true,
  ]);
});

test('what is not a text file of a fitting size is refused with the cause', async () => {
  world.file('work/utf16.txt', Buffer.from('\ufeffhi', 'utf16le'));
  world.file('work/large.txt', 'x'.repeat(8 * 2 ** 20 + 1));
  const locked = world.file('work/locked.txt', 'kept', 0o444);
  for (const [tool, input, cause] of [
    ['read_file', { path: 'none' }, /^none does not exist/],
    ['read_file', { path: '.' }, /not a regular file/],
    ['read_file', { path: 'utf16.txt' }, /not UTF-8/],
    ['read_file', { path: 'large.txt' }, /8 MiB/],
    ['read_file', { path: 'large.txt/x' }, /^large.txt is not a directory/],
    ['list_files', { path: 'large.txt' }, /not a directory/],
    ['write_file', { path: 'large.txt/x/y', content: '' }, /^large.txt is not a directory/],
    ['write_file', { path: 'locked.txt', content: '' }, /^locked.txt is read-only/],
    ['write_file', { path: 'huge', content: 'x'.repeat(8 * 2 ** 20 + 1) }, /8 MiB/],
  ])
    expect(await mcp.refusal(tool, input)).toMatch(cause);
  expect([existsSync(at('huge')), readFileSync(locked, 'utf8')]).toEqual([false, 'kept']);
});
