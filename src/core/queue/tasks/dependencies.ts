import type { Ledger } from '../ledger.js';
import { hasSucceeded, isOpen, type Message, stateOf } from '../message.js';

export const failedOnDependency = ({ phase }: Message): boolean =>
  phase.is === 'failed' && phase.reason === 'dependency';

/** The first of those that a message comes after which has come to nothing. */
export const brokenDependency = ({ unmet = [] }: Message, ledger: Ledger): string | undefined =>
  unmet.find((id) => {
    const needed = ledger.get(id);
    return !needed || !(isOpen(needed) || hasSucceeded(needed));
  });

/** Each comes before all that it waits for. */
export function dependentsFirst(messages: Message[]): Message[] {
  const byId = new Map(messages.map((message) => [message.id, message]));
  const waiters = new Map<string, number>();
  const count = (id: string, by: number) => waiters.set(id, (waiters.get(id) ?? 0) + by).get(id);
  for (const { unmet = [] } of messages) for (const id of unmet) count(id, 1);
  const ordered = messages.filter(({ id }) => !waiters.has(id));
  for (const { unmet = [] } of ordered)
    ordered.push(...unmet.flatMap((id) => (count(id, -1) === 0 && byId.get(id)) || []));
  return ordered;
}

/** Lets a message go when those that it comes after have succeeded, and fails it for as long as one has not. */
export class Dependencies {
  /** For each open message, the ids of those that wait for it. */
  private readonly waiters = new Map<string, Set<string>>();

  constructor(private readonly ledger: Ledger) {}

  start(): void {
    const { ledger } = this;
    ledger.changed.on(({ message, before }) => {
      const wasOpen = !!before && isOpen(before);
      if (isOpen(message) === wasOpen) return;
      if (wasOpen) return this.ended(message.id);
      for (const id of message.unmet ?? []) this.weigh(message.id, id);
      if (before) this.revive(ledger.store.failedAfter(message.id));
    });
    for (const { id, unmet = [] } of ledger.open()) for (const needed of unmet) this.weigh(id, needed);
    this.revive(ledger.store.failedAfter());
  }

  private ended(neededId: string): void {
    const waiters = this.waiters.get(neededId) ?? [];
    this.waiters.delete(neededId);
    for (const id of waiters) this.weigh(id, neededId);
  }

  private weigh(id: string, neededId: string): void {
    const { ledger } = this;
    const [message, needed] = [ledger.get(id), ledger.get(neededId)];
    if (message?.phase.is !== 'waiting') return;
    if (needed && isOpen(needed)) this.waiters.set(neededId, (this.waiters.get(neededId) ?? new Set<string>()).add(id));
    else if (needed && hasSucceeded(needed)) ledger.record(message, { type: 'met', id: neededId });
    else {
      const detail = `${neededId} ${needed ? `is ${stateOf(needed)}` : 'has no receipt any more'}`;
      ledger.record(message, { type: 'failed', reason: 'dependency', detail });
    }
  }

  private revive(failed: Message[]): void {
    const { ledger } = this;
    for (const message of failed.filter(failedOnDependency)) {
      if (brokenDependency(message, ledger)) continue;
      const { notBefore, expiresAt, looping } = message;
      ledger.record(message, { type: 'requeued', seq: ledger.nextSeq(), notBefore, expiresAt, looping });
    }
  }
}
