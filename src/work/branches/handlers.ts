import { Git } from '../../base/git/git.js';
import { workingTreeOf } from '../../base/git/layout.js';
import { KeyedMutex, mapWithBreaks } from '../../base/system/async.js';
import { inheritable } from '../../base/system/environment.js';
import { selectTab } from '../../core/tabs/select.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { BranchChange, BranchPlace, branchMethods } from '../../protocol/methods/branches.js';
import { canonical, dataRoot } from '../../protocol/paths.js';
import type { Enqueuer } from '../queue/enqueuer.js';
import { replyTo, type TaskCommandServices, taskNamed } from '../queue/task-handlers.js';
import { dependentsFirst } from '../tasks/dependencies.js';
import { BRANCH_PREFIX } from '../worktrees/branch-store.js';
import { checkBranchable, checkedOutIn, projectAt } from '../worktrees/project.js';
import { changeOf, merge, remove } from './changes.js';
import { commentOn } from './comment.js';
import { endOf, PLAIN_DIFF, startOf } from './inspection.js';
import { listBranches } from './listing.js';
import {
  type Branch,
  branchesOf,
  branchNamed,
  findBranch,
  openTasksIn,
  type Repository,
  taskOf,
} from './repository.js';

const LONGEST_PATCH = 4 * 1024 * 1024;

type Services = TaskCommandServices & Pick<Repository, 'tabWorktrees' | 'runs' | 'runStore'> & { enqueuer: Enqueuer };

/** How many branches of a workspace wait to be merged. */
export async function countReady(workspace: string, services: Services): Promise<number> {
  if (![...services.branches.all(workspace).values()].some(({ task, run }) => task || run)) return 0;
  const views = await listBranches(await repositoryAt(workspace, undefined, process.env, services));
  return views.filter(({ succeeded, merged }) => succeeded && !merged).length;
}

async function repositoryAt(
  workspace: string,
  near: string | undefined,
  env: NodeJS.ProcessEnv,
  services: Services,
): Promise<Repository> {
  const { registry, tasks, tabWorktrees, branches, config, runs, runStore } = services;
  const git = new Git(workspace, inheritable(env));
  const project = await projectAt(git, branches);
  const tree = workingTreeOf(workspace, near);
  const main = tree === workspace ? project.git : git.in(tree);
  await checkBranchable(main, 'branches need');
  const { worktree_setup: setUp, task_dir } = config.readOrLastGood();
  return {
    project,
    main,
    registry,
    tasks,
    tabWorktrees,
    runs,
    runStore,
    setUp,
    taskDir: canonical(task_dir ?? dataRoot()),
  };
}

export function branchHandlers(services: Services): Handlers<typeof branchMethods> {
  const { registry, enqueuer, receipts } = services;
  /** Keyed by project. */
  const changing = new KeyedMutex();

  async function repositoryOf({ near, callerEnv }: BranchPlace, call: Call): Promise<Repository> {
    const { caller } = call;
    if (!near && caller.everywhere) throw new CsError('usage', 'no repository is named; with --node, pass -C DIR');
    const workspace = near ? selectTab(registry, call, near).record.workspace : workspaceOf(caller);
    return repositoryAt(workspace, caller.cwd, callerEnv ?? process.env, services);
  }

  /** The branches that are ready to merge, dependencies first. */
  async function readyAmong(all: Branch[], repository: Repository): Promise<Branch[]> {
    const views = await listBranches(repository, all);
    const ready = all.filter((_, index) => views[index]?.succeeded);
    const rows = await mapWithBreaks(ready, (one) => ({
      one,
      id: one.notes.task ?? '',
      after: taskOf(one, repository)?.after,
    }));
    const needed = new Set(rows.flatMap(({ after = [] }) => after));
    const chained = rows.filter(({ id, after }) => after || needed.has(id));
    const ordered = [
      ...dependentsFirst(chained.toReversed()).reverse(),
      ...rows.filter(({ id, after }) => !after && !needed.has(id)),
    ];
    return ordered.map(({ one }) => one);
  }

  /** Resolves every name first, so that a wrong one changes nothing. */
  async function changeEach(
    request: BranchPlace & { branches: string[]; all?: boolean },
    call: Call,
    change: (branch: Branch, repository: Repository) => Promise<Partial<BranchChange>>,
  ) {
    const repository = await repositoryOf(request, call);
    return changing.run(repository.project.dir, async () => {
      const all = await branchesOf(repository);
      const byKey = (name: string) =>
        findBranch(all, name) ?? findBranch(all, taskNamed(name, call, services)?.id ?? name);
      const wanted = request.all
        ? await readyAmong(all, repository)
        : request.branches.map((name) => byKey(name) ?? (call.resent ? name : branchNamed(all, name)));
      const branches: BranchChange[] = [];
      for (const one of new Set(wanted)) {
        // The request was resent, and the previous daemon had already removed this branch.
        if (typeof one === 'string') {
          const gone = { name: one, branch: BRANCH_PREFIX + one };
          branches.push(
            await changeOf(gone, async () => ({
              removed: true,
              note: 'it was gone when the command was taken up again',
            })),
          );
        } else branches.push(await changeOf(one, () => change(one, repository)));
      }
      return { branches };
    });
  }

  return {
    async 'branches.list'(request, call) {
      const repository = await repositoryOf(request, call);
      const branches = await listBranches(repository);
      return { branches, into: await checkedOutIn(repository.main) };
    },

    async 'branches.diff'(request, call) {
      const repository = await repositoryOf(request, call);
      const { main } = repository;
      const one = branchNamed(await branchesOf(repository), request.branch);
      const [from, { end: to }] = await Promise.all([startOf(one, main), endOf(one, repository)]);
      const compared = { name: one.name, branch: one.branch, dir: main.dir, from, to };
      if (!request.patch) return compared;
      const { text, isCut } = await main.firstOf(
        ['-c', 'core.quotePath=false', ...PLAIN_DIFF, request.stat ? '--stat' : '--patch', from, to],
        LONGEST_PATCH,
      );
      return { ...compared, patch: text, truncated: isCut };
    },

    'branches.merge': (request, call) =>
      changeEach(request, call, (one, repository) => merge(one, { ...request, signal: call.signal }, repository)),

    'branches.remove': (request, call) =>
      changeEach(request, call, (one, repository) => remove(one, !!request.force, repository)),

    async 'branches.prune'(request, call) {
      const repository = await repositoryOf(request, call);
      return changing.run(repository.project.dir, async () => {
        const branches: BranchChange[] = [];
        const all = await branchesOf(repository);
        const views = await listBranches(repository, all);
        for (const one of all.filter((_, index) => views[index]?.merged)) {
          const { error, ...change } = await changeOf(one, () => remove(one, false, repository));
          branches.push({ ...change, merged: true, error: null, note: error && `kept, as ${error}` });
        }
        return { branches };
      });
    },

    async 'branches.comment'(request, call) {
      const repository = await repositoryOf(request, call);
      const one = branchNamed(await branchesOf(repository), request.branch);
      if (one.notes.run)
        throw new CsError('failed', `${one.branch} is a run's; ask one of its tasks with \`cs task reply\``);
      const task = openTasksIn(repository).get(one.name) ?? taskOf(one, repository);
      if (task) return receipts.view(await replyTo(task, request.text, call, services));
      const send = commentOn(one, request.text, repository);
      const caller = { ...call.caller, workspace: repository.project.dir, everywhere: false };
      const [message] = (await enqueuer.send(send, { ...call, caller })).messages;
      if (!message) throw new CsError('failed', 'nothing was queued; try again');
      return message;
    },
  };
}
