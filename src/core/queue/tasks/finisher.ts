// What follows a message's turn: its check, the commit of its work, and the sending on of its reply.
import type { Ran } from '../../../base/system/bounded-run.js';
import type { Clock } from '../../../base/system/clock.js';
import { report } from '../../../base/system/diagnostics.js';
import type { Ledger } from '../ledger.js';
import { isFinishing, type Message } from '../message.js';
import type { MessageEvent } from '../message-events.js';
import { transition } from '../transition.js';
import { judge } from './judging.js';

const AFTER_ERROR_MS = 5000;

export type Closing = MessageEvent & { type: 'closed' };

/** Each may be done again after a crash. */
export interface Finishing {
  check(message: Message, check: NonNullable<Message['check']>, signal: AbortSignal): Promise<Ran>;
  commit(message: Message): Promise<Closing>;
  /** `ended` is the message as its receipt will have it. */
  forward(ended: Message): void;
}

export class Finisher {
  private readonly jobs = new Map<string, AbortController>();

  constructor(
    private readonly ledger: Ledger,
    private readonly clock: Clock,
    private readonly steps: Finishing,
  ) {}

  /** Before any tab's worker, so that a reply that was sent on just before a crash is still in its queue. */
  start(): void {
    const left = this.ledger.open().filter(isFinishing);
    this.ledger.changed.on(({ message, before }) => {
      if (message.phase.is !== before?.phase.is) this.follow(message);
    });
    for (const message of left) this.follow(message);
  }

  private follow(message: Message): void {
    const { id } = message;
    this.jobs.get(id)?.abort();
    this.jobs.delete(id);
    if (!isFinishing(message)) return;
    const job = new AbortController();
    this.jobs.set(id, job);
    this.finish(message, job.signal).catch(async (error) => {
      report(`finishing ${id}`, error);
      await this.clock.pause(AFTER_ERROR_MS, job.signal);
      if (!job.signal.aborted) this.follow(message);
    });
  }

  private async finish(message: Message, signal: AbortSignal): Promise<void> {
    const { ledger, steps } = this;
    if (message.phase.is === 'checking') {
      const reply = ledger.store.reply(message.id) ?? '';
      const judgement = await judge(message, reply, (check) => steps.check(message, check, signal));
      if (!signal.aborted) ledger.record(message, judgement);
      return;
    }
    const closing: Closing = message.checkout ? await steps.commit(message) : { type: 'closed' };
    const ended = transition(message, closing, this.clock.wall());
    if (message.replyTo && 'at' in ended.phase) steps.forward(ended);
    ledger.record(message, closing);
  }
}
