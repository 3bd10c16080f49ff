import { setMaxListeners } from 'node:events';
import type { Call } from '../../protocol/handlers.js';
import { pause } from './async.js';

/** The same call, with a second way to end it. From then on it emits nothing, and waits for no reader. */
export function stoppable(outer: Call<unknown>): { call: Call<unknown>; stop: AbortController } {
  const stop = new AbortController();
  const { signal } = stop;
  setMaxListeners(0, signal);
  if (outer.signal.aborted) stop.abort(outer.signal.reason);
  outer.signal.addEventListener('abort', () => stop.abort(outer.signal.reason));
  const emit = (event: unknown) =>
    pause(Number.POSITIVE_INFINITY, signal, (wake) => {
      outer.emit(event).then(wake, (error) => stop.abort(error));
      return () => {};
    });
  return { call: { ...outer, signal, emit }, stop };
}
