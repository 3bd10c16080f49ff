import { KeyedMutex } from '../base/system/async.js';
import { stoppable } from '../base/system/stoppable.js';
import { CsError } from '../protocol/errors.js';
import type { Call } from '../protocol/handlers.js';

/**
 * A link can die unnoticed at this end, so a resend may arrive while the first try still runs.
 * The first is then cancelled, and the resend starts once it has ended.
 */
export class Resends {
  private readonly mutex = new KeyedMutex();
  private readonly newest = new Map<string, AbortController>();

  async run(key: string, outer: Call<unknown>, task: (call: Call<unknown>) => Promise<unknown>): Promise<unknown> {
    const { call, stop } = stoppable(outer);
    this.newest.get(key)?.abort(new CsError('interrupted', 'the caller went away'));
    this.newest.set(key, stop);
    try {
      return await this.mutex.run(key, () => task(call));
    } finally {
      if (this.newest.get(key) === stop) this.newest.delete(key);
    }
  }
}
