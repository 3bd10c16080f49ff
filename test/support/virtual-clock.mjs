import { setImmediate } from 'node:timers/promises';

/** A clock that jumps to each timer, so that a minute's rules are tested in milliseconds. */
export class VirtualClock {
  #now = 0;
  #timers = [];

  now = () => this.#now;
  wall = () => 1_800_000_000_000 + Math.floor(this.#now);

  pause = (ms, signal) =>
    new Promise((resolve) => {
      if (signal?.aborted) return resolve();
      signal?.addEventListener('abort', resolve, { once: true });
      this.after(ms, () => {
        signal?.removeEventListener('abort', resolve);
        resolve();
      });
    });

  after(ms, fire) {
    const at = this.#now + ms;
    this.#timers.splice(this.#timers.findLastIndex((timer) => timer.at <= at) + 1, 0, { at, fire });
  }

  /** Runs everything that falls due in the next `ms`, or until `done`. */
  async run(ms, done = () => false) {
    const end = this.#now + ms;
    for (await setImmediate(); this.#timers[0]?.at <= end && !done(); await setImmediate()) {
      const { at, fire } = this.#timers.shift();
      this.#now = at;
      fire();
    }
  }
}
