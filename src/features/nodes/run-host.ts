// A node's side of `cs run --node`: what it says of its clone, and of the run's branch.
import { resolve } from 'node:path';
import { Git } from '../../base/git/git.js';
import { bareRepositoryOf, checkoutAround } from '../../base/git/layout.js';
import { inheritable } from '../../base/system/environment.js';
import { checkAllowed, rootOf, workspaceOf } from '../../core/tabs/workspace.js';
import { CsError } from '../../protocol/errors.js';
import type { Handlers } from '../../protocol/handlers.js';
import type { nodeRunMethods } from '../../protocol/methods/node-runs.js';
import { slugOf } from '../../protocol/text.js';
import { refOfRun } from '../../work/runs/run.js';
import type { RunServices } from '../../work/runs/services.js';
import { findRun, nameOfRun } from '../../work/runs/starting.js';
import { NO_HOOKS } from '../../work/worktrees/task-worktree.js';

export async function rootsOf(git: Git): Promise<{ roots: string[]; isShallow: boolean }> {
  const [roots = '', shallow] = await Promise.all([
    git.ask('rev-list', '--max-parents=0', 'HEAD', '--'),
    git.ask('rev-parse', '--is-shallow-repository'),
  ]);
  return { roots: roots.split('\n').filter(Boolean), isShallow: shallow === 'true' };
}

export const hasAnyOf = async (git: Git, commits: string[]): Promise<boolean> =>
  / commit /.test(await git.feed(commits.map((one) => `${one}\n`).join(''), 'cat-file', '--batch-check'));

export function runHostHandlers(
  services: RunServices,
): Pick<Handlers<typeof nodeRunMethods>, 'runs.locate' | 'runs.offer'> {
  return {
    async 'runs.locate'(request, { caller }) {
      const [workspace, root] = [workspaceOf(caller), rootOf(caller)];
      checkAllowed(root, services.config.read().allow_dirs);
      if (checkoutAround(root)?.root !== root && !bareRepositoryOf(workspace))
        throw new CsError(
          'failed',
          `${root} is not the top of a git clone; give --remote-dir a clone of this repository`,
        );
      const git = new Git(root, inheritable(process.env));
      const which = { ...request.which, file: resolve(root, request.which.file) };
      const startRef = `refs/cs/start/${slugOf(nameOfRun(which))}`;
      return {
        ...(await rootsOf(git)),
        hasRoot: await hasAnyOf(git, request.roots),
        start: (await git.commitOf(startRef)) ?? null,
        runId: findRun(which, caller, services)?.id ?? null,
        workspace,
        which,
        startRef,
        path: process.env.PATH ?? '',
      };
    },

    async 'runs.offer'({ which }, { caller }) {
      const run = findRun(which, caller, services);
      if (!run?.head) return null;
      const git = new Git(rootOf(caller), inheritable(process.env));
      // In an active run, a commit that is on the branch but not in the record is unchecked.
      const tip = run.isActive ? run.head : await git.commitOf(refOfRun(run));
      if (!tip) return null;
      const ref = `refs/cs/offered/${run.id}`;
      await git.run(...NO_HOOKS, 'update-ref', ref, tip);
      const { check, setUp, checkTimeoutMs } = run.settings;
      const settings = { check, setUp, checkTimeoutMs };
      return { runId: run.id, ref, tip, base: run.base, directory: run.directory, settings };
    },
  };
}
