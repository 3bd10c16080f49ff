import { Git } from '../../base/git/git.js';
import { workingTreeOf } from '../../base/git/layout.js';
import { hasWorkOf } from '../../base/git/merging.js';
import { BRANCH_PREFIX } from '../../base/git/notes.js';
import { checkedOutIn } from '../../base/git/task-work.js';
import { checkBranchable, projectAt } from '../../base/git/worktree.js';
import { inheritable } from '../../base/system/environment.js';
import type { Enqueuer } from '../../core/queue/enqueuer.js';
import type { Queues } from '../../core/queue/queues.js';
import { checkouts } from '../../core/tabs/in-worktree.js';
import type { TabRegistry } from '../../core/tabs/registry.js';
import { selectTab } from '../../core/tabs/select.js';
import { workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { BranchChange, BranchPlace, BranchView, branchMethods } from '../../protocol/methods/branches.js';
import { changeOf, merge, remove } from './changes.js';
import { commentOn } from './comment.js';
import { endOf, PLAIN_DIFF, startOf, viewOf } from './inspection.js';
import { type Branch, branchesOf, branchNamed, findBranch, type Repository } from './repository.js';

const LOOKED_AT_ONCE = 4;
const LONGEST_PATCH = 4 * 1024 * 1024;

interface Services {
  registry: TabRegistry;
  queues: Queues;
  enqueuer: Enqueuer;
}

export function branchHandlers({ registry, queues, enqueuer }: Services): Handlers<typeof branchMethods> {
  async function repositoryOf({ near, callerEnv }: BranchPlace, call: Call): Promise<Repository> {
    const { caller } = call;
    if (!near && caller.everywhere) throw new CsError('usage', 'no repository is named; with --node, pass -C DIR');
    const workspace = near ? selectTab(registry, call, near).record.workspace : workspaceOf(caller);
    const git = new Git(workspace, inheritable(callerEnv ?? process.env));
    const project = projectAt(git);
    const tree = workingTreeOf(workspace, caller.cwd);
    const main = tree === workspace ? project.git : git.in(tree);
    await checkBranchable(main, 'branches need');
    return { project, main, registry, ledger: queues.ledger };
  }

  /** A wrong name changes nothing. */
  async function changeEach(
    request: BranchPlace & { branches: string[] },
    call: Call,
    change: (branch: Branch, repository: Repository) => Promise<Partial<BranchChange>>,
  ) {
    const repository = await repositoryOf(request, call);
    return checkouts.run(repository.project.dir, async () => {
      const all = await branchesOf(repository);
      const wanted = request.branches.map(
        (name) => (call.resent ? findBranch(all, name) : branchNamed(all, name)) ?? name,
      );
      const branches: BranchChange[] = [];
      for (const one of new Set(wanted)) {
        // The daemon that died had got past it.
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
      const all = await branchesOf(repository);
      const branches: BranchView[] = [];
      while (all.length > 0) {
        call.signal.throwIfAborted();
        branches.push(...(await Promise.all(all.splice(0, LOOKED_AT_ONCE).map((one) => viewOf(one, repository)))));
      }
      return { branches, into: await checkedOutIn(repository.main) };
    },

    async 'branches.diff'(request, call) {
      const repository = await repositoryOf(request, call);
      const { main } = repository;
      const one = branchNamed(await branchesOf(repository), request.branch);
      const [from, to] = await Promise.all([startOf(one, main), endOf(one, repository)]);
      const compared = { name: one.name, branch: one.branch, dir: main.dir, from, to };
      if (!request.patch) return compared;
      const { text, isCut } = await main.firstOf(
        ['-c', 'core.quotePath=false', ...PLAIN_DIFF, '--patch', from, to],
        LONGEST_PATCH,
      );
      return { ...compared, patch: text, truncated: isCut };
    },

    'branches.merge': (request, call) =>
      changeEach(request, call, (one, repository) => merge(one, !!request.squash, repository)),

    'branches.remove': (request, call) =>
      changeEach(request, call, (one, repository) => remove(one, !!request.force, repository)),

    async 'branches.prune'(request, call) {
      const repository = await repositoryOf(request, call);
      return checkouts.run(repository.project.dir, async () => {
        const branches: BranchChange[] = [];
        for (const one of await branchesOf(repository)) {
          if (!(await hasWorkOf(repository.main, 'HEAD', one.tip, one.notes.fork))) continue;
          const { error, ...change } = await changeOf(one, () => remove(one, false, repository));
          branches.push({ ...change, merged: true, error: null, note: error && `kept, as ${error}` });
        }
        return { branches };
      });
    },

    async 'branches.comment'(request, call) {
      const repository = await repositoryOf(request, call);
      const send = commentOn(branchNamed(await branchesOf(repository), request.branch), request.text, repository);
      const caller = { ...call.caller, workspace: repository.project.dir, everywhere: false };
      const [message] = (await enqueuer.send(send, { ...call, caller })).messages;
      if (!message) throw new CsError('failed', 'nothing was queued; try again');
      return message;
    },
  };
}
