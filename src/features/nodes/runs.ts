// This machine's side of `cs run --node`: the starting commit goes there, and the run's branch comes back.
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { Git } from '../../base/git/git.js';
import { checkoutAround } from '../../base/git/layout.js';
import { named, uncommittedIn } from '../../base/git/status.js';
import { KeyedMutex } from '../../base/system/async.js';
import { inheritable } from '../../base/system/environment.js';
import { isWithin } from '../../core/tabs/workspace.js';
import { CsError, isCsError, withSuffix } from '../../protocol/errors.js';
import type { Call, Handlers } from '../../protocol/handlers.js';
import type { Params, Result } from '../../protocol/methods/index.js';
import type { Clone, nodeRunMethods, RunOnNode } from '../../protocol/methods/node-runs.js';
import { canonical } from '../../protocol/paths.js';
import { randomId } from '../../protocol/text.js';
import { BranchNames } from '../../work/queue/branch-names.js';
import type { RunServices } from '../../work/runs/services.js';
import { nameOfRun, placeOf } from '../../work/runs/starting.js';
import { BRANCH_PREFIX } from '../../work/worktrees/branch-store.js';
import { hasWorkOf } from '../../work/worktrees/merging.js';
import { checkBranchable, checkPrefixIsFree } from '../../work/worktrees/project.js';
import { NO_HOOKS } from '../../work/worktrees/task-worktree.js';
import type { Asked } from './asked.js';
import { forward } from './forward.js';
import { fetchCommit, pushCommit, type Remote } from './git-transfer.js';
import type { Links } from './links.js';
import { hasAnyOf, rootsOf } from './run-host.js';

interface Here {
  workspace: string;
  /** At the top of the checkout that the person is in, of which `directory` is a folder. */
  git: Git;
  directory: string;
}

async function hereOf({ caller }: Call): Promise<Here> {
  const { workspace, checkout, directory } = placeOf(caller);
  const git = new Git(checkoutAround(checkout)?.root ?? checkout, inheritable(process.env));
  await checkBranchable(git, 'a run on a node needs', 'start it in your clone, or name that with -C');
  return { workspace, git, directory: relative(git.dir, join(checkout, directory)) };
}

/** Where the local branch is, if there is one. Throws unless it is only a copy of that run's, which may be replaced. */
async function replaceableTip(name: string, runId: string | null, { workspace, git }: Here, services: RunServices) {
  const branch = BRANCH_PREFIX + name;
  const tip = await git.commitOf(`refs/heads/${branch}`);
  if (!tip) {
    await checkPrefixIsFree(git);
    (await BranchNames.in(git, workspace, services.tasks)).take(name);
    return undefined;
  }
  const { run, fetched } = services.branches.get(workspace, branch) ?? {};
  const refusal = (cause: string) => new CsError('failed', `the branch ${branch} on this machine ${cause}`);
  if (!fetched || run !== runId) throw refusal("is not that run's; merge or rename it, or choose another --name");
  if (!fetched.tips.includes(tip))
    throw refusal(
      `has moved on since it came from node "${fetched.node}"; merge it with \`cs branch merge\`, or rename it with \`git branch -m\``,
    );
  const path = await git.checkoutOf(`refs/heads/${branch}`);
  if (path) throw refusal(`is checked out in ${path}; switch to another branch there`);
  return tip;
}

