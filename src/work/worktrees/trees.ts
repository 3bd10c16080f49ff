// Reading a worktree into a git tree and writing one back, without touching the worktree's own index.
import { copyFileSync, existsSync, mkdtempSync, rmSync, statSync, utimesSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Git } from '../../base/git/git.js';

/** One path that differs between two trees. A mode of all zeros means that the file is not there. */
export interface Change {
  path: string;
  oldMode: string;
  oldBlob: string;
  mode: string;
  blob: string;
}

export const ABSENT = '000000';
export const SYMLINK = '120000';
export const SUBMODULE = '160000';

/** The flags of an index entry with which git passes over a changed file, and how `ls-files -v` shows them. */
const HIDES_CHANGES = { 'assume-unchanged': /^[a-z]/, 'skip-worktree': /^s/i };
const RAW_ENTRY = /:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0|(\w+)\0/g;
const RAW_DIFF = ['diff-tree', '-r', '-z', '--raw', '--no-renames', '--ignore-submodules=none'];

/** A commit's id starts each group, where git prints those. */
function parseRaw(text: string): Change[][] {
  const groups: Change[][] = [];
  for (const [, oldMode = '', mode = '', oldBlob = '', blob = '', path, commit] of text.matchAll(RAW_ENTRY)) {
    if (commit || groups.length === 0) groups.push([]);
    if (path) groups.at(-1)?.push({ path, oldMode, oldBlob, mode, blob });
  }
  return groups;
}

export const changesBetween = async (git: Git, from: string, to: string): Promise<Change[]> =>
  parseRaw(await git.run(...RAW_DIFF, from, to)).flat();

/** Each line of `commits` is an id, and may add the one to compare it with in place of its parent. A merge has no changes. */
export const changesOfCommits = async (git: Git, commits: string): Promise<Change[][]> =>
  commits ? parseRaw(await git.feed(`${commits}\n`, ...RAW_DIFF, '--always', '--stdin')) : [];

async function withScratchIndex<T>(git: Git, use: (git: Git, index: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'cs-index-'));
  try {
    const index = join(folder, 'index');
    return await use(git.with({ GIT_INDEX_FILE: index }), index);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Runs `use` with an index that holds all that is in the worktree, as git would commit it. */
async function withFilesStaged<T>(worktree: Git, use: (git: Git) => Promise<T>): Promise<T> {
  const own = resolve(worktree.dir, await worktree.run('rev-parse', '--git-path', 'index'));
  return withScratchIndex(worktree, async (git, index) => {
    const { atime, mtime } = statSync(own);
    copyFileSync(own, index);
    // git tells by the index's own time which files may have changed in the second that it was written.
    utimesSync(index, atime, mtime);
    const entries = await git.list('ls-files', '-z', '-v');
    for (const [flag, tag] of Object.entries(HIDES_CHANGES)) {
      const hidden = entries.filter((entry) => tag.test(entry)).map((entry) => entry.slice(2));
      const present = hidden.filter((file) => existsSync(join(git.dir, file)));
      if (present.length > 0) await git.feed(present.join('\0'), 'update-index', '-z', `--no-${flag}`, '--stdin');
    }
    await git.run('-c', 'core.safecrlf=false', 'add', '--all', '--sparse');
    return use(git);
  });
}

export const treeOfFiles = (worktree: Git): Promise<string> =>
  withFilesStaged(worktree, (git) => git.run('write-tree'));

/** Makes the worktree's files those of `tree`. Ignored files stay. */
export const writeFiles = (worktree: Git, tree: string): Promise<unknown> =>
  withFilesStaged(worktree, (git) => git.run('read-tree', '--reset', '-u', tree));

/** `tree`, with each of these paths as it was before its change. */
export async function withoutChanges(git: Git, tree: string, changes: Change[]): Promise<string> {
  if (changes.length === 0) return tree;
  return withScratchIndex(git, async (scratch) => {
    await scratch.run('read-tree', tree);
    const entries = changes.map(({ oldMode, oldBlob, path }) => `${oldMode} ${oldBlob}\t${path}\0`);
    await scratch.feed(entries.join(''), 'update-index', '-z', '--index-info');
    return scratch.run('write-tree');
  });
}

export function sumOfNumstat(numstat: string): { added: number; removed: number } {
  const rows = [...numstat.matchAll(/^(\d+)\t(\d+)\t/gm)];
  const sum = (column: number) => rows.reduce((total, cells) => total + Number(cells[column]), 0);
  return { added: sum(1), removed: sum(2) };
}

export const linesChangedBetween = async (git: Git, from: string, to: string) =>
  sumOfNumstat(await git.run('diff-tree', '-r', '--find-renames', '--numstat', from, to));
