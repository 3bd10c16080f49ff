import { setMaxListeners } from 'node:events';
import { CsError } from '../protocol/errors.js';
import { Turnstile } from '../system/async.js';

/**
 * A link can die unnoticed at this end, so a resend may arrive while the first try still runs.
 * The first is then cancelled, and the resend starts once it has ended.
 */
export class Takeover {
  private readonly turnstile = new Turnstile();
  private readonly newest = new Map<string, AbortController>();

  async run(id: string, cancelled: AbortSignal, task: (signal: AbortSignal) => unknown): Promise<unknown> {
    const own = new AbortController();
    setMaxListeners(0, own.signal);
    cancelled.addEventListener('abort', () => own.abort(cancelled.reason));
    this.newest.get(id)?.abort(new CsError('interrupted', 'the caller went away'));
    this.newest.set(id, own);
    try {
      return await this.turnstile.run(id, async () => task(own.signal));
    } finally {
      if (this.newest.get(id) === own) this.newest.delete(id);
    }
  }
}
