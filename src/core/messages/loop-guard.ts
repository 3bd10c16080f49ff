import type { Clock } from '../../base/system/clock.js';
import type { Config } from '../config/config.js';
import type { Message } from './message.js';

const WINDOW_MS = 5 * 60_000;

/** One agent's message to another. `sender` is its tab's id, or its name on another machine. */
interface Exchange {
  sender: string;
  tabId: string;
  workspace: string;
}

interface Tally {
  /** Messages between agents since the last one from a person or a script. */
  total: number;
  /** For each sender and tab, the times of its recent messages. */
  recent: Map<string, number[]>;
}

/** Counts what agents send each other, to tell a loop from teamwork. */
export class LoopGuard {
  private readonly workspaces = new Map<string, Tally>();

  constructor(private readonly clock: Clock) {}

  /** Whether to hold this message: a limit is reached, or its sender already has one held in `queued`. */
  holds(
    exchange: Exchange,
    queued: Pick<Message, 'looping' | 'sender'>[],
    limits: Pick<Config, 'loop_limit' | 'loop_budget'>,
  ): boolean {
    const { loop_limit: limit, loop_budget: budget } = limits;
    return (
      queued.some(({ looping, sender }) => looping && sender === exchange.sender) ||
      (limit > 0 && this.recent(exchange).length >= limit) ||
      (budget > 0 && this.tallyOf(exchange.workspace).total >= budget)
    );
  }

  count(exchange: Exchange): void {
    this.tallyOf(exchange.workspace).total++;
    this.recent(exchange).push(this.clock.wall());
  }

  heardFromOutside(workspace: string): void {
    this.tallyOf(workspace).total = 0;
  }

  /** Resets the counts, when a person resumes the queues. */
  forget(workspace: string): void {
    this.workspaces.delete(workspace);
  }

  private tallyOf(workspace: string): Tally {
    const tally = this.workspaces.get(workspace) ?? { total: 0, recent: new Map() };
    this.workspaces.set(workspace, tally);
    return tally;
  }

  private recent({ sender, tabId, workspace }: Exchange): number[] {
    const { recent } = this.tallyOf(workspace);
    const times = recent.get(`${sender} ${tabId}`)?.filter((at) => this.clock.wall() - at < WINDOW_MS) ?? [];
    recent.set(`${sender} ${tabId}`, times);
    return times;
  }
}
