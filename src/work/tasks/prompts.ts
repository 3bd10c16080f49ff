// The messages that tasks send, and what each says.

import { report } from '../../base/system/diagnostics.js';
import { PORTS_IN_A_RANGE } from '../../base/system/ports.js';
import { bodyOf, textOfBody } from '../../core/messages/body.js';
import { type Ledger, newMessageId } from '../../core/messages/ledger.js';
import {
  deliveredAt,
  isLimitOrLogin,
  isOpen,
  type Message,
  type MessageRequest,
  stateOf,
} from '../../core/messages/message.js';
import { triesOf } from '../../core/messages/retry-policy.js';
import { HOW_TO_SIGN_OFF } from './forms/sign-off.js';
import { instructionFor } from './forms/wording.js';
import { branchOf, currentAttempt, type Ending, isInPool, keepsTheTab, type Task } from './task.js';
import type { TaskLedger } from './task-ledger.js';
import { type Changes, closing, ended, inRound, withOutcomeOf } from './transitions.js';

const AFTER_ERROR_MS = 2000;

function instructionInRun(task: Task): string {
  const checks = [task.run?.check, task.check?.command].filter(Boolean);
  const rules = [
    'Nobody is here to answer, so decide what you reasonably can.',
    'Do only this task, and only in this git worktree; other agents have the rest of its list, which you must not tick or edit.',
    'Leave your changes uncommitted, and do not push: cs commits them.',
    checks.length > 0 && `They must then pass, with no test weakened: ${checks.join(' and: ')}\n`,
    `A server may use the ${PORTS_IN_A_RANGE} ports from the one in the variable CS_PORT.`,
  ];
  const background = currentAttempt(task)?.knowsTask ? '' : rules.filter(Boolean).join(' ').replace('\n ', '\n');
  return [task.round.moved, background, HOW_TO_SIGN_OFF].filter(Boolean).join('\n\n');
}

const withQuestion = ({ question, text }: { question?: string; text: string }) =>
  question ? `The task's agent asked: ${question}\nThe reply was: ${text}` : text;

/** Ends a task that no worker has. It goes through `closing` only if there is work to save or a reply to forward. */
export function endOfWaiting(task: Task, ending: Ending, at: number): Changes {
  return task.replyTo || task.work?.worktree ? closing(ending) : ended(task, ending, at);
}

/**
 * A task that was sent to a tab queues its first message at once, which holds its place among that tab's messages.
 * Until a worker takes it up, whatever ends that message ends the task.
 */
export class Prompts {
  constructor(
    private readonly tasks: TaskLedger,
    private readonly ledger: Ledger,
  ) {}

  start(): void {
    const { tasks, ledger } = this;
    ledger.changed.on(({ message }) => message.partOf && this.followMessage(message));
    tasks.changed.on(({ task }) => this.followTask(task.id));
    for (const task of tasks.open()) {
      const message = this.of(task);
      if (message) this.followMessage(message);
      this.followTask(task.id);
    }
  }

  of({ prompt }: Task): Message | undefined {
    return prompt && this.ledger.get(prompt.id);
  }

  /** Queues what the task has to say next, unless that is queued already. */
  send(id: string): Message | undefined {
    const { tasks, ledger } = this;
    const known = tasks.getOpen(id);
    // The id is stored first, so that a crash cannot lead to a second message.
    const task = known && !known.prompt ? tasks.commit(id, { prompt: { id: newMessageId() } }) : known;
    if (!task?.prompt) return undefined;
    const sent = this.of(task);
    if (sent && (sent.phase.is !== 'waiting' || sent.earlierAttempts.length > 0)) return sent;
    const body = this.bodyFor(task);
    if (sent) return body && !ledger.body(sent)?.equals(body) ? ledger.edit(sent, body) : sent;
    ledger.addAll([
      { id: task.prompt.id, request: this.requestFor(task), body: body ?? Buffer.alloc(0), seq: task.seq },
    ]);
    const message = this.of(task);
    return message && !body ? ledger.record(message, { type: 'failed', reason: 'text-unreadable' }) : message;
  }

  /** A prompt that got no answer stays in its conversation, where the model would take it up with the next one. */
  withdraw({ id, tabId, tab, group, workspace }: Task | Message, triedAt: number, why: string): void {
    const own = `${id}w${triedAt.toString(36)}`;
    if (this.ledger.get(own)) return;
    const text = `The last task above (${id}) got no answer, and ${why}. Do none of it, and reply only OK.`;
    const request = { tabId, tab, group, workspace, from: 'cs', kind: 'poke', partOf: id, requestId: own } as const;
    this.ledger.addAll([
      { id: own, request: { ...request, withdraws: true, first: true }, body: Buffer.from(bodyOf('poke', text, 'cs')) },
    ]);
  }