export function nodeRunHandlers(
  links: Links,
  services: RunServices,
): Pick<Handlers<typeof nodeRunMethods>, 'runs.send' | 'runs.fetch'> {
  /** By workspace and run. Two commands at once would race for one ref. */
  const transfers = new KeyedMutex();

  const remoteOf = ({ node, dir }: RunOnNode): Remote => ({
    target: links.named(node).target,
    agent: links.agent(),
    dir,
  });

  function ask<M extends 'runs.locate' | 'runs.offer'>(where: RunOnNode, method: M, params: Params<M>, call: Call) {
    const caller = { cwd: '/', user: call.caller.user, workspace: where.dir };
    const asked = { method, params } as Asked;
    return forward(links.named(where.node), asked, { ...call, id: randomId(16), caller } as Call<unknown>) as Promise<
      Result<M>
    >;
  }

  async function cloneOn(where: RunOnNode, { git }: Here, call: Call): Promise<Clone> {
    const { node, dir, which } = where;
    if ((await links.named(node).connect()).guest)
      throw new CsError(
        'forbidden',
        `you are a guest on "${node}", where only its owner has runs; use a node of your own`,
      );
    const { roots, isShallow } = await rootsOf(git);
    const clone = await ask(where, 'runs.locate', { which, roots }, call).catch((error) => {
      const mayBeExpanded = isCsError(error) && error.problem.includes('not a directory') && isWithin(dir, homedir());
      throw mayBeExpanded ? withSuffix(error, "(for the node's home, put ~ in quotes)") : error;
    });
    if (clone.hasRoot || (await hasAnyOf(git, clone.roots))) return clone;
    const shallow = [isShallow && 'here', clone.isShallow && 'there'].filter(Boolean).join(' and ');
    throw new CsError(
      'failed',
      `${clone.workspace} on node "${node}" is no clone of this repository, as the two share no first commit; give --remote-dir one that is${shallow && `, or if a shallow clone hides that commit, run \`git fetch --unshallow\` ${shallow}`}`,
    );
  }

  return {
    async 'runs.send'({ purpose, ...asked }, call) {
      const here = await hereOf(call);
      const { git, directory, workspace } = here;
      const file = asked.which.file === '-' ? '-' : canonical(asked.which.file);
      const inCheckout = isWithin(file, git.dir) ? relative(git.dir, file) : file;
      const clone = await cloneOn({ ...asked, which: { ...asked.which, file: inCheckout } }, here, call);
      const where = { node: asked.node, dir: clone.workspace, which: clone.which };
      const [name, commit] = [nameOfRun(clone.which), await git.run('rev-parse', 'HEAD')];
      if (purpose !== 'stop')
        await transfers.run(`${workspace}\0${name}`, async () => {
          await replaceableTip(name, clone.runId, here, services);
          if (purpose === 'start' && clone.start !== commit)
            await pushCommit(git, remoteOf(where), commit, clone.startRef);
        });
      const changed = (await uncommittedIn(git).catch(() => [])).filter((one) => one !== inCheckout);
      const from = { commit, file, checkout: git.dir, directory };
      return { ...where, from, path: clone.path, uncommitted: changed.length > 0 ? named(changed) : null };
    },

    async 'runs.fetch'(where, call) {
      const here = await hereOf(call);
      const { git, workspace } = here;
      const { node, which } = where;
      const name = nameOfRun(which);
      return transfers.run(`${workspace}\0${name}`, async () => {
        const offer = await ask(where, 'runs.offer', { which }, call);
        if (!offer) return null;
        const { runId, ref, tip, base, directory, settings } = offer;
        await fetchCommit(git, remoteOf(where), tip, ref);
        const before = await replaceableTip(name, runId, here, services);
        const unmerged = tip !== base && !(await hasWorkOf(git, 'HEAD', tip, base));
        if (before || unmerged) {
          // With both tips stored first, a crash on either side of the move leaves a branch that is known as a copy.
          const fetched = { node, tips: [tip, before ?? tip], directory, settings };
          services.branches.put(workspace, BRANCH_PREFIX + name, { run: runId, fork: base, fetched });
          await services.runStore.flush();
          const move = [`refs/heads/${BRANCH_PREFIX}${name}`, tip, before ?? ''];
          await git.run(...NO_HOOKS, 'update-ref', '-m', 'cs run', ...move);
        }
        return { head: tip, unmerged };
      });
    },
  };
}
