import { report } from './diagnostics.js';

/** setTimeout fires at once when given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function startTimer(ms: number, fire: () => void): NodeJS.Timeout {
  return setTimeout(fire, Math.min(ms, LONGEST_TIMER_MS));
}

/**
 * Waits until `subscribe` calls back, `ms` pass or `signal` aborts, then undoes the subscription.
 * It never rejects: the caller looks again at whatever it is waiting for.
 */
export function pause(ms: number, signal?: AbortSignal, subscribe?: Subscription): Promise<void> {
  if (signal?.aborted) return Promise.resolve();
  return new Promise((resolve) => {
    let unsubscribe: (() => void) | undefined;
    const wake = () =>
      queueMicrotask(() => {
        clearTimeout(timer);
        signal?.removeEventListener('abort', wake);
        unsubscribe?.();
        unsubscribe = undefined;
        resolve();
      });
    const timer = Number.isFinite(ms) ? startTimer(ms, wake) : undefined;
    signal?.addEventListener('abort', wake);
    unsubscribe = subscribe?.(wake);
  });
}

/** What `work` gives, or undefined once `ms` have passed. It is left running. */
export function within<T>(ms: number | undefined, work: Promise<T>): Promise<T | undefined> {
  if (ms === undefined) return work;
  return new Promise((resolve, reject) => {
    const timer = startTimer(ms, () => resolve(undefined));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Rejects as soon as `signal` is aborted. `work` is left to end by itself. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener('abort', abort);
    if (signal.aborted) abort();
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

const LONGEST_STRETCH_MS = 6;

/** For a long loop: the function returns a pause to await whenever the loop has gone on for a while without one. */
export function takingBreaks(now = () => performance.now()): () => Promise<void> | undefined {
  let since = now();
  return () => {
    if (now() - since < LONGEST_STRETCH_MS) return undefined;
    // One round of the event loop is too little for a request that has many steps. A timer alone is no round at all,
    // as Node reads no input for as long as two loops keep each other's timers due.
    return pause(2).then(async () => {
      await new Promise(setImmediate);
      since = now();
    });
  };
}

/** `items.map(each)`, with breaks in which the daemon's other work goes on. */
export async function mapWithBreaks<T, R>(items: Iterable<T>, each: (item: T, index: number) => R): Promise<R[]> {
  const results: R[] = [];
  const breakIfDue = takingBreaks();
  for (const item of items) {
    results.push(each(item, results.length));
    const due = breakIfDue();
    if (due) await due;
  }
  return results;
}

type Subscription = (wake: () => void) => () => void;

/** A subscription for `pause` that wakes on any of these. */
export const anyOf =
  (...subscriptions: Subscription[]): Subscription =>
  (wake) => {
    const stops = subscriptions.map((subscribe) => subscribe(wake));
    return () => stops.map((stop) => stop());
  };

export class Topic<Value = void> {
  private readonly listeners = new Set<(value: Value) => void>();

  /** Returns the function that stops listening. */
  readonly on = (listener: (value: Value) => void): (() => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  /** A listener that throws does not stop the others. */
  emit(value: Value): void {
    for (const listener of [...this.listeners]) {
      try {
        listener(value);
      } catch (error) {
        report('telling a listener', error);
      }
    }
  }
}

/** Runs the tasks that share a key one after another. */
export class KeyedMutex {
  private readonly last = new Map<string, Promise<unknown>>();

  run<T>(key: string, task: () => Promise<T>): Promise<T> {
    const result = (this.last.get(key) ?? Promise.resolve()).then(task);
    const release = () => void (this.last.get(key) === settled && this.last.delete(key));
    const settled: Promise<unknown> = result.then(release, release);
    this.last.set(key, settled);
    return result;
  }
}