  /** Withdraws a message that was cancelled while waiting for a retry. `receipt` is the message or its task. */
  withdrawCancelled(receipt: Task | Message, message: Message | undefined): void {
    const { ofText } = message?.setback && isLimitOrLogin(message.setback.reason) ? triesOf(message) : {};
    if (ofText?.prompt && ofText.seenByModel !== false) this.withdraw(receipt, ofText.beganAt, 'is cancelled');
  }

  /** The task's text, followed by people's replies. It has no word of an agent's, since what it names is allowed. */
  textOf(task: Task): string {
    const text = textOfBody(task, `${this.tasks.body(task) ?? ''}`);
    return [text, ...(task.replies ?? []).map((reply) => reply.text)].join('\n\n');
  }

  /** As `textOf`, for an agent that has not seen the questions that the replies answer. */
  textWithQuestions(task: Task): string {
    return this.textOf({ ...task, replies: task.replies?.map((reply) => ({ ...reply, text: withQuestion(reply) })) });
  }

  private bodyFor(task: Task): Buffer | undefined {
    const { says, form, work, sent, from } = task;
    const own = this.tasks.body(task);
    if (!own) return undefined;
    const instruction = form ? instructionFor(form) : task.run ? instructionInRun(task) : '';
    const soFar =
      work?.made && sent.turns > 0
        ? `You are on the branch ${branchOf(task)}, where the task was begun before. \`git status\` and \`git log\` show the work so far; do none of it again.`
        : '';
    if (!says && !soFar) return instruction ? Buffer.from(`${`${own}`.trimEnd()}\n\n${instruction} `) : own;
    const text = this.textWithQuestions({
      ...task,
      replies: task.replies
        ?.slice(0, task.heardReplies ?? 0)
        .filter((one) => one.question || !says?.text.includes(one.text)),
    });
    const background = currentAttempt(task)?.knowsTask ? [] : [soFar, `The task is:\n${text}`];
    const paragraphs = [...(says ? [says.text, ...background] : [text, soFar]), instruction];
    return Buffer.from(bodyOf('poke', paragraphs.filter(Boolean).join('\n\n'), says?.from ?? from));
  }

  private requestFor(task: Task): MessageRequest {
    const { id, tabId, tab, group, workspace, from, guest, kind, agent, persist, sender, says, branch, prompt } = task;
    const common = {
      tabId,
      tab,
      group,
      workspace,
      from,
      guest,
      agent,
      persist,
      sender,
      partOf: id,
      requestId: prompt?.id ?? id,
    };
    const exclusive = keepsTheTab(task) || undefined;
    if (task.round.deliveredAt) return { ...common, kind: 'poke', exclusive };
    const { now, first, byPerson, expiresAt, notBefore, command, looping, parked } = task;
    // A task with a branch has a new agent, and so a new conversation already.
    const fresh = (task.fresh && !branch && !says) || undefined;
    const options = { now, first, byPerson, expiresAt, notBefore, command, looping, parked, fresh, exclusive };
    return { ...common, ...options, kind: says ? 'poke' : kind };
  }

  private followTask(id: string): void {
    const task = this.tasks.getOpen(id);
    if (task?.phase.is !== 'waiting' || isInPool(task)) return;
    try {
      const message = this.of(task) ?? this.send(id);
      const parked = !!task.parked;
      if (message && parked !== !!message.parked) this.ledger.record(message, { type: 'parked', parked });
    } catch (error) {
      report(`cannot queue the text of ${id}`, String(error));
      setTimeout(() => this.followTask(id), AFTER_ERROR_MS);
    }
  }

  private followMessage({ id, partOf = '' }: Message): void {
    const [task, message] = [this.tasks.getOpen(partOf), this.ledger.get(id)];
    if (!message || task?.prompt?.id !== id) return;
    const { phase } = message;
    if (task.phase.is === 'waiting' && 'at' in phase) {
      const end = (folded: Task) => endOfWaiting(folded, phase, phase.at ?? 0);
      this.tasks.record(task.id, withOutcomeOf(task, message), end);
      return;
    }
    const taken = isOpen(message) ? stateOf(message) === 'delivered' : !!deliveredAt(message);
    if (taken === !!task.prompt.taken) return;
    const arrival = inRound(task, { deliveredAt: task.round.deliveredAt ?? deliveredAt(message) });
    this.tasks.record(task.id, { prompt: { id, taken }, ...arrival });
  }
}
