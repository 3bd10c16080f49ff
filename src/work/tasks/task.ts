// A task: a request with terms, such as a pool, a branch or a check. It sends messages, and has the one receipt.

import * as z from 'zod';
import { address, answered, failed, messageRequest, otherEndings, usage } from '../../core/messages/message.js';
import { conversation } from '../../core/tabs/record.js';
import { FAILED_REASONS } from '../../protocol/reasons.js';
import { oneLine } from '../../protocol/text.js';
import { FLAG_KINDS, type MessageState } from '../../protocol/views.js';
import { BRANCH_PREFIX } from '../worktrees/branch-store.js';

export const DEFAULT_TRIES = 3;
const BRANCH_TIME_LIMIT_MS = 2 * 3_600_000;
const CHECK_TIMEOUT_MS = 30 * 60_000;
const QUOTED_CHARACTERS = 300;

/** A command with the time limit for checks that a request or a run has set. */
export const timedCheck = (command: string, { checkTimeoutMs }: { checkTimeoutMs?: number }) => ({
  command,
  timeoutMs: checkTimeoutMs ?? CHECK_TIMEOUT_MS,
});

const form = z.union([z.object({ choices: z.array(z.string()) }), z.object({ schema: z.string() })]);

export const taskRequest = messageRequest
  .omit({ partOf: true, withdraws: true, exclusive: true, carries: true })
  .extend({
    /** The id of the pool that it was sent to, which is its `tabId` too while no worker has it. */
    pool: z.string().optional(),
    /** The task comes from a file, and is remembered so that the file can be sent again. */
    fromFile: z.boolean().optional(),
    after: z.array(z.string()).optional(),
    check: z.object({ command: z.string(), timeoutMs: z.number() }).optional(),
    form: form.optional(),
    tries: z.number().optional(),
    timeLimitMs: z.number().optional(),
    /** The branch starts from `ref` as that is by then, or else from `commit`. `continues` takes over one that exists. */
    branch: z
      .object({ name: z.string(), ref: z.string().optional(), commit: z.string(), continues: z.boolean().optional() })
      .optional(),
    replyTo: address.optional(),
    /** The run that it belongs to, and its item in that run's file as it was last read. */
    run: z
      .object({
        id: z.string(),
        key: z.string(),
        hasOwnKey: z.boolean(),
        own: z.string(),
        section: z.string(),
        opening: z.string(),
        /** The item's check, which must pass as well as the run's. */
        check: z.string().optional(),
        isReviewed: z.boolean().optional(),
        /** The item has changed since it landed. */
        isEdited: z.boolean().optional(),
      })
      .optional(),
  });

const waiting = z.object({ is: z.literal('waiting') });
const endings = [answered, failed.extend({ reason: z.enum(FAILED_REASONS) }), ...otherEndings] as const;

const phase = z.discriminatedUnion('is', [
  waiting,
  z.object({ is: z.literal('running'), stage: z.string() }),
  /** The task moves to `next` once its worker is free, its work is saved and its reply is forwarded. */
  z.object({ is: z.literal('closing'), next: z.discriminatedUnion('is', [waiting, ...endings]) }),
  ...endings,
]);

/** One worker's try at a task. */
const attempt = z.object({
  tabId: z.string(),
  /** Which of its run's agents that was. */
  agent: z.string().optional(),
  startedAt: z.number(),
  endedAt: z.number().optional(),
  /** The worktree is set up, and the agent has been started in it. */
  prepared: z.boolean().optional(),
  /** The agent's conversation has the task's text. */
  knowsTask: z.boolean().optional(),
  /** The processes that set-up and the agent had started before the first prompt. */
  helpers: z.array(z.number()).optional(),
  conversation: conversation.optional(),
  /** The attempt ended by its worker's fault. */
  faulted: z.boolean().optional(),
});

/** What is on its branch, and where that is checked out. */
const work = z.object({
  worktree: z.string().optional(),
  /** The worktree is checked out whole, and so may hold work. */
  made: z.boolean().optional(),
  /** The commit that it started from. */
  base: z.string().optional(),
  /** The commit that has its work. */
  commit: z.string().optional(),
  /** Where in the worktree its agent and its check run, and its worker's own set-up command. */
  directory: z.string().optional(),
  setUp: z.string().optional(),
  /** Format 2 worked in the tab's own worktree, which goes back to this branch. */
  borrowedFrom: z.string().optional(),
});

