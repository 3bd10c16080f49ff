// Lets a run's task go on only when its agent has said that it is done.
import { type SignOff, signOffIn } from '../forms/sign-off.js';
import { failure, type Job, PASS, type Stage } from '../job.js';
import { endOfReply, type Task, timeLimitOf } from '../task.js';
import { inRound } from '../transitions.js';

const POLL_MS = 500;
/** An agent that hears of a command's end starts its next turn within this. */
const TO_NOTICE_MS = 2000;
const LONGEST_WAIT_MS = 30 * 60_000;

/** An agent may end its turn to wait for a command. A server never ends, so time is left in which to ask. */
async function afterBackgroundCommands(job: Job): Promise<SignOff | undefined> {
  const { worker, signal, task } = job;
  const { clock, tasks } = job.services;
  if (!worker) return undefined;
  const { workedMs = 0, deliveredAt = 0 } = task.round;
  const began = clock.now();
  const patienceMs = Math.min(task.check?.timeoutMs ?? LONGEST_WAIT_MS, (timeLimitOf(task) - workedMs) / 2);
  let said: SignOff | undefined;
  let activeAt = Number.NEGATIVE_INFINITY;
  for (; !said && clock.now() - began < patienceMs; await clock.pause(POLL_MS, signal)) {
    signal.throwIfAborted();
    if (worker.isInTurn || worker.isAtDialog || (await job.findStrays()).length > 0) activeAt = clock.now();
    const reply = await worker.lastReply(deliveredAt);
    said = reply && signOffIn(reply.text);
    if (reply && said) tasks.store.putText('replies', task.id, Buffer.from(reply.text));
    if (said || clock.now() - activeAt > TO_NOTICE_MS) break;
  }
  job.save((now) => inRound(now, { workedMs: workedMs + clock.now() - began }));
  return said;
}

export const signOff: Stage = {
  name: 'sign-off',
  appliesTo: (task) => !!task.run,

  async run(job) {
    const { task, services } = job;
    const reply = services.tasks.reply(task) ?? '';
    const said = signOffIn(reply, task.answer?.source === 'screen') ?? (await afterBackgroundCommands(job));
    const keep = (unsigned?: string) => (now: Task) => inRound(now, { unsigned });
    if (said?.is === 'done') return { ...PASS, updates: [keep(undefined)] };
    if (said) return failure('blocked', said.question);
    const [earlier, now] = [task.round.unsigned, endOfReply(reply)];
    if (earlier !== undefined)
      return failure('bad-reply', `it said: ${[...new Set([earlier, now])].join(' And then: ')}`);
    const says =
      'Your reply did not end with the line that says whether the task is done. Finish the task, if you can.';
    return {
      is: 'send-back',
      reason: 'bad-reply',
      detail: `it said: ${now}`,
      says,
      isFree: true,
      updates: [keep(now)],
    };
  },
};
