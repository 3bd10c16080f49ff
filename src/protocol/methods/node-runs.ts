// A run on a node. `runs.send` and `runs.fetch` are carried out on the person's machine, and ask the other two of the node.
import * as z from 'zod';
import { continuesCommand, method, withoutNul } from './define.js';
import { commitId, type RunSettings, type SentFrom, type WhichRun, whichRun } from './runs.js';

const onNode = z.object({ node: withoutNul, dir: withoutNul.min(1), which: whichRun });
export type RunOnNode = z.infer<typeof onNode>;

/** What a node says of the directory that it was asked about. */
export interface Clone {
  workspace: string;
  /** With the file's path as it would be in this clone. */
  which: WhichRun;
  runId: string | null;
  /** The node's clone has one of the first commits of the sender's. */
  hasRoot: boolean;
  /** The clone's own first commits, which in a shallow clone are only the oldest that it has. */
  roots: string[];
  isShallow: boolean;
  /** Where a starting commit is pushed to, and the one that is there. */
  startRef: string;
  start: string | null;
  /** The PATH on which agents and checks are sought. */
  path: string;
}

/** A run's branch, held still under `ref` for a fetch, and what a merge of it is checked with. */
export interface Offer {
  runId: string;
  ref: string;
  tip: string;
  base?: string;
  directory: string;
  settings: Pick<RunSettings, 'check' | 'setUp' | 'checkTimeoutMs'>;
}

export interface Sent extends RunOnNode {
  from: SentFrom;
  path: string;
  /** The files that the starting commit leaves out, as a phrase. */
  uncommitted: string | null;
}

export const nodeRunMethods = {
  /** Checks both repositories, and to start a run, pushes the starting commit. A stop is not held up by the local branch. */
  'runs.send': method(onNode.extend({ purpose: z.enum(['start', 'plan', 'stop']) })).returns<Sent>(),
  /** Takes what `runs.send` returned, and brings the run's branch here. Null if there is none. */
  'runs.fetch': method(onNode).returns<{ head: string; unmerged: boolean } | null>(),
  /** Changes nothing. A relative `file` is in the clone. */
  'runs.locate': method(z.object({ which: whichRun, roots: z.array(commitId) })).returns<Clone>(),
  'runs.offer': method(z.object({ which: whichRun }), continuesCommand).returns<Offer | null>(),
};