export const taskRecord = taskRequest.extend({
  id: z.string().regex(/^\w+$/),
  seq: z.number(),
  queuedAt: z.number(),
  /** Another request repeated it, so no one sender may withdraw it. */
  repeated: z.boolean().optional(),
  /** A person has set its place in its pool. */
  placed: z.boolean().optional(),
  phase,
  attempts: z.array(attempt),
  work: work.optional(),

  /** The message that it has sent, until that message's outcome is stored here. */
  prompt: z.object({ id: z.string(), taken: z.boolean().optional() }).optional(),
  /** Totals of its earlier messages. */
  sent: z.object({ turns: z.number(), seen: z.boolean().nullable(), last: z.string().optional() }),
  /** What its agent is told next, in place of its text. */
  says: z.object({ text: z.string(), from: z.string() }).optional(),
  /** What people have added to its text, and the question that it was blocked on. Those from `heardReplies` on have yet to be sent. */
  replies: z.array(z.object({ text: z.string(), from: z.string(), question: z.string().optional() })).optional(),
  heardReplies: z.number().optional(),
  /** What its reviews have asked for. */
  reviews: z.array(z.string()).optional(),
  /** The grave flags, and `no-change`, that a person has overruled. */
  accepted: z.array(z.string()).optional(),

  /** What has happened since it was last queued. */
  round: z.object({
    /** The work so far is to be rebased on the current base. */
    renewsBase: z.boolean().optional(),
    /** The work so far is judged before the agent is asked for anything. */
    skipsTurn: z.boolean().optional(),
    deliveredAt: z.number().optional(),
    answers: z.number().optional(),
    workedMs: z.number().optional(),
    /** The model has said or done something. */
    progressed: z.boolean().optional(),
    interruptedAt: z.number().optional(),
    /** A turn was cut short, and its agent asked to carry on. */
    wasCutShort: z.boolean().optional(),
    toldOfStrays: z.boolean().optional(),
    toldOfStash: z.boolean().optional(),
    /** The end of a reply that had no DONE or BLOCKED, once its agent has been asked for one. */
    unsigned: z.string().optional(),
    /** What its agent has yet to be told of a move to a newer base. */
    moved: z.string().optional(),
    /** The files that conflicted in that move, and the work's tree before it. */
    conflicted: z.object({ files: z.array(z.string()), before: z.string() }).optional(),
    /** How often it has met a conflict at landing. */
    conflicts: z.number().optional(),
    /** How often the run has restarted the task because its progress was unknown. */
    restarts: z.number().optional(),
    /** Why it was last sent back to its agent. */
    sentBackFor: z.string().optional(),
    wasReviewed: z.boolean().optional(),
    /** The tree that a review approved. */
    approved: z.string().optional(),
    /** The commit that had succeeded when a person asked for changes. */
    changesFrom: z.string().optional(),
    usage,
  }),

  answer: answered.pick({ source: true, shared: true, isLoose: true }).optional(),
  /** The choice, or the JSON text, that its form read from the reply. */
  value: z.string().optional(),
  checked: z.object({ exit_code: z.number(), output: z.string() }).optional(),
  flags: z.array(z.object({ kind: z.enum(FLAG_KINDS), detail: z.string() })).optional(),
  detail: z.string().optional(),
  /** The id of the dependency that made it fail. */
  blames: z.string().optional(),
  /** A fault of the machine or the worker that it is waiting out. */
  fault: z.string().optional(),
});

export type TaskRequest = z.infer<typeof taskRequest>;
export type Task = Readonly<z.infer<typeof taskRecord>>;
export type TaskAttempt = z.infer<typeof attempt>;
export type Ending = Extract<Task['phase'], { at: number | null }>;
export type Form = z.infer<typeof form>;

export function stateOfTask({ phase, prompt, round }: Task): MessageState {
  if ('at' in phase) return phase.is;
  if (phase.is === 'waiting') return 'queued';
  return (prompt ? prompt.taken : round.deliveredAt) ? 'delivered' : 'queued';
}

export const isInPool = ({ pool, tabId }: { pool?: string; tabId: string }): boolean => pool === tabId;

/** The tab or the pool that it was sent to. */
export const homeOf = ({ pool, tabId }: { pool?: string; tabId: string }): string => pool ?? tabId;

export const branchOf = ({ branch }: Pick<Task, 'branch'>): string | undefined => branch && BRANCH_PREFIX + branch.name;

export const timeLimitOf = ({ timeLimitMs, branch }: Task): number =>
  timeLimitMs ?? (branch ? BRANCH_TIME_LIMIT_MS : Number.POSITIVE_INFINITY);

/** Whether the task reserves its tab, so that no other message comes between its turns. */
export const keepsTheTab = ({ check, form, branch, timeLimitMs }: Task): boolean =>
  !!(check || form || branch || timeLimitMs);

export function currentAttempt({ attempts }: Task): TaskAttempt | undefined {
  const last = attempts.at(-1);
  return last?.endedAt ? undefined : last;
}

export const isAtStage = ({ phase }: Task, stage: string): boolean => phase.is === 'running' && phase.stage === stage;

export const isGrave = ({ kind }: { kind: string }): boolean => !['outside', 'strays', 'one-sided'].includes(kind);

/** For a task's `detail`. */
export function endOfReply(reply = ''): string {
  const letters = [...oneLine(reply.trim().slice(-4 * QUOTED_CHARACTERS))];
  return (letters.length > QUOTED_CHARACTERS ? '…' : '') + letters.slice(-QUOTED_CHARACTERS).join('') || 'nothing';
}
