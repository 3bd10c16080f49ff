// What `cs run` and `cs report` are told of a run, and print under `--json`. Keys may be added; none may change.
import type { Hold } from './holds.js';
import type { Reason } from './reasons.js';
import type { Flag } from './views.js';

export const PERMISSIONS = ['confined', 'own', 'all'] as const;
export type Permissions = (typeof PERMISSIONS)[number];

export const MAX_JOBS = 32;

/** In the `detail` of a task whose reviewer neither approved nor asked for changes. */
export const NO_VERDICT = 'gave no verdict';

export type RunTaskState = 'waiting' | 'working' | 'landed' | 'needs-you' | 'failed' | 'dropped';

export interface RunTaskView {
  /** Null in a dry run, for a task that the run does not have yet. */
  id: string | null;
  key: string;
  /** The task's item, with what is indented under it. */
  text: string;
  state: RunTaskState;
  reason: Reason | 'dialog' | null;
  question: string | null;
  /** The task's newest commit on the run's branch. */
  commit: string | null;
  flags: Flag[];
  agent: string | null;
  /** What `cs task` knows it by: its key, or `RUN/KEY` where that alone would be ambiguous. */
  handle: string;
  /** The keys of the tasks that it comes after. */
  after: string[];
  /** The item's own check, which must pass as well as the run's. */
  check: string | null;
  /** What `reason` does not say. */
  detail: string | null;
  /** The end of what its check printed, if that failed. */
  output: string | null;
  /** While it is working. */
  stage: string | null;
  hold: Hold | null;
  started_at: string | null;
  /** Of the task's last commit. `added` and `removed` count the lines of all its commits. */
  subject: string | null;
  added: number;
  removed: number;
  /** Where work that has not landed is kept. */
  branch: string | null;
  worktree: string | null;
  /** The task's commits were merged before the branch was begun anew. */
  merged: boolean;
  /** The item was edited after its task had landed, and the edit has not been done. */
  edited: boolean;
  /** What its reviews have asked for. */
  reviews: string[];
  /** What `cs task accept` has overruled: `review`, `no-change`, or a flag's `detail`. */
  overruled: string[];
}

export interface RunProblem {
  text: string;
  remedy: string;
  output?: string;
}

export interface RunView {
  name: string;
  branch: string;
  tasks: RunTaskView[];
  /** `held`: `problems` says why nothing can land. `at-rest`: no task can go on without a person. */
  state: 'working' | 'stopped' | 'held' | 'at-rest';
  file: string;
  workspace: string;
  node: string;
  /** For a run that another machine started: its file and the checkout, as that machine has them. */
  sent_from: { file: string; checkout: string } | null;
  /** The run's branch has just been brought from its node. */
  fetched?: true;
  check: string | null;
  /** Every commit of the branch has passed `check`: none is a person's own, or from before the check was changed. */
  all_checked: boolean;
  /** The commit that its branch is at. Null once that has been merged and removed. */
  head: string | null;
  /** The run's branch has commits that the checkout lacks. */
  unmerged: boolean;
  /** What a person has to do something about, beyond its tasks. */
  problems: RunProblem[];
  /** The agents that are at a usage limit. */
  limited: { agent: string; resumes_at: string }[];
}

export const isSettled = ({ state }: RunTaskView): boolean => state === 'landed' || state === 'dropped';
