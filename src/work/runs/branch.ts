// A run's branch: where it starts, and keeping git's ref where the run's record says that it is.

import { Git } from '../../base/git/git.js';
import { isTaskWorktree, workingTreeOf } from '../../base/git/layout.js';
import { KeyedMutex } from '../../base/system/async.js';
import { CsError } from '../../protocol/errors.js';
import { canonical, dataRoot } from '../../protocol/paths.js';
import { applyChange, hasWorkOf } from '../worktrees/merging.js';
import { type Project, projectAt } from '../worktrees/project.js';
import { ScratchWorktree } from '../worktrees/scratch.js';
import { NO_HOOKS } from '../worktrees/task-worktree.js';
import { asMerged, branchOfRun, type Landing, type Run, refOfRun, setUpOfRun, withoutPastUntil } from './run.js';
import type { RunServices } from './services.js';

/** Where a person's command says that the run should start. */
export interface Origin {
  commit: string;
  source?: string;
}

export class RunBranches {
  private readonly mutex = new KeyedMutex();
  /** The runs whose branch a person has had checked out since it last moved, so that a new commit there is theirs. */
  private readonly seenWithPerson = new Set<string>();

  constructor(private readonly services: RunServices) {}

  /** Whatever moves the branch does so here, one at a time. */
  locked<T>(run: Run, change: (run: Run) => Promise<T>): Promise<T> {
    return this.mutex.run(run.id, () => change(this.services.runStore.current(run)));
  }

  projectOf({ workspace, env }: Run): Promise<Project> {
    return projectAt(new Git(workspace, env), this.services.branches);
  }

  async scratchFor(run: Run, mark: string, env: Record<string, string> = {}): Promise<ScratchWorktree> {
    const { task_dir, worktree_setup } = this.services.config.readOrLastGood();
    return new ScratchWorktree({
      project: await this.projectOf(run),
      taskDir: canonical(task_dir ?? dataRoot()),
      mark,
      env: { ...run.env, ...env },
      setUp: setUpOfRun(run) ?? worktree_setup,
      directory: run.directory,
    });
  }

  /** Why the branch may not move: that would change the files under someone. */
  async obstacleToMoving(run: Run): Promise<string | undefined> {
    const { git } = await this.projectOf(run);
    const path = await git.checkoutOf(refOfRun(run));
    if (path && !isTaskWorktree(path)) this.seenWithPerson.add(run.id);
    return path ? `${branchOfRun(run)} is checked out in ${path}; switch to another branch there` : undefined;
  }

  /** Where the branch of a run that is at rest would go on from. Once all of it is merged, that is the origin again. */
  async startOf(run: Run, origin?: Origin): Promise<Partial<Run> & { base: string; head: string }> {
    const { git, dir, branches } = await this.projectOf(run);
    const tip = await git.commitOf(refOfRun(run));
    if (tip && branches.get(dir, branchOfRun(run))?.run !== run.id)
      throw new CsError(
        'failed',
        `the branch ${branchOfRun(run)} is in use; choose another --name, or merge or remove it`,
      );
    const known = tip ?? (run.head && (await git.commitOf(run.head)));
    const source = run.sent?.commit ?? run.source;
    const start = origin?.commit ?? (source && (await git.commitOf(source)));
    const from = start || known || (await git.run('rev-parse', 'HEAD'));
    const isSpent = !known || (!!start && (known === run.base || (await hasWorkOf(git, start, known))));
    if (!isSpent) return { source: run.source, base: run.base ?? known, head: known };
    return {
      source: origin ? origin.source : run.source,
      base: from,
      head: from,
      replaces: tip,
      landings: asMerged(run.landings),
    };
  }

  /** What had landed and is neither merged nor on the branch: a person took it off, or the clone was made anew. */
  async lostLandings(run: Run): Promise<Landing[]> {
    const { git } = await this.projectOf(run);
    const tip = await git.commitOf(refOfRun(run));
    // An active run puts its branch right by itself.
    if (!run.head || tip === run.head || (tip && run.isActive)) return [];
    const head = await git.commitOf(run.head);
    if (head && !tip) return [];
    const places = [await mergeTargetOf(run, git), ...(tip ? [tip] : [])];
    for (const place of places) if (head && (await hasWorkOf(git, place, head))) return [];
    const messages = await git.run('log', '--no-show-signature', '--format=%B', '--grep=Cs-Message: ', ...places, '--');
    const lost: Landing[] = [];
    for (const landing of run.landings) {
      const isKept = landing.isMerged || messages.includes(`Cs-Message: ${landing.task}`);
      if (!isKept && (!tip || (head && (await lacksChange(git, tip, landing.commit))))) lost.push(landing);
    }
    return lost;
  }

