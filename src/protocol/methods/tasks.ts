// What makes a message a task: what it waits for, where its work is done, and what must hold at its end.
import * as z from 'zod';
import { MAX_DEPENDENCIES, MAX_SCHEMA_BYTES, MAX_TRIES } from '../limits.js';
import type { MessageView } from '../views.js';
import { messageText, method, milliseconds, name, withoutNul } from './define.js';

export const dedupeKey = z.string().min(1).max(1000);

const after = z.array(dedupeKey).max(MAX_DEPENDENCIES);
const check = withoutNul.max(32_000).refine((command) => command.trim(), 'must not be empty');
const branch = withoutNul.min(1).max(200);

export const terms = z.object({
  /** The group is a pool, and one of its agents takes the message. */
  any: z.boolean().optional(),
  after: after.optional(),
  check: check.optional(),
  checkTimeoutMs: milliseconds.optional(),
  choices: z.array(name).min(2).max(100).optional(),
  /** As JSON text. */
  schema: z
    .string()
    .max(MAX_SCHEMA_BYTES, `is over the limit of ${MAX_SCHEMA_BYTES / 1024} KiB`)
    .optional(),
  tries: z.int().min(1).max(MAX_TRIES).optional(),
  timeLimitMs: milliseconds.min(1).optional(),
  branch: branch.optional(),
  replyTo: name.optional(),
  /** The reply is sent on to the caller's own tab. */
  forward: z.boolean().optional(),
});
export type Terms = z.infer<typeof terms>;

/** One line of a `.jsonl` file. Strict, because a misspelt `after` would let a task start too soon. */
export const taskLine = z.strictObject({
  text: z.string(),
  key: dedupeKey.nullish(),
  after: z.union([dedupeKey, after], 'must be a key or an id, or a list of them').nullish(),
  check: check.nullish(),
  branch: branch.nullish(),
});

/** `name` is a task's id, its key or its branch. */
const named = z.object({ name: dedupeKey });

export const taskMethods = {
  'tasks.reply': method(named.extend({ text: messageText })).returns<MessageView>(),
  /** Returns once its work has been judged again. */
  'tasks.accept': method(
    named.extend({ callerEnv: z.record(z.string(), withoutNul).optional() }),
  ).returns<MessageView>(),
  'tasks.drop': method(named).returns<MessageView>(),
};
