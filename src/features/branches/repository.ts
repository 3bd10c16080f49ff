// The branches that `cs` has made in one repository, and who is using each.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Git } from '../../base/git/git.js';
import { allNotes, BRANCH_PREFIX, type Notes } from '../../base/git/notes.js';
import { uncommittedIn } from '../../base/git/status.js';
import type { Project } from '../../base/git/worktree.js';
import { nearest } from '../../base/toml.js';
import type { Ledger } from '../../core/queue/ledger.js';
import { isOpen, type Message } from '../../core/queue/message.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import type { Tab } from '../../core/tabs/tab.js';
import { CsError } from '../../protocol/errors.js';

export interface Repository {
  project: Project;
  /** In the checkout that branches are merged into. */
  main: Git;
  registry: TabRegistry;
  ledger: Ledger;
}

export interface Branch {
  name: string;
  branch: string;
  tip: string;
  subject: string;
  notes: Notes;
  worktree: string | undefined;
}

const byName = new Intl.Collator('en', { numeric: true }).compare;

export async function branchesOf({ main }: Repository): Promise<Branch[]> {
  const fields = ['refname:lstrip=2', 'objectname', 'worktreepath', 'subject'].map((field) => `%(${field})%00`);
  const [listed, notes] = await Promise.all([
    main.run('for-each-ref', `--format=${fields.join('')}`, `refs/heads/${BRANCH_PREFIX}`),
    allNotes(main),
  ]);
  const all = listed.split('\0\n').flatMap((entry) => {
    const [branch = '', tip = '', worktree, subject = ''] = entry.split('\0');
    const own = notes.get(branch);
    const name = branch.slice(BRANCH_PREFIX.length);
    return own?.owner || own?.message
      ? { name, branch, tip, subject, notes: own, worktree: worktree || undefined }
      : [];
  });
  return all.sort((a, b) => byName(a.name, b.name));
}

/** By its name, with or without `cs/`, or by that of its tab or the id of its message. */
export const findBranch = (all: Branch[], wanted: string): Branch | undefined =>
  all.find(({ name }) => name === wanted) ??
  all.find(({ branch, notes }) => [branch, notes.owner, notes.message].includes(wanted));

export function branchNamed(all: Branch[], wanted: string): Branch {
  const found = findBranch(all, wanted);
  if (found) return found;
  const near = nearest(
    wanted,
    all.map(({ name }) => name),
  );
  throw new CsError(
    'failed',
    `cs has made no branch "${wanted}" here; ${near ? `did you mean "${near}"?` : '`cs branch list` shows what there is'}`,
  );
}

export const messageOf = ({ notes }: Branch, { ledger }: Repository): Message | undefined =>
  notes.message ? ledger.get(notes.message) : undefined;

/** The message that is at work on it, or waits to be. */
export const openMessageOf = ({ name }: Branch, { ledger, project }: Repository): Message | undefined =>
  ledger.open().findLast((one) => one.branch?.name === name && one.workspace === project.dir && isOpen(one));

export const tabOf = ({ branch }: Branch, { registry, project }: Repository): Tab | undefined =>
  registry
    .all()
    .find(({ record }) => record.worktree?.branch === branch && record.worktree.path.startsWith(project.dir));

export const treeOf = ({ worktree }: Branch, { main }: Repository): Git | undefined =>
  worktree && existsSync(join(worktree, '.git')) ? main.in(worktree) : undefined;

export async function uncommittedOn(branch: Branch, repository: Repository): Promise<string[]> {
  const tree = treeOf(branch, repository);
  return tree ? uncommittedIn(tree) : [];
}
