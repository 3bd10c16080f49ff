import { pause } from './async.js';

/** Time, as the queue sees it. A test passes one that it moves by hand. */
export interface Clock {
  /** Milliseconds that only go forward. For how long something has lasted. */
  now(): number;
  /** Epoch milliseconds. For what is stored, shown, or compared with an agent's own times. */
  wall(): number;
  pause: typeof pause;
}

export const systemClock: Clock = { now: () => performance.now(), wall: () => Date.now(), pause };
