import { Git } from '../../base/git/git.js';
import { workingTreeOf } from '../../base/git/layout.js';
import { CsError } from '../../protocol/errors.js';
import type { Task } from '../tasks/task.js';
import type { TaskLedger } from '../tasks/task-ledger.js';
import { BRANCH_PREFIX } from '../worktrees/branch-store.js';
import { checkBranchable } from '../worktrees/project.js';
import type { Destination, Sender } from './destination.js';

type Branch = NonNullable<Task['branch']>;

/** What `git check-ref-format` refuses. Asking git about each of 10,000 names would take a minute. */
const NO_REF = /[\p{Cc} ~^:?*[\\]|\.\.|@\{|(^|\/)[./]|\.lock(\/|$)|[./]$/u;
const LONGEST_BYTES = 240;

/** Some file systems cannot tell the cases apart. */
const folded = (name: string) => name.normalize().toLowerCase();

/** `a/b/c` is in the folders `a` and `a/b`, which no branch can then be called. */
const foldersOf = (name: string) => [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));

/** Hands out the names of new branches in one repository. */
export class BranchNames {
  private readonly names = new Set<string>();
  private readonly folders = new Set<string>();
  private promised: Task[] | undefined;

  private constructor(
    readonly start: Omit<Branch, 'name'>,
    existing: string[],
    private readonly open: () => Task[],
  ) {
    for (const name of existing) this.add(name);
  }

  static async at({ address, tabs }: Destination, call: Sender, tasks: TaskLedger): Promise<BranchNames> {
    const worker = tabs.find(({ record }) => !record.adopted);
    if (!worker) {
      const which = address.pool
        ? `the group "${address.group}" has only adopted panes`
        : `"${address.tab}" is an adopted pane`;
      throw new CsError(
        'failed',
        `a branch needs an agent that cs can start in a worktree, and ${which}; open one with \`cs new\``,
      );
    }
    const git = new Git(workingTreeOf(address.workspace, call.caller.cwd), worker.record.env);
    await checkBranchable(git, 'a branch needs');
    return BranchNames.in(git, address.workspace, tasks);
  }

  /** The branches start from what is checked out there, or `from` that commit. */
  static async in(git: Git, project: string, tasks: TaskLedger, from?: string): Promise<BranchNames> {
    const [ref, commit, existing] = await Promise.all([
      from ? undefined : git.ask('symbolic-ref', '--quiet', 'HEAD'),
      git.run('rev-parse', '--verify', `${from ?? 'HEAD'}^{commit}`),
      git.run('for-each-ref', '--format=%(refname:lstrip=3)', `refs/heads/${BRANCH_PREFIX}`),
    ]);
    const open = () => tasks.open().filter(({ workspace, branch }) => branch && workspace === project);
    return new BranchNames({ ref, commit }, existing.split('\n').filter(Boolean), open);
  }

  isFree(name: string): boolean {
    // Open tasks are read this late so that no other request can take a name before this one is stored.
    if (!this.promised) {
      this.promised = this.open();
      for (const { branch } of this.promised) this.add(branch?.name ?? '');
    }
    const sought = folded(name);
    return !this.folders.has(sought) && ![sought, ...foldersOf(sought)].some((taken) => this.names.has(taken));
  }

  take(name: string): Branch {
    const branch = BRANCH_PREFIX + name;
    if (NO_REF.test(name) || Buffer.byteLength(name) > LONGEST_BYTES)
      throw new CsError(
        'usage',
        `git allows no branch called "${branch}"; use a short name without spaces, "..", ~ ^ : ? * [ or \\`,
      );
    if (!this.isFree(name))
      throw new CsError(
        'failed',
        `the branch ${branch} is in use; choose another name, or merge or remove it (see \`cs branch list\`)`,
      );
    this.add(name);
    return { name, ...this.start };
  }

  private add(name: string): void {
    this.names.add(folded(name));
    for (const folder of foldersOf(folded(name))) this.folders.add(folder);
  }
}
