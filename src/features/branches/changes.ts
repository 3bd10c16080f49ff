// Merging and removing. A merge is made apart from every checkout, and the main one then only moves forward to it.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { bareRepositoryOf, isMadeByCs } from '../../base/git/layout.js';
import { commitTree, hasWorkOf, mergeBranch } from '../../base/git/merging.js';
import { deleteBranch } from '../../base/git/notes.js';
import { removeIfEmpty } from '../../base/git/removal.js';
import { changesIn, named } from '../../base/git/status.js';
import { userOf } from '../../core/tabs/in-worktree.js';
import { CsError, toWireError } from '../../protocol/errors.js';
import type { BranchChange } from '../../protocol/methods/branches.js';
import { type Branch, openMessageOf, type Repository, tabOf, uncommittedOn } from './repository.js';

type Outcome = Partial<BranchChange>;

const UNFINISHED = {
  MERGE_HEAD: 'merge',
  CHERRY_PICK_HEAD: 'cherry-pick',
  REVERT_HEAD: 'revert',
  'rebase-merge': 'rebase',
  'rebase-apply': 'rebase',
};

/** One that fails leaves the others to go on. */
export async function changeOf(
  { name, branch }: Pick<Branch, 'name' | 'branch'>,
  change: () => Promise<Outcome>,
): Promise<BranchChange> {
  const outcome = await change().catch((error): Outcome => ({ error: toWireError(error).message }));
  return { name, branch, merged: false, removed: false, error: null, files: [], note: null, ...outcome };
}

async function checkReady(main: Git): Promise<void> {
  if (bareRepositoryOf(main.dir))
    throw new CsError('failed', `${main.dir} has no checkout to merge into; add one with \`git worktree add\``);
  const paths = (await main.run('rev-parse', ...Object.keys(UNFINISHED).flatMap((file) => ['--git-path', file]))).split(
    '\n',
  );
  const unfinished = Object.values(UNFINISHED).find((_, at) => existsSync(resolve(main.dir, paths[at] ?? '')));
  if (unfinished) throw new CsError('failed', `a ${unfinished} is under way in ${main.dir}; finish or abort it`);
  if (!(await main.ask('symbolic-ref', '--quiet', 'HEAD')))
    throw new CsError('failed', `${main.dir} is on no branch; check out the one to merge into`);
}

async function commitFor(
  { branch, tip }: Branch,
  head: string,
  tree: string,
  squash: boolean,
  main: Git,
): Promise<string> {
  if (!squash)
    return (await main.isAncestor(head, tip)) ? tip : commitTree(main, tree, [head, tip], `Merge branch '${branch}'`);
  const subjects = (
    await main.run(
      'rev-list',
      '--reverse',
      '--no-merges',
      '--no-commit-header',
      '--format=%s',
      '--max-count=100',
      `${head}..${tip}`,
    )
  ).split('\n');
  const message =
    subjects.length === 1
      ? `${subjects[0]}\n\nSquashed from ${branch}.`
      : `Squash ${branch}\n\n${subjects.map((one) => `- ${one}`).join('\n')}`;
  return commitTree(main, tree, [head], message);
}

export async function merge(one: Branch, squash: boolean, repository: Repository): Promise<Outcome> {
  const { main } = repository;
  const { tip, notes, worktree } = one;
  const working = openMessageOf(one, repository);
  if (working) return { error: `its task ${working.id} is not finished; wait for it, or cancel it` };
  await checkReady(main);
  const { tracked } = await changesIn(main);
  if (tracked.length > 0)
    return { error: `${main.dir} has uncommitted changes, in ${named(tracked)}; commit or stash them`, files: tracked };
  const dirty = worktree === main.dir ? [] : await uncommittedOn(one, repository);
  if (dirty.length > 0)
    return {
      error: `its worktree ${worktree} has uncommitted changes, in ${named(dirty)}; commit or remove them`,
      files: dirty,
    };

  const head = await main.run('rev-parse', 'HEAD');
  if (!(await hasWorkOf(main, head, tip, notes.fork))) {
    const { tree, conflicts } = await mergeBranch(main, head, tip, notes.fork);
    if (conflicts.length > 0)
      return {
        error: `it conflicts in ${named(conflicts)}; ask its agent to merge your branch into it, or use \`git merge\``,
        files: conflicts,
      };
    const commit = await commitFor(one, head, tree, squash, main);
    await main.run(
      'merge',
      '--ff-only',
      '--no-squash',
      '--no-overwrite-ignore',
      '--no-verify-signatures',
      '--quiet',
      commit,
    );
  }
  const { removed = false, error } = await changeOf(one, () => remove(one, false, repository));
  return { merged: true, removed, note: error && `kept, as ${error}` };
}

function useOf(one: Branch, repository: Repository): string | undefined {
  const { worktree } = one;
  const working = openMessageOf(one, repository);
  if (working) return `its task ${working.id} is not finished`;
  const tab =
    tabOf(one, repository)?.name ?? (worktree && isMadeByCs(worktree) && userOf(worktree, repository.registry));
  if (tab) return `the tab "${tab}" is using it`;
  return worktree && !isMadeByCs(worktree) ? `it is checked out in ${worktree}` : undefined;
}

export async function remove(one: Branch, force: boolean, repository: Repository): Promise<Outcome> {
  const { main, project } = repository;
  const { branch, tip, notes, worktree: path } = one;
  const use = useOf(one, repository);
  if (use) return { error: use };
  const isMerged = await hasWorkOf(main, 'HEAD', tip, notes.fork);
  const toForce = '`cs branch remove --force` gives that up';
  if (!force && !isMerged) return { error: `it has commits that are not merged into ${main.dir}; ${toForce}` };
  if (path && !force) {
    const kept = await removeIfEmpty({ path, branch }, { ...project, git: main });
    return kept ? { error: `${kept}; ${toForce}` } : { removed: true, merged: true };
  }
  if (path) await main.run('worktree', 'remove', '--force', '--force', path);
  // An agent or a person may have committed since it was looked at.
  if ((await main.commitOf(`refs/heads/${branch}`)) !== tip) return { error: 'it has just changed; look at it again' };
  await deleteBranch(branch, main);
  return { removed: true, merged: isMerged, note: isMerged ? null : `its last commit was ${tip}` };
}
