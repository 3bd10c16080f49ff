import { type Notice, noticeOf } from './notice.js';

/** What a person has confirmed and the daemon has not yet done. Closing the connection would abandon it. */
export class PendingChanges {
  private readonly outcomes = new Set<Promise<Notice | undefined>>();

  /** Returns `change`, whose failure the caller still shows on its own screen. */
  add<T>(change: Promise<T>, noticeFor?: (result: T) => Notice | undefined): Promise<T> {
    const outcome = change.then((result) => noticeFor?.(result), noticeOf);
    this.outcomes.add(outcome);
    void outcome.then(() => this.outcomes.delete(outcome));
    return change;
  }

  /** Waits for those that are under way, and says how they ended. */
  async finish(): Promise<Notice[]> {
    return (await Promise.all(this.outcomes)).filter((notice) => notice !== undefined);
  }
}
