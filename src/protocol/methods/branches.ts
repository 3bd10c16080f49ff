import * as z from 'zod';
import type { Reason } from '../reasons.js';
import type { Flag, MessageState, MessageView } from '../views.js';
import { messageText, method, name, withoutNul } from './define.js';

export interface BranchView {
  /** The branch without its `cs/`. */
  name: string;
  branch: string;
  /** The tab that it was made for, or that worked on it. */
  tab: string | null;
  /** Null for a tab's own branch. */
  message: string | null;
  /** The state of that message, for as long as it has a receipt. */
  outcome: MessageState | null;
  reason: Reason | null;
  /** The first line of its last commit, if it has one of its own. */
  subject: string | null;
  /** Where it is checked out. */
  worktree: string | null;
  /** How many of the branch's commits the main checkout lacks. */
  ahead: number;
  /** Lines, since it forked. */
  added: number;
  removed: number;
  dirty: boolean;
  /** The main checkout has all that is committed on it, perhaps squashed. */
  merged: boolean;
  /** The files on which a merge would conflict now. */
  conflicts: string[];
  /** The branch's task has succeeded, and the branch is still at that commit. Null for a tab's own branch. */
  succeeded: boolean | null;
  flags: Flag[];
}

export interface BranchChange {
  name: string;
  branch: string;
  merged: boolean;
  removed: boolean;
  /** Why it was left as it is. */
  error: string | null;
  /** The files that the error is about. */
  files: string[];
  /** What else is worth knowing, such as why a merged one was kept. */
  note: string | null;
  /** The end of what a check that failed has printed. */
  output?: string;
}

const place = z.object({
  /** A tab, whose workspace is meant in place of the caller's. */
  near: name.optional(),
  callerEnv: z.record(z.string(), withoutNul).optional(),
});
export type BranchPlace = z.infer<typeof place>;

const branch = withoutNul.min(1).max(1000);

export const branchMethods = {
  'branches.list': method(place).returns<{ branches: BranchView[]; into: string }>(),
  /** `from` and `to` are what git compares in `dir`. `patch` is the start of that, when it is asked for. */
  'branches.diff': method(
    place.extend({ branch, patch: z.boolean().optional(), stat: z.boolean().optional() }),
  ).returns<{
    name: string;
    branch: string;
    dir: string;
    from: string;
    to: string;
    patch?: string;
    truncated?: boolean;
  }>(),
  'branches.merge': method(
    place.extend({
      branches: z.array(branch),
      /** Every branch whose task has succeeded. */
      all: z.boolean().optional(),
      squash: z.boolean().optional(),
      force: z.boolean().optional(),
      check: z.boolean().default(true),
    }),
  ).returns<{ branches: BranchChange[] }>(),
  'branches.remove': method(place.extend({ branches: z.array(branch).min(1), force: z.boolean().optional() })).returns<{
    branches: BranchChange[];
  }>(),
  'branches.prune': method(place).returns<{ branches: BranchChange[] }>(),
  /** Asks for more work on it, of its tab or of the pool that its task went to. */
  'branches.comment': method(place.extend({ branch, text: messageText })).returns<MessageView>(),
};
