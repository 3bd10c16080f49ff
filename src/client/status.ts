import { Disconnected } from '../protocol/frames.js';
import type { MethodName, Result } from '../protocol/methods/index.js';
import { randomId } from '../protocol/text.js';
import { PROTOCOL } from '../protocol/version.js';
import { currentCaller } from './caller.js';
import { Connection } from './connection.js';
import { dialIfRunning } from './dial.js';

/** Asks a daemon about itself without starting one. `untilGone` also waits for it to exit. */
export async function askRunningDaemon<M extends MethodName & `daemon.${string}`>(
  tmuxSocket: string,
  method: M,
  untilGone = false,
): Promise<Result<M> | undefined> {
  const socket = await dialIfRunning(tmuxSocket);
  if (!socket) return undefined;
  const gone = new Promise((resolve) => socket.once('close', resolve));
  const connection = new Connection(socket);
  try {
    const result = await connection.request({
      id: randomId(),
      method,
      params: {},
      caller: currentCaller(tmuxSocket),
      protocol: PROTOCOL,
    });
    if (untilGone) await gone;
    return result as Result<M>;
  } catch (error) {
    if (error instanceof Disconnected) return undefined;
    throw error;
  } finally {
    connection.close();
  }
}
