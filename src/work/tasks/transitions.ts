// Pure functions that each return the changed fields of a task's record.
import { attemptsOf, deliveredAt, hasSucceeded, type Message } from '../../core/messages/message.js';
import { anySeen, outlineOf } from '../../core/messages/receipt.js';
import type { Usage } from '../../protocol/views.js';
import { currentAttempt, type Ending, type Task, type TaskAttempt } from './task.js';

export type Changes = Partial<Task>;

const MOST_ATTEMPTS_KEPT = 50;

export const inRound = ({ round }: Task, changes: Task['round']): Changes => ({ round: { ...round, ...changes } });

export const inWork = ({ work }: Task, changes: Task['work']): Changes => ({ work: { ...work, ...changes } });

export function inAttempt(task: Task, changes: Partial<TaskAttempt>): Changes {
  const attempt = currentAttempt(task);
  return attempt ? { attempts: task.attempts.with(-1, { ...attempt, ...changes }) } : {};
}

export const atStage = (stage: string): Changes => ({ phase: { is: 'running', stage } });

export function started(task: Task, worker: { id: string; name: string; agent?: string }, at: number): Changes {
  const last = task.attempts.at(-1);
  const knowsTask = !task.branch && last?.tabId === worker.id && last.knowsTask;
  const attempt = { tabId: worker.id, agent: worker.agent, startedAt: at, knowsTask };
  const attempts = [...task.attempts.slice(1 - MOST_ATTEMPTS_KEPT), attempt];
  return { ...atStage(task.branch ? 'prepare' : 'work'), tabId: worker.id, tab: worker.name, attempts };
}

const sum = (a: Usage | undefined, b: Usage | null): Usage | undefined =>
  a && b ? { input: a.input + b.input, output: a.output + b.output } : (a ?? b ?? undefined);

/** Stores the outcome of the task's message, and forgets the message. */
export function withOutcomeOf(task: Task, message: Message | undefined): Changes {
  if (!message) return { prompt: undefined };
  const { turns, seen_by_model, usage } = outlineOf(message);
  const { sent, round } = task;
  const progressed = message.phase.is === 'answered' || attemptsOf(message).some((one) => one.progressed);
  return {
    prompt: undefined,
    sent: { turns: sent.turns + turns, seen: anySeen([sent.seen, seen_by_model]), last: message.id },
    ...inRound(task, {
      deliveredAt: round.deliveredAt ?? deliveredAt(message),
      progressed: round.progressed || progressed,
      wasCutShort: round.wasCutShort || !!message.setback,
      usage: sum(round.usage, usage),
    }),
    ...(turns > 0 && inAttempt(task, { knowsTask: true })),
  };
}

export const closing = (next: Ending | { is: 'waiting' }): Changes => ({
  phase: { is: 'closing', next },
  fault: undefined,
});

export function ended(task: Task, ending: Ending, at: number): Changes {
  const usage = ending.is === 'answered' || ending.is === 'failed' ? { usage: task.round.usage } : {};
  return { ...inAttempt(task, { endedAt: at }), phase: { ...ending, at, ...usage }, fault: undefined };
}

/** The task waits for another worker, and keeps its position in the pool. */
export const backInPool = (task: Task, at: number): Changes => ({
  ...inAttempt(task, { endedAt: at }),
  ...inRound(task, { interruptedAt: undefined }),
  phase: { is: 'waiting' },
  tabId: task.pool,
  tab: task.group,
  first: undefined,
});

/** Requeues an ended task, in its pool if it has one, and clears its last outcome. */
export const reopened = (task: Task, seq: number): Changes => ({
  phase: { is: 'waiting' },
  seq,
  round: {},
  ...(task.pool && { tabId: task.pool, tab: task.group }),
  parked: task.after && task.attempts.length === 0,
  prompt: undefined,
  says: undefined,
  value: undefined,
  checked: undefined,
  detail: undefined,
  blames: undefined,
  repeated: undefined,
  placed: undefined,
  now: undefined,
  first: undefined,
  expiresAt: undefined,
  notBefore: undefined,
  looping: undefined,
});

/** An ended task goes on with what a person has said. Work that had succeeded has to change again. */
export function reopenedForReplies(task: Task, seq: number): Changes {
  const changesFrom = hasSucceeded(task) ? task.work?.commit : task.round.changesFrom;
  const accepted = task.accepted?.filter((overruled) => overruled !== 'no-change');
  return { ...reopened(task, seq), ...tellingReplies(task), round: { changesFrom }, accepted };
}

export const hasUnheardReplies = ({ replies = [], heardReplies = 0 }: Task): boolean => replies.length > heardReplies;

/** Makes the next prompt the replies that the agent has not had, after `earlier`. */
export function tellingReplies({ replies = [], heardReplies = 0 }: Task, earlier?: string): Changes {
  const unheard = replies.slice(heardReplies);
  const says = {
    text: [earlier ?? [], unheard.map(({ text }) => text)].flat().join('\n\n'),
    from: unheard.at(-1)?.from ?? 'cs',
  };
  return { says, heardReplies: replies.length };
}
