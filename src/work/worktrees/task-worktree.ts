// A task's worktree: making it, setting it up, and removing it when nothing would be lost.

import {
  appendFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { isSandboxPlaceholder } from '../../agents/permissions.js';
import type { Git } from '../../base/git/git.js';
import { changesIn } from '../../base/git/status.js';
import { writeAtomically } from '../../base/store/folder.js';
import type { Bounds } from '../../base/system/bounded-run.js';
import { parseJson } from '../../base/system/expected.js';
import { listDir, makePrivateDir, readText } from '../../base/system/files.js';
import { checkouts, type Project } from './project.js';
import { copyIncluded, isRemade, runSetUp, stampOf } from './set-up.js';
import { type Change, changesBetween, treeOfFiles, withoutChanges } from './trees.js';

export const NO_HOOKS = ['-c', 'core.hooksPath=/dev/null'];

/** Holds the agent's ignored files during a check. */
export const ASIDE = '.aside';
const OWN_FILES = [ASIDE, '.gitignore', 'baseline.json', 'baseline.json.tmp'];

export interface StashEntry {
  commit: string;
  subject: string;
  /** The branch that it was made on. */
  on: string;
}

/** The state of the person's checkout, branches and stash. */
export interface CheckoutState {
  branches: Record<string, string>;
  /** The branches that `cs` has notes on, and git does not have. */
  gone?: string[];
  stash: StashEntry[];
  /** A stamp for each uncommitted file of the main checkout. */
  files: Record<string, string>;
  /** The repository's own config, which all of its worktrees share. */
  settings: Record<string, string>;
}

/** What was there before the agent began, and so is not its work. */
export interface Baseline {
  /** The files before a set-up that has yet to succeed. */
  beforeSetUp?: { tree: string; ownIgnored: string[] };
  setUpAt: number;
  /** What set-up did to files that git does not ignore. */
  setUp: Change[];
  /** A stamp for each ignored file or folder that set-up left. */
  ignored: Record<string, string>;
  emptyFolders?: string[];
  /** The ignored files that came from the main checkout. */
  copied: string[];
  surroundings?: CheckoutState;
  /** The stash entries that were there when the agent began, other than the task's own. */
  othersStash?: string[];
  /** Those of them that the agent took, and whose changes have yet to be taken out of its files. */
  takenStash?: string[];
  /** The entries that a pop would then have taken first, other tasks' too. */
  topOfStash?: StashEntry[];
  /** The files before a check that has yet to be cleaned up after. */
  beforeCheck?: { head: string; tree: string; ignored: string[]; aside: string[]; untouched: string[] };
  /** The branches that were made for commits which the agent left on none. */
  rescued?: Record<string, string>;
}

export class TaskWorktree {
  constructor(
    readonly project: Project,
    /** In the worktree. */
    readonly git: Git,
    /** Holds what `cs` knows of the worktree, and as a rule the worktree too. */
    readonly folder: string,
    readonly branch: string,
  ) {}

  get path(): string {
    return this.git.dir;
  }

  get ref(): string {
    return `refs/heads/${this.branch}`;
  }

  /** The worktree is a tab's, in which a `cs` of format 2 had begun the task. */
  get isBorrowed(): boolean {
    return dirname(this.path) !== this.folder;
  }

  /** What an agent has made beside the worktree, as with `git worktree add ../other`. */
  get neighbours(): string[] {
    const own = [...OWN_FILES, basename(this.path)];
    return listDir(this.folder).flatMap((name) => (own.includes(name) ? [] : join(this.folder, name)));
  }

  get exists(): boolean {
    return existsSync(this.path);
  }

  /** Undefined once the worktree has lost its link to the repository. */
  get gitDir(): string | undefined {
    const pointer = readText(join(this.path, '.git'))?.match(/^gitdir: (.*)/)?.[1];
    const dir = pointer && resolve(this.path, pointer);
    return dir && existsSync(join(dir, 'commondir')) ? dir : undefined;
  }

  get baseline(): Baseline {
    const stored = parseJson<Baseline>(readText(join(this.folder, 'baseline.json')) ?? '');
    return stored ?? { setUpAt: 0, setUp: [], ignored: {}, copied: [] };
  }

  remember(changes: Partial<Baseline>): void {
    makePrivateDir(this.folder);
    writeAtomically(join(this.folder, 'baseline.json'), JSON.stringify({ ...this.baseline, ...changes }));
  }

  /** Checks out `commit` on no branch, in place of whatever an earlier try left. */
  async make(commit: string): Promise<void> {
    const { project, git } = this;
    await this.remove();
    makePrivateDir(this.folder);
    writeFileSync(join(this.folder, '.gitignore'), '*\n');
    const add = ['worktree', 'add', '--quiet', '--detach', '--no-checkout', this.path, commit];
    await checkouts.run(project.dir, () => project.git.run(...NO_HOOKS, ...add));
    const gitDir = this.gitDir ?? (await git.run('rev-parse', '--absolute-git-dir'));
    // git-crypt looks for its keys in each worktree's own git folder.
    const keys = join(gitDir, '../../git-crypt');
    if (existsSync(keys)) symlinkSync(keys, join(gitDir, 'git-crypt'));
    // git keeps a reflog wherever its file exists, and this one tells which commits are the agent's.
    mkdirSync(join(gitDir, 'logs'), { recursive: true });
    appendFileSync(join(gitDir, 'logs/HEAD'), '');
    await git.run(...NO_HOOKS, 'reset', '--quiet', '--hard', '--no-recurse-submodules');
  }

  /** Puts the worktree on its branch, at `commit`, leaving the files as they are. */
  async attach(commit: string): Promise<void> {
    await this.git.run(...NO_HOOKS, 'update-ref', '-m', 'cs', this.ref, commit);
    await this.git.run(...NO_HOOKS, 'symbolic-ref', 'HEAD', this.ref);
    await this.git.run('read-tree', '-i', '--reset', commit);
  }

  /** Copies the included files and runs the command, noting all that they leave. Throws if that fails. */
  async setUp(command: string | undefined, bounds: Pick<Bounds, 'signal' | 'task'>): Promise<void> {
    const { git, project } = this;
    const before = this.baseline.beforeSetUp ?? { tree: await this.workTree(), ownIgnored: await this.ownIgnored() };
    this.remember({ beforeSetUp: before });
    const copied = await copyIncluded(project.git, this.path);
    const failure = await runSetUp(command, git, project.git, bounds);
    const left = (await changesIn(git)).ignored.filter((file) => !before.ownIgnored.includes(file));
    this.remember({
      beforeSetUp: failure ? before : undefined,
      setUp: await changesBetween(git, before.tree, await treeOfFiles(git)),
      ignored: this.stampsOf(left),
      copied,
      emptyFolders: await this.untrackedFolders(),
      setUpAt: Date.now(),
    });
    if (failure) throw failure;
  }

  /** Once all is committed, these are set-up's and the empty ones, which no commit can have. */
  async untrackedFolders(): Promise<string[]> {
    const others = await this.git.list('ls-files', '-z', '--others', '--directory', '--exclude-standard');
    return others.filter((entry) => entry.endsWith('/'));
  }

  stampsOf(files: string[]): Record<string, string> {
    const stamp = (path: string) => (isRemade(path) ? '' : stampOf(path));
    return Object.fromEntries(files.map((file) => [file, stamp(join(this.path, file))]));
  }

  /** The ignored files that the agent has made or changed, and that no tool would make again. */
  async ownIgnored(): Promise<string[]> {
    const { ignored } = this.baseline;
    const now = this.stampsOf((await changesIn(this.git)).ignored);
    return Object.keys(now).filter((file) => now[file] && now[file] !== ignored[file]);
  }

  /** Those of `changes` that no agent made. */
  notWork(changes: Change[]): Change[] {
    const { setUp, ignored, setUpAt } = this.baseline;
    const bySetUp = new Map(setUp.map((change) => [change.path, change]));
    const wasIgnored = (path: string) =>
      Object.keys(ignored).some((entry) => path === entry || (entry.endsWith('/') && path.startsWith(entry)));
    return changes.flatMap((change) => {
      const own = bySetUp.get(change.path);
      if (own?.blob === change.blob && own.mode === change.mode) return own;
      if (/[^0]/.test(change.oldBlob)) return [];
      const stats = lstatSync(join(this.path, change.path), { throwIfNoEntry: false });
      const isPlaceholder = isSandboxPlaceholder(join(this.path, change.path));
      return isPlaceholder || (stats && stats.ctimeMs <= setUpAt + 1 && wasIgnored(change.path)) ? change : [];
    });
  }

  /** The files as a tree, less what set-up wrote. `since` is a commit from before the agent began. */
  async workTree(since = 'HEAD', files?: string): Promise<string> {
    const tree = files ?? (await treeOfFiles(this.git));
    return withoutChanges(this.git, tree, this.notWork(await changesBetween(this.git, since, tree)));
  }

  /** Removes the worktree, whatever it holds. What lies beside it stays, unless that is asked for too. */
  async remove({ withNeighbours = false } = {}): Promise<void> {
    const { project, folder, path } = this;
    // One step, so that a crash cannot leave half of the files, which would look like an agent's deletions.
    const removed = `${folder}.removed`;
    await rm(removed, { recursive: true, force: true });
    const leaving = withNeighbours || this.neighbours.length === 0 ? folder : !this.isBorrowed && path;
    if (leaving && existsSync(leaving)) renameSync(leaving, removed);
    rmSync(join(folder, 'baseline.json'), { force: true });
    if (!this.isBorrowed)
      await checkouts.run(project.dir, () => project.git.ask('worktree', 'remove', '--force', '--force', path));
    await rm(removed, { recursive: true, force: true });
  }
}
