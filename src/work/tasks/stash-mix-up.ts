// Tells an agent that the stash, which all worktrees share, has given it another's change or has lost its own.

import { BRANCH_PREFIX } from '../worktrees/branch-store.js';
import { foundInFiles, missingFromFiles, stashedMeanwhile, stashOf, storeInStash } from '../worktrees/stash-history.js';
import type { TaskWorktree } from '../worktrees/task-worktree.js';
import type { Job, Outcome } from './job.js';
import type { Task } from './task.js';
import { inRound } from './transitions.js';

/** Only the agent knows if the mix-up was intended, so it is asked once, at the cost of no try. */
export async function sendBackStashMixUp(job: Job, worktree: TaskWorktree): Promise<Outcome | undefined> {
  const { toldOfStash, answers = 0 } = job.task.round;
  if (toldOfStash || answers === 0) return undefined;
  const { git, branch, baseline } = worktree;
  const [recent, older] = [await stashedMeanwhile(worktree), baseline.topOfStash ?? []];
  if (recent.length + older.length === 0) return undefined;
  const inStash = new Set((await stashOf(git)).map(({ commit }) => commit));
  const own = recent.filter(({ on }) => on === branch);
  // Popped entries of the person's are left out here, since `takeOutStashed` undoes those without asking.
  const ofOthers = [...recent, ...older].filter(
    ({ commit, on }) =>
      on !== branch &&
      (on.startsWith(BRANCH_PREFIX) ||
        (baseline.othersStash?.includes(commit) && !baseline.takenStash?.includes(commit))),
  );
  const [taken] = await foundInFiles(worktree, ofOthers);
  const [lost] = await missingFromFiles(
    worktree,
    own.filter(({ commit }) => !inStash.has(commit)),
  );
  if (!taken && !lost) return undefined;

  // Puts the entry back in the stash, where its owner expects it.
  if (taken && older.includes(taken) && !inStash.has(taken.commit)) await storeInStash(git, taken);
  const detail = taken
    ? `its files had the change of the stash entry ${taken.commit.slice(0, 12)}, from ${taken.on}`
    : `its stash entry ${lost?.commit.slice(0, 12)} was gone, and so was that change`;
  job.addFlags([{ kind: 'outside', detail }]);
  const says = [
    'All worktrees share one stash.',
    taken &&
      `Your files have the change of someone else's entry, ${taken.commit}. Undo that change, unless your task needs it.`,
    own.length > 0 &&
      `Your own entries were ${own.map(({ commit }) => commit).join(', ')}. If work of yours is missing, \`git stash apply\` with that id brings it back.`,
    'Then end with your final reply to the task.',
  ];
  const updates = [(task: Task) => inRound(task, { toldOfStash: true })];
  return { is: 'send-back', reason: 'unfinished', detail, says: says.filter(Boolean).join(' '), isFree: true, updates };
}
