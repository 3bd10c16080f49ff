// Sends the task's message and follows it to its end, unless time runs out or another worker should have it.

import { anyOf } from '../../../base/system/async.js';
import { markedProcesses } from '../../../base/system/process-marks.js';
import { causeOf } from '../../../client/receipts.js';
import { attemptsOf, isStalled, type Message } from '../../../core/messages/message.js';
import { HOLDS, type Hold } from '../../../protocol/holds.js';
import { failure, type Job, type Outcome, PASS, type Stage } from '../job.js';
import { currentAttempt, type Ending, type Task, timeLimitOf } from '../task.js';
import type { Update } from '../task-ledger.js';
import { inAttempt, inRound, withOutcomeOf } from '../transitions.js';
import type { Worker } from '../worker.js';

const TICK_MS = 500;
const SAVE_TIME_EVERY_MS = 15_000;
/** How long a pool's task stays with a tab that holds its text back. */
const PATIENCE_MS: Partial<Record<Hold, number>> = { busy: 30_000, starting: 60_000 };
const USUAL_PATIENCE_MS = 3000;
/** An agent that has just been started may show anything. */
const LEAST_PATIENCE_IN_WORKTREE_MS = 15_000;

const MOST_RESTARTS = 3;

const MOVES: Outcome = { is: 'worker-fault', moves: true };

/** Nothing of the task's has been typed for this worker. */
const isUntyped = (task: Task, message: Message) =>
  !currentAttempt(task)?.knowsTask && attemptsOf(message).every(({ clears }) => clears);

const hasProgressed = ({ round }: Task, message: Message) =>
  !!round.progressed || attemptsOf(message).some(({ progressed }) => progressed);

/** Without a worktree to carry the work along, a task moves only if its conversation shows that there is none. */
const canMove = (task: Task, message: Message) =>
  !!task.branch ||
  (!task.round.progressed &&
    attemptsOf(message).every((one) => one.clears || !one.submittedAt || one.progressed === false));

function answered(job: Job, reply: string, answer: Task['answer']): Update[] {
  job.services.tasks.store.putText('replies', job.task.id, Buffer.from(reply));
  const counted = (task: Task) =>
    inRound(task, { answers: (task.round.answers ?? 0) + 1, interruptedAt: undefined, moved: undefined });
  // To overrule a review is to take the work as it was then.
  const accepted = job.task.accepted?.filter((overruled) => overruled !== 'review');
  return [{ answer, says: undefined, accepted }, counted];
}

/** Undefined when the task goes on in this stage. */
function outcomeOfEnded(job: Job, worker: Worker | undefined, message: Message, ending: Ending): Outcome | undefined {
  const { task, services } = job;
  const taken: Update = (now) => withOutcomeOf(now, message);
  if (ending.is === 'answered') {
    const reply = services.ledger.store.reply(message.id) ?? '';
    return {
      ...PASS,
      updates: [
        taken,
        ...answered(job, reply, { source: ending.source, shared: ending.shared, isLoose: ending.isLoose }),
      ],
    };
  }
  const reason = 'reason' in ending ? ending.reason : undefined;
  // A turn with no reply to read may have done the work, which is judged all the same.
  if (reason === 'no-reply-seen' && task.branch && (task.check || task.run))
    return { ...PASS, updates: [taken, ...answered(job, '', { source: 'screen', shared: false })] };
  if (reason === 'interrupted' && (task.branch || (task.check && !worker?.wasScripted))) {
    job.save(taken, (now) => inRound(now, { interruptedAt: services.clock.wall() }));
    return undefined;
  }

  // How far the agent got is unknown, but the next one can see that in the worktree.
  const { restarts = 0 } = task.round;
  if (task.run && ending.is === 'unconfirmed' && restarts < MOST_RESTARTS)
    return { ...MOVES, updates: [taken, (now) => inRound(now, { restarts: restarts + 1 })] };

  const isTabsDoing = ending.is === 'dropped' || reason === 'exited' || reason === 'pane-gone' || reason === 'restart';
  if (task.pool && isUntyped(task, message) && (isTabsDoing || reason === 'close'))
    return {
      is: 'worker-fault',
      moves: true,
      cause:
        reason === 'exited'
          ? ['its agent exits before it takes a prompt', worker?.lastWords].filter(Boolean).join(': ')
          : undefined,
      reason: 'exited',
      updates: [taken],
    };
  const isFruitless = ['api-error', 'exited'].includes(reason ?? '') && !message.attempt?.progressed;
  const { detail } = message.attempt ?? {};
  const cause =
    isFruitless && reason
      ? `its turns come to nothing, as ${causeOf(reason)}${detail ? ` (${detail})` : ''}`
      : undefined;
  const mayMove = task.pool && task.persist && canMove(task, message);
  if (cause && mayMove)
    return {
      is: 'worker-fault',
      cause,
      moves: true,
      reason: reason === 'exited' ? reason : 'api-error',
      updates: [taken],
    };
  if (cause && worker) services.health.failed(worker.id, 'work', cause);
  return { is: 'task-fault', ending, detail: ending.is === 'failed' ? detail : undefined, updates: [taken] };
}