  /** Makes the run active. Returns at once if it is, so that a task's start never waits for another's landing. */
  async activate(run: Run): Promise<Run> {
    const { runStore } = this.services;
    if (runStore.current(run).isActive) return runStore.current(run);
    return this.locked(run, async (now) => {
      if (now.isActive) return now;
      return this.publish(
        runStore.save(now, { ...(await this.startOf(now)), settings: withoutPastUntil(now), isActive: true }),
        {
          mayWait: true,
        },
      );
    });
  }

  /**
   * For `cs run` on a run that is at rest. With work, it becomes active on the very commit that the preflight checked.
   * With none, a branch that was deleted before it was merged is put back.
   */
  beginAt(run: Run, origin: Origin, hasWork: boolean, addTasks: () => Promise<void>): Promise<void> {
    return this.locked(run, async (now) => {
      const start = !now.isActive && (hasWork || now.head) ? await this.startOf(now, origin) : undefined;
      if (start && (hasWork || start.head !== start.base))
        await this.publish(this.services.runStore.save(now, { ...start, isActive: hasWork }), { mayWait: true });
      await addTasks();
    });
  }

  /** To be called under the lock. With `mayWait`, a branch that is checked out is left where it is for now. */
  async publish(run: Run, { mayWait = false } = {}): Promise<Run> {
    const { runStore } = this.services;
    const { git, dir, branches } = await this.projectOf(run);
    const [branch, ref, { head, base, source }] = [branchOfRun(run), refOfRun(run), run];
    const tip = await git.commitOf(ref);
    if (!head || tip === head) return run;
    const isForeign = tip && tip !== run.replaces && !(await git.isAncestor(tip, head));
    const obstacle = await this.obstacleToMoving(run);
    if (
      isForeign &&
      (await git.isAncestor(head, tip)) &&
      (this.seenWithPerson.has(run.id) || (await wasCheckedOut(git, tip)))
    )
      return runStore.save(run, { head: tip });
    if (obstacle && mayWait) return run;
    if (obstacle) throw new CsError('failed', obstacle);
    if (isForeign) {
      const aside = `${branch}-left-${tip.slice(0, 7)}`;
      await git.run('branch', '--force', '--no-track', aside, tip);
      runStore.save(run, { setAside: [...new Set([...(run.setAside ?? []), aside])] });
    }
    this.seenWithPerson.delete(run.id);
    branches.put(dir, branch, { run: run.id, source, fork: base });
    // After a power cut, git must not be ahead of the record.
    await runStore.flush();
    await git.run(...NO_HOOKS, 'update-ref', '-m', 'cs run', ref, head, tip ?? '');
    return runStore.current(run);
  }
}

/** A change that conflicts may have been squashed and then edited, so that is no proof. */
async function lacksChange(git: Git, tip: string, commit: string): Promise<boolean> {
  if (await git.isAncestor(tip, `${commit}^`)) return true;
  const { tree, conflicts } = await applyChange(git, `${commit}^`, commit, tip);
  return conflicts.length === 0 && tree !== (await git.run('rev-parse', `${tip}^{tree}`));
}

/** The person's commit, which has the run's work once that is merged. */
export const mergeTargetOf = async ({ sent }: Run, git: Git): Promise<string> =>
  (sent && (await git.commitOf(sent.commit))) || 'HEAD';

/** Whether the person's checkout, or the branch that the run started from, has all the work of `tip`. */
export async function isMerged(run: Run, tip = run.head): Promise<boolean> {
  if (!tip) return false;
  const git = new Git(workingTreeOf(run.workspace), run.env);
  for (const target of [await mergeTargetOf(run, git), run.source])
    if (target && (await git.commitOf(target)) && (await hasWorkOf(git, target, tip))) return true;
  return false;
}

/** A commit that the person's own checkout has been at is theirs, and not an agent's. */
const wasCheckedOut = async (git: Git, commit: string): Promise<boolean> =>
  !!(await git.ask('rev-list', '--walk-reflogs', '--max-count=1000', 'HEAD', '--'))?.includes(commit);
