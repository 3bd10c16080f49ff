import * as z from 'zod';
import { MAX_BATCH_BYTES } from '../limits.js';
import { MAX_JOBS, PERMISSIONS, type RunView } from '../runs.js';
import { continuesCommand, method, name, namesNoTab, textUpTo, withoutNul } from './define.js';
import { terms } from './tasks.js';

const command = withoutNul.max(32_000);

/** What the flags of `cs run` set. A run keeps them, and a later command changes only those that it gives. */
export const runSettings = terms.pick({ checkTimeoutMs: true, tries: true, timeLimitMs: true }).extend({
  /** False for `--no-check`. */
  check: z.union([terms.shape.check.unwrap(), z.literal(false)]).optional(),
  setUp: command.optional(),
  agents: z.array(command.min(1)).min(1).max(MAX_JOBS).optional(),
  review: z.union([command.min(1), z.literal(false)]).optional(),
  jobs: z.int().min(1).max(MAX_JOBS).optional(),
  permissions: z.enum(PERMISSIONS).optional(),
  until: z.number().optional(),
});
export type RunSettings = z.infer<typeof runSettings>;

/** `file` is the whole path, and `source` is what the person called it. A `name` finds the run whatever its file. */
const which = z.object({ file: withoutNul, source: withoutNul, name: name.optional() });
export type WhichRun = z.infer<typeof which>;
export { which as whichRun };

export const commitId = z.string().regex(/^[0-9a-f]{40,64}$/);

/** Where the person stands, when that is on another machine. The run starts from `commit`, in place of its checkout's. */
const sentFrom = z.object({ commit: commitId, file: withoutNul, checkout: withoutNul, directory: withoutNul });
export type SentFrom = z.infer<typeof sentFrom>;

const withTasks = which.extend({ text: textUpTo(MAX_BATCH_BYTES, 'split it') });

const start = withTasks.extend({
  settings: runSettings,
  sent: sentFrom.optional(),
  callerEnv: z.record(z.string(), withoutNul).optional(),
});
export type StartRun = z.infer<typeof start>;

export const runMethods = {
  /** The run as it would be with that file. Nothing changes. */
  'runs.plan': method(withTasks, namesNoTab).returns<RunView>(),
  /** Returns after the preflight. Each event is a line for the person, or what a command that failed has printed. */
  'runs.start': method(start, namesNoTab).returns<RunView, { note: string } | { output: string }>(),
  /** Tells of each change, and returns when the run is at rest. */
  'runs.watch': method(which, () => ({ ...namesNoTab(), ...continuesCommand() })).returns<RunView, RunView>(),
  'runs.stop': method(which, namesNoTab).returns<RunView>(),
  /** Those that have work, a branch that is not merged, or a change in the last day. */
  'runs.list': method(z.object({ all: z.boolean().optional() })).returns<{ runs: RunView[] }>(),
};
