// How a branch is described, in `cs branch list` and on the dashboard.
import type { BranchView } from '../protocol/methods/branches.js';

export const outcomeOf = ({ outcome, reason }: BranchView): string =>
  outcome === 'delivered' && !reason ? 'under way' : reason ? `${outcome} (${reason})` : (outcome ?? '-');

export const linesOf = ({ added, removed }: BranchView): string => `+${added} -${removed}`;

export type BranchState = 'dirty' | 'conflicts' | 'empty' | 'merged' | 'ready' | 'unmerged';

export function branchStatesOf({ dirty, conflicts, merged, subject, succeeded }: BranchView): BranchState[] {
  const waiting = succeeded === false ? 'unmerged' : 'ready';
  const committed = conflicts.length > 0 ? 'conflicts' : !merged ? waiting : subject === null ? 'empty' : 'merged';
  return !dirty ? [committed] : committed === 'conflicts' ? ['dirty', committed] : ['dirty'];
}
