// What a branch holds, and how it stands to the main checkout. Nothing here changes a checkout or a branch.
import { copyFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { hasWorkOf, mergeBranch } from '../../base/git/merging.js';
import { outlineOf } from '../../core/queue/receipt.js';
import type { BranchView } from '../../protocol/methods/branches.js';
import { type Branch, messageOf, openMessageOf, type Repository, treeOf, uncommittedOn } from './repository.js';

/** Whatever the user's config says, as the output is read and drawn here. */
export const PLAIN_DIFF = ['diff-tree', '-r', '--find-renames'];

/** Where its own work starts: where it forked, unless it has since taken in more of the main checkout. */
export async function startOf({ tip, notes: { fork } }: Branch, main: Git): Promise<string> {
  const common = await main.ask('merge-base', 'HEAD', tip);
  if (!fork || fork === common || !(await main.isAncestor(fork, tip))) return common ?? tip;
  return common && common !== tip && (await main.isAncestor(fork, common)) ? common : fork;
}

/** All that is in a worktree, as git would commit it. An index of its own leaves the agent's alone. */
async function treeIn(worktree: Git): Promise<string> {
  const folder = mkdtempSync(join(tmpdir(), 'cs-index-'));
  try {
    const index = join(folder, 'index');
    copyFileSync(resolve(worktree.dir, await worktree.run('rev-parse', '--git-path', 'index')), index);
    const git = worktree.with({ GIT_INDEX_FILE: index });
    await git.run('add', '--all');
    return await git.run('write-tree');
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function endOf(branch: Branch, repository: Repository): Promise<string> {
  const tree = treeOf(branch, repository);
  return tree && (await uncommittedOn(branch, repository)).length > 0 ? treeIn(tree) : branch.tip;
}

export async function viewOf(one: Branch, repository: Repository): Promise<BranchView> {
  const { main } = repository;
  const { name, branch, tip, notes, worktree = null } = one;
  const [start, end, count] = await Promise.all([
    startOf(one, main),
    endOf(one, repository),
    main.run('rev-list', '--count', `HEAD..${tip}`),
  ]);
  const ahead = Number(count);
  const merged = ahead === 0 || (await hasWorkOf(main, 'HEAD', tip, notes.fork));
  const lines = (await main.run(...PLAIN_DIFF, '--numstat', start, end)).split('\n').map((line) => line.split('\t'));
  const sum = (column: number) => lines.reduce((total, cells) => total + (Number(cells[column]) || 0), 0);
  const message = openMessageOf(one, repository) ?? messageOf(one, repository);
  const { state: outcome = null, reason = null } = message ? outlineOf(message) : {};
  return {
    ...{ name, branch, tab: notes.worker ?? notes.owner ?? null, message: message?.id ?? notes.message ?? null },
    ...{
      outcome,
      reason,
      subject: start === tip ? null : one.subject,
      worktree,
      ahead,
      added: sum(0),
      removed: sum(1),
    },
    ...{ dirty: end !== tip, merged },
    conflicts: merged ? [] : (await mergeBranch(main, 'HEAD', tip, notes.fork)).conflicts,
  };
}
