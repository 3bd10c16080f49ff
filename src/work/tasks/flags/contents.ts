// The flags for what must not be committed: credentials and large files.
import { join } from 'node:path';
import { execa } from 'execa';
import type { Git } from '../../../base/git/git.js';
import type { Flag } from '../../../protocol/views.js';
import { ABSENT, type Change, SUBMODULE } from '../../worktrees/trees.js';
import type { Secret } from './find-secrets.js';

const LARGEST_BYTES = 5 * 1024 * 1024;
const LONGEST_SCAN_MS = 10 * 60_000;

export type BlobFlag = Flag & { blob: string };

async function sizesOf(git: Git, blobs: string[]): Promise<Map<string, number>> {
  const lines = await git.feed(`${blobs.join('\n')}\n`, 'cat-file', '--batch-check');
  return new Map([...lines.matchAll(/^(\w+) blob (\d+)/gm)].map(([, blob = '', size]) => [blob, Number(size)]));
}

/** A file that LFS takes is a small pointer by now. */
export async function flagsOfContents(git: Git, changes: Change[], signal: AbortSignal): Promise<BlobFlag[]> {
  const files = changes.filter(({ mode, blob, oldBlob }) => mode !== ABSENT && mode !== SUBMODULE && blob !== oldBlob);
  if (files.length === 0) return [];
  const sizes = await sizesOf(
    git,
    files.flatMap(({ blob, oldBlob }) => [blob, oldBlob]),
  );
  const isLarge = (blob: string) => (sizes.get(blob) ?? 0) > LARGEST_BYTES;
  const large = files.filter(({ blob, oldBlob }) => isLarge(blob) && !isLarge(oldBlob));
  const { stdout } = await execa(process.execPath, [join(__dirname, 'find-secrets.cjs')], {
    cwd: git.dir,
    env: { ...git.env, NODE_OPTIONS: '' },
    extendEnv: false,
    input: JSON.stringify(files.filter(({ blob }) => !isLarge(blob))),
    timeout: LONGEST_SCAN_MS,
    cancelSignal: signal,
  });
  const megabytes = (blob: string) => Math.ceil((sizes.get(blob) ?? 0) / 2 ** 20);
  return [
    ...(JSON.parse(stdout) as Secret[]).map(
      ({ blob, path, line, what, digest }): BlobFlag => ({
        kind: 'secret',
        blob,
        detail: `${path}:${line} has a credential (${what}, #${digest})`,
      }),
    ),
    ...large.map(
      ({ blob, path }): BlobFlag => ({ kind: 'large-file', blob, detail: `${path} is ${megabytes(blob)} MB` }),
    ),
  ];
}