/** Undefined unless a pool's task should leave this worker. */
function handOver(
  job: Job,
  worker: Worker,
  message: Message,
  held: { hold?: Hold; since: number },
): Outcome | undefined {
  const { task, services } = job;
  const { clock, workers, config } = services;
  if (!task.pool || message.phase.is === 'typing' || (message.phase.is === 'working' && !isStalled(message)))
    return undefined;
  const { hold } = held;
  if (isUntyped(task, message) && hold) {
    const patience = Math.max(PATIENCE_MS[hold] ?? USUAL_PATIENCE_MS, task.branch ? LEAST_PATIENCE_IN_WORKTREE_MS : 0);
    if (clock.now() - held.since < patience) return undefined;
    if (!task.branch) return MOVES;
    // With no other worker to take it, the task stays where a person can see its hold.
    const cause =
      HOLDS[hold].needsPerson === 'never' || hold === 'signed-out'
        ? undefined
        : `in a task's worktree, ${HOLDS[hold].cause}`;
    return workers.hasOtherFor(task) ? { is: 'worker-fault', cause, moves: true } : undefined;
  }
  const { setback, attempt } = message;
  const getsNoAnswer = attempt?.stalled === 'no-answer';
  const isDown = setback?.reason === 'api-error' && setback.fruitless > 0;
  const stuckSince = worker.limitedSince ?? (getsNoAnswer ? attempt.stalledAt : isDown ? setback.at : undefined);
  // A task that shares its conversation waits for a limit's reset, if there is one to wait for.
  if (stuckSince === undefined || !(task.branch || task.fresh || worker.isOutIndefinitely) || !canMove(task, message))
    return undefined;
  const waitMs = hasProgressed(task, message) ? config.readOrLastGood().handover_after : 0;
  if (clock.wall() - stuckSince < waitMs || !workers.hasOtherFor(task)) return undefined;
  const cause = getsNoAnswer ? attempt.detail : 'its turns end in API errors';
  return { is: 'worker-fault', moves: true, cause: worker.limitedSince ? undefined : cause };
}

async function follow(job: Job): Promise<Outcome | undefined> {
  const { worker, signal, services } = job;
  const { clock, ledger, prompts, tasks } = services;
  const { id } = job.task;
  let { workedMs = 0 } = job.task.round;
  let [savedMs, lookedAt] = [workedMs, clock.now()];
  let held: { hold?: Hold; since: number } = { since: lookedAt };
  const timed = (outcome: Outcome | undefined): Outcome | undefined =>
    outcome && { ...outcome, updates: [...(outcome.updates ?? []), (task) => inRound(task, { workedMs })] };

  for (let message = prompts.send(id); message; message = prompts.of(job.task)) {
    const { phase } = message;
    if (job.task.branch && phase.is !== 'waiting' && !currentAttempt(job.task)?.helpers) {
      const helpers = (await markedProcesses(id)).map(({ pid }) => pid);
      job.save((task) => inAttempt(task, { helpers }));
      continue;
    }
    if ('at' in phase) return timed(outcomeOfEnded(job, worker, message, phase));
    if (workedMs > timeLimitOf(job.task))
      return timed(failure('time-limit', `it had worked for ${Math.round(workedMs / 1000)} s`));
    const hold = worker?.isAvailable || worker?.hold ? worker.hold : 'no-agent';
    if (hold !== held.hold) held = { hold, since: clock.now() };
    const moved = worker && handOver(job, worker, message, held);
    if (moved) return timed(moved);

    const counts = phase.is === 'working' && !isStalled(message) && !worker?.isAtDialog;
    await clock.pause(TICK_MS, signal, (wake) => ledger.changed.on((change) => change.message.partOf === id && wake()));
    signal.throwIfAborted();
    workedMs += counts ? clock.now() - lookedAt : 0;
    lookedAt = clock.now();
    if (workedMs - savedMs < SAVE_TIME_EVERY_MS) continue;
    savedMs = workedMs;
    tasks.record(id, (task) => inRound(task, { workedMs }));
  }
  return undefined;
}

/** The files stay as they are until someone has had another turn with the agent. */
async function afterInterrupt(job: Job, since: number): Promise<Outcome | undefined> {
  const { worker, services } = job;
  if (!worker) return failure('close');
  const over = new AbortController();
  const isReplied = (wake: () => void) =>
    services.tasks.changed.on(({ task }) => task.id === job.task.id && !task.round.interruptedAt && wake());
  const stopped = anyOf(isReplied, (wake) => {
    job.signal.addEventListener('abort', wake);
    return () => job.signal.removeEventListener('abort', wake);
  })(() => over.abort());
  const reply = await worker.nextReply(since, over.signal).finally(stopped);
  // An interrupt can put the prompt back in the composer, where it would hold up a person's reply.
  const interrupted = !reply && !job.signal.aborted && services.ledger.get(job.task.sent.last ?? '');
  if (interrupted) await worker.stopTurn(interrupted);
  return reply && { ...PASS, updates: answered(job, reply.text, { source: reply.source, shared: false }) };
}

export const work: Stage = {
  name: 'work',
  appliesTo: () => true,

  async run(job) {
    const { ledger, prompts } = job.services;
    if (job.task.round.skipsTurn) {
      const placeholder = prompts.of(job.task);
      if (placeholder) ledger.commit(placeholder, { type: 'stopped' });
      return { ...PASS, updates: [{ prompt: undefined }, (task) => inRound(task, { skipsTurn: undefined })] };
    }
    for (;;) {
      job.signal.throwIfAborted();
      const { interruptedAt } = job.task.round;
      const outcome = await (interruptedAt ? afterInterrupt(job, interruptedAt) : follow(job));
      if (outcome) return outcome;
    }
  },
};
