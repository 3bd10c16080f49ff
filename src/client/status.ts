import { pause } from '../base/system/async.js';
import { CsError } from '../protocol/errors.js';
import { Disconnected } from '../protocol/frames.js';
import type { MethodName, Result } from '../protocol/methods/index.js';
import { randomId } from '../protocol/text.js';
import { currentCaller } from './caller.js';
import { Connection } from './connection.js';
import { dialIfRunning } from './dial.js';

/** A daemon answers these from memory. */
export const ANSWER_PATIENCE_MS = 4000;
/** Longer than a stopping daemon waits for a delivery in progress. */
const SHUTDOWN_WAIT_MS = 12_000;

/**
 * Asks a daemon about itself without starting one. `untilGone` also waits for it to exit.
 * It fails with `timeout` when the daemon does not do its part.
 */
export async function askRunningDaemon<M extends MethodName & `daemon.${string}`>(
  tmuxSocket: string,
  method: M,
  untilGone = false,
): Promise<Result<M> | undefined> {
  const socket = await dialIfRunning(tmuxSocket);
  if (!socket) return undefined;
  const gone = new AbortController();
  socket.once('close', () => gone.abort());
  const connection = new Connection(socket);
  const signal = AbortSignal.timeout(ANSWER_PATIENCE_MS);
  try {
    // Every daemon serves protocol 1, so that any cs can see and stop it.
    const request = { id: randomId(), method, params: {}, caller: currentCaller(tmuxSocket), protocol: 1 };
    const result = await connection.request(request, { signal });
    if (untilGone) await pause(SHUTDOWN_WAIT_MS, gone.signal);
    if (untilGone && !gone.signal.aborted) throw new CsError('timeout', 'the daemon does not leave');
    return result as Result<M>;
  } catch (error) {
    if (error instanceof Disconnected) return undefined;
    throw error === signal.reason ? new CsError('timeout', 'the daemon does not answer') : error;
  } finally {
    connection.close();
  }
}
