// Merges that touch no checkout, so that a conflict or a kill leaves nothing half done.
import { CsError } from '../../protocol/errors.js';
import type { Git } from './git.js';

const OURSELVES = { NAME: 'cs', EMAIL: 'cs@localhost' };

const asOurselves = (role: string) =>
  Object.fromEntries(Object.entries(OURSELVES).map(([key, value]) => [`GIT_${role}_${key}`, value]));

/** git as it is, or under the name `cs` where the user has given it none. */
export async function withIdentity(git: Git): Promise<Git> {
  const missing = async (role: string) => ((await git.ask('var', `GIT_${role}_IDENT`)) ? {} : asOurselves(role));
  return git.with({ ...(await missing('AUTHOR')), ...(await missing('COMMITTER')) });
}

const parentsOf = (commits: string[]) => commits.flatMap((commit) => ['-p', commit]);

/** For asking git a question. Nothing refers to it, so git forgets it. */
const scratchCommit = (git: Git, tree: string, ...parents: string[]) =>
  git
    .with({ ...asOurselves('AUTHOR'), ...asOurselves('COMMITTER') })
    .run('commit-tree', '--no-gpg-sign', ...parentsOf(parents), '-m', 'scratch', tree);

export async function commitTree(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const signs = (await git.ask('config', '--type=bool', 'commit.gpgSign')) === 'true';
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

/** Whether `head` has the work of `tip`, also as a squashed commit. `fork` is where that work began. */
export async function hasWorkOf(git: Git, head: string, tip: string, fork?: string): Promise<boolean> {
  if (await git.isAncestor(tip, head)) return true;
  const base = await git.ask('merge-base', head, tip);
  // Commits that undo each other are work too, and no merge would show it.
  if (!base || (await git.ask('diff-tree', '--quiet', '-r', base, tip)) !== undefined) return false;
  const [tree, own] = await Promise.all([
    git.ask('merge-tree', '--write-tree', '--no-messages', head, tip),
    git.run('rev-parse', `${head}^{tree}`),
  ]);
  if (tree === own) return true;
  // Later commits may have changed the same lines, and then only the patch tells.
  const wasSquashed = async (from: string) =>
    (await git.run('cherry', head, await scratchCommit(git, `${tip}^{tree}`, from), from)).startsWith('-');
  if (await wasSquashed(base)) return true;
  return !!fork && fork !== base && fork !== tip && (await wasSquashed(fork)) && hasWorkOf(git, head, fork);
}

/** A branch that began on another would conflict with that one's squashed commit, unless git is told that it has it. */
export async function mergeBranch(git: Git, head: string, tip: string, fork?: string): Promise<Merged> {
  const plain = await mergeTrees(git, head, tip);
  if (plain.conflicts.length === 0 || !fork || (await git.isAncestor(fork, head))) return plain;
  const parents = (await git.run('rev-parse', `${fork}^@`)).split('\n');
  const had: string[] = [];
  for (const start of parents.length > 1 ? parents : [fork]) if (await hasWorkOf(git, head, start)) had.push(start);
  return had.length > 0 ? mergeTrees(git, await scratchCommit(git, `${head}^{tree}`, head, ...had), tip) : plain;
}

/** One commit that has them all, or the files on which they disagree. */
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
