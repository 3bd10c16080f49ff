// What `cs` remembers of each branch that it made. It is in the repository's config, so it goes with the branch.
import { KeyedMutex } from '../system/async.js';
import type { Git } from './git.js';

export const BRANCH_PREFIX = 'cs/';

const KEYS = {
  /** The tab that it was made for. */
  owner: 'cstab',
  /** Or the message, and the tab that worked on that. */
  message: 'csmessage',
  worker: 'csworker',
  /** The branch and the commit that it started from. */
  source: 'csfrom',
  fork: 'csbase',
  /** A commit that was made without the hooks, and what they said. */
  refused: 'csrefused',
};

export type Notes = Partial<Record<keyof typeof KEYS, string>>;

/** git refuses a second writer of its config, and does not wait. */
const writers = new KeyedMutex();

export const noteOf = (branch: string, key: keyof Notes, git: Git): Promise<string | undefined> =>
  git.ask('config', '--local', `branch.${branch}.${KEYS[key]}`);

export const writeNotes = (branch: string, notes: Notes, git: Git): Promise<void> =>
  writers.run('', async () => {
    for (const [key, value] of Object.entries(notes))
      if (value) await git.run('config', '--local', '--', `branch.${branch}.${KEYS[key as keyof Notes]}`, value);
  });

export const deleteBranch = (branch: string, git: Git): Promise<string> =>
  writers.run('', () => git.run('branch', '--delete', '--force', branch));

export async function allNotes(git: Git): Promise<Map<string, Notes>> {
  const entries = await git.ask('config', '--local', '-z', '--get-regexp', `^branch\\.${BRANCH_PREFIX}.*\\.cs`);
  const all = new Map<string, Notes>();
  for (const [, branch = '', stored, value] of entries?.matchAll(/branch\.([^\n]*)\.(\w+)\n([^\0]*)\0/g) ?? []) {
    const [key] = Object.entries(KEYS).find(([, name]) => name === stored) ?? [];
    if (key) all.set(branch, { ...all.get(branch), [key]: value });
  }
  return all;
}
