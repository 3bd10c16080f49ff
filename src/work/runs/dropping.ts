// `cs task drop` of a task that has landed: the branch is made again without its commits.
import { named } from '../../base/git/status.js';
import { freePortRange } from '../../base/system/ports.js';
import { CsError } from '../../protocol/errors.js';
import { oneLine } from '../../protocol/text.js';
import { branchOf, type Task } from '../tasks/task.js';
import { inWork } from '../tasks/transitions.js';
import { applyChange, hasWorkOf } from '../worktrees/merging.js';
import { mergeTargetOf, type RunBranches } from './branch.js';
import { commitLike, nameOfFailed } from './landing.js';
import { branchOfRun, checksOfRun, type Run, refOfRun } from './run.js';
import type { RunServices } from './services.js';

/** To be called under the branch's lock. Each later commit is made and checked again before the branch moves. */
export async function takeOut(
  task: Task,
  before: Run,
  branches: RunBranches,
  { runStore, tasks }: RunServices,
  signal: AbortSignal,
): Promise<void> {
  const branch = branchOfRun(before);
  const refusal = (cause: string) => new CsError('failed', `${task.run?.key} was not dropped: ${cause}`);
  const { git, dir, branches: notes } = await branches.projectOf(before);
  const obstacle = await branches.obstacleToMoving(before);
  if (obstacle) throw refusal(obstacle);
  const run = before.isActive ? await branches.publish(before) : before;
  const tip = await git.commitOf(refOfRun(run));
  const recorded = run.landings.filter((one) => one.task === task.id).map(({ commit }) => commit);
  // The person may have rebased the branch, which keeps each commit's trailer.
  const search = ['rev-list', '--reverse', '--first-parent', `--grep=^Cs-Message: ${task.id}$`];
  const found = tip && !(await git.isAncestor(recorded[0] ?? '', tip)) ? await git.run(...search, tip, '--') : '';
  const own = found ? found.split('\n') : recorded;
  const [first = '', last = ''] = [own[0], own.at(-1)];
  if (await hasWorkOf(git, await mergeTargetOf(run, git), first))
    throw refusal(`it has been merged; \`git revert ${first.slice(0, 12)}\` undoes it`);
  if (!tip || !(await git.isAncestor(first, tip)))
    throw refusal(`${branch} no longer has its commit as it landed; undo it with git`);

  const later = (await git.run('rev-list', '--reverse', '--first-parent', `${first}..${tip}`)).split('\n');
  const start = await git.run('rev-parse', `${first}^`);
  const remade = new Map<string, string>();
  let head = start;
  const check = async (commit: string, what: string, remedy: string, ownCheck?: string) => {
    const scratch = await branches.scratchFor(run, `${run.id}land`, { CS_BASE: head, CS_PORT: await freePortRange() });
    const checked = await scratch.check(commit, checksOfRun(run, ownCheck), signal).finally(() => scratch.remove());
    const output = oneLine(checked.output.slice(-300));
    if (checked.exitCode !== 0)
      throw refusal(
        `without it, the ${nameOfFailed(checked)} exits ${checked.exitCode} on ${what}${output && ` (${output})`}; ${remedy}`,
      );
  };
  for (const commit of later.filter((one) => one && !own.includes(one))) {
    const item = tasks.get(run.landings.find((one) => one.commit === commit)?.task ?? '')?.run;
    const what = item?.key ?? `the commit ${commit.slice(0, 12)}`;
    const remedy = `${item ? `drop ${what} first, or ` : ''}ask for its undoing with \`cs task reply\``;
    const { tree, conflicts } = await applyChange(git, `${commit}^`, commit, head);
    if (conflicts.length > 0) throw refusal(`${what} builds on it, in ${named(conflicts)}; ${remedy}`);
    const next = await commitLike(git, commit, tree, head);
    await check(next, what, remedy, item?.check);
    remade.set(commit, next);
    head = next;
  }
  if (remade.size === 0) await check(head, 'what is left', 'mend that first');

  // The task's work stays on a branch of its own, on which a reply would go on.
  const kept = branchOf(task) ?? '';
  if (!(await git.commitOf(`refs/heads/${kept}`))) {
    let work = start;
    for (const commit of own) {
      const { tree, conflicts } = await applyChange(git, `${commit}^`, commit, work);
      work = conflicts.length > 0 ? last : await commitLike(git, commit, tree, work);
      if (work === last) break;
    }
    notes.put(dir, kept, { task: task.id, worker: task.tab, source: refOfRun(run), fork: start });
    await git.run('branch', '--no-track', kept, work);
    tasks.commit(task.id, (now) => inWork(now, { base: start, commit: work }));
  }
  signal.throwIfAborted();
  const landings = run.landings.flatMap((one) =>
    one.task === task.id ? [] : { ...one, commit: remade.get(one.commit) ?? one.commit },
  );
  const saved = runStore.save(run, { head, replaces: tip, landings, isActive: true });
  tasks.commit(task.id, {
    phase: { is: 'cancelled', at: Date.now() },
    detail: `what it had landed was taken out of ${branch}`,
  });
  await branches.publish(saved);
}
