import type { Git } from './git.js';

export interface Changes {
  tracked: string[];
  untracked: string[];
  /** As the patterns match them, so a folder stands for all that it holds. */
  ignored: string[];
}

/** Spelt out, because the user's git config can hide each of these. */
const EVERY_CHANGE = ['--untracked-files=normal', '--ignored=matching', '--ignore-submodules=none', '--no-renames'];

export async function changesIn(git: Git): Promise<Changes> {
  // Looking must not take the index's lock from under an agent's own git.
  const entries = await git.with({ GIT_OPTIONAL_LOCKS: '0' }).list('status', '--porcelain', '-z', ...EVERY_CHANGE);
  const marked = (mark: RegExp) => entries.filter((entry) => mark.test(entry)).map((entry) => entry.slice(3));
  return { tracked: marked(/^[^?!]/), untracked: marked(/^\?/), ignored: marked(/^!/) };
}

export async function uncommittedIn(git: Git): Promise<string[]> {
  const { tracked, untracked } = await changesIn(git);
  return [...tracked, ...untracked];
}

const MOST_NAMED = 20;

export const named = (files: string[]): string =>
  files.slice(0, MOST_NAMED).join(', ') + (files.length > MOST_NAMED ? ` and ${files.length - MOST_NAMED} more` : '');
