// Merges that touch no checkout, so that a conflict or a kill leaves nothing half done.

import type { Git } from '../../base/git/git.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import { type Change, changesBetween, changesOfCommits } from './trees.js';

const OURSELVES = { NAME: 'cs', EMAIL: 'cs@localhost' };

const asOurselves = (role: string) =>
  Object.fromEntries(Object.entries(OURSELVES).map(([key, value]) => [`GIT_${role}_${key}`, value]));

/** git as it is, or under the name `cs` where the user has given it none. */
export async function withIdentity(git: Git): Promise<Git> {
  const missing = async (role: string) => ((await git.ask('var', `GIT_${role}_IDENT`)) ? {} : asOurselves(role));
  const [author, committer] = await Promise.all([missing('AUTHOR'), missing('COMMITTER')]);
  return git.with({ ...author, ...committer });
}

const parentsOf = (commits: string[]) => commits.flatMap((commit) => ['-p', commit]);

/** A temporary commit for queries. No ref points to it, so git prunes it. */
export const scratchCommit = (git: Git, tree: string, ...parents: string[]) =>
  git
    .with({ ...asOurselves('AUTHOR'), ...asOurselves('COMMITTER') })
    .run('commit-tree', '--no-gpg-sign', ...parentsOf(parents), '-m', 'scratch', tree);

const isSigning = async (git: Git): Promise<boolean> =>
  (await git.ask('config', '--type=bool', 'commit.gpgSign')) === 'true';

export async function commitTree(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const signs = await isSigning(git);
  return (await withIdentity(git)).run(
    'commit-tree',
    ...(signs ? ['-S'] : []),
    ...parentsOf(parents),
    '-m',
    message,
    tree,
  );
}

export interface Merged {
  tree: string;
  conflicts: string[];
}

const USAGE_ERROR = 129;

export async function mergeTrees(git: Git, ours: string, theirs: string): Promise<Merged> {
  const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', ours, theirs];
  const { exitCode, stdout, stderr } = await git.start(args);
  const [tree, ...conflicts] = stdout.split('\0').filter(Boolean);
  if (tree && exitCode === 0) return { tree, conflicts: [] };
  if (tree && exitCode === 1) return { tree, conflicts: conflicts.length > 0 ? conflicts : ['a renamed folder'] };
  const cause = exitCode === USAGE_ERROR ? 'this needs git 2.38 or newer; upgrade it' : stderr;
  throw new CsError('failed', `cannot merge in ${git.dir}: ${cause}`);
}

/** Makes on `onto` the change that leads from `from` to `to`. Each is a commit or a tree. */
export async function applyChange(git: Git, from: string, to: string, onto: string): Promise<Merged> {
  // `merge-tree` cannot be told its base before git 2.40, so the three are given a history of their own.
  const base = await scratchCommit(git, `${from}^{tree}`);
  const [ours, theirs] = await Promise.all([
    scratchCommit(git, `${onto}^{tree}`, base),
    scratchCommit(git, `${to}^{tree}`, base),
  ]);
  return mergeTrees(git, ours, theirs);
}

export async function hasChange(git: Git, tree: string, from: string, to: string): Promise<boolean> {
  const merged = await applyChange(git, from, to, tree);
  return merged.conflicts.length === 0 && merged.tree === tree;
}

const MOST_SEARCHED = 2000;

/** Identifies a change by the paths and blobs that it results in. */
export const signatureOf = (changes: Change[]): string => changes.map(({ path, blob }) => `${blob} ${path}`).join('\0');

/** The signatures of the commits that `head` has gained since `base`. */
export async function signaturesSince(git: Git, head: string, base?: string): Promise<Set<string>> {
  const commits = await git.run('rev-list', `--max-count=${MOST_SEARCHED}`, head, ...(base ? [`^${base}`] : []));
  return new Set((await changesOfCommits(git, commits)).map(signatureOf));
}

/** Whether `head` has the work of `tip`: as an ancestor, or so that merging it changes nothing. */
export async function hasWorkOf(git: Git, head: string, tip: string, fork?: string): Promise<boolean> {
  if (await git.isAncestor(tip, head)) return true;
  const base = await git.ask('merge-base', head, tip);
  const changes = base ? await changesBetween(git, base, tip) : [];
  // Commits that undo each other are work too, and no merge would show it.
  if (changes.length === 0) return false;
  const { tree, conflicts } = await mergeBranch(git, head, tip, fork);
  if (conflicts.length === 0) return tree === (await git.run('rev-parse', `${head}^{tree}`));
  // The work may have been squashed, with later commits changing the same lines.
  return (await signaturesSince(git, head, base)).has(signatureOf(changes));
}

/** Merges `tip`. If the branch began on one that was since squashed, tells git so, to avoid false conflicts. */
export async function mergeBranch(git: Git, head: string, tip: string, fork?: string): Promise<Merged> {
  const plain = await mergeTrees(git, head, tip);
  if (plain.conflicts.length === 0 || !fork || (await git.isAncestor(fork, head))) return plain;
  const parents = (await git.run('rev-parse', `${fork}^@`)).split('\n');
  const had: string[] = [];
  for (const start of parents.length > 1 ? parents : [fork]) if (await hasWorkOf(git, head, start)) had.push(start);
  return had.length > 0 ? mergeTrees(git, await scratchCommit(git, `${head}^{tree}`, head, ...had), tip) : plain;
}

/** Merges the commits into one, or returns the files that conflict. */
export async function combine(
  git: Git,
  [first = '', ...others]: string[],
  message: string,
): Promise<string | string[]> {
  let all = first;
  for (const next of others) {
    if (await git.isAncestor(all, next)) all = next;
    if (await git.isAncestor(next, all)) continue;
    const { tree, conflicts } = await mergeTrees(git, all, next);
    if (conflicts.length > 0) return conflicts;
    all = await commitTree(git, tree, [all, next], message);
  }
  return all;
}

/** Fails early, so that no tokens are spent on work that could not be committed. */
export async function checkSigning(git: Git): Promise<void> {
  if (!(await isSigning(git))) return;
  await commitTree(git, 'HEAD^{tree}', [], 'Can this be signed?').catch((error) => {
    throw new CsError('failed', `commits cannot be signed; unlock the key (${toWireError(error).message})`);
  });
}

/** One commit with `start` and all that `commit` has taken in from the branch that it started from, or from upstream. */
export async function withOthersWork(git: Git, start: string, commit: string, source = ''): Promise<string> {
  const patterns = ['HEAD', 'main', 'master', source.replace('refs/heads/', '')].map(
    (name) => `refs/remotes/*/${name}`,
  );
  const listed = await git.run(
    'for-each-ref',
    '--format=%(refname) %(upstream)',
    ...(source ? [source] : []),
    ...patterns,
  );
  let all = start;
  for (const ref of new Set(listed.split(/\s+/).filter(Boolean))) {
    const common = await git.ask('merge-base', ref, commit);
    if (!common || (await git.isAncestor(common, all))) continue;
    const { tree, conflicts } = await mergeTrees(git, all, common);
    if (conflicts.length === 0) all = await scratchCommit(git, tree, all, common);
  }
  return all;
}
