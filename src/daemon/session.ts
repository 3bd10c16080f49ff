import { once, setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import * as z from 'zod';
import { CsError, isCsError, toWireError } from '../protocol/errors.js';
import { type Request, readFrames, writeFrame } from '../protocol/frames.js';
import { report } from '../system/diagnostics.js';

const path = z
  .string()
  .max(4096)
  .regex(/^[^\0]*$/);

const clientFrame = z.union([
  z.object({ cancel: z.string() }),
  z.object({
    id: z.string().regex(/^[\w-]{1,64}$/),
    method: z.string(),
    params: z.unknown(),
    protocol: z.number(),
    builtAt: z.number().optional(),
    resent: z.boolean().optional(),
    node: z.string().optional(),
    caller: z.object({
      cwd: path,
      user: z.string().regex(/^\P{Cc}{1,200}$/u),
      workspace: path.optional(),
      inheritedWorkspace: path.optional(),
      tabId: z.string().optional(),
      pane: z.string().optional(),
      everywhere: z.boolean().optional(),
    }),
  }),
]);

/** The connection's side of one request. */
export interface Channel {
  signal: AbortSignal;
  connection: AbortSignal;
  emit(event: unknown): Promise<void>;
}

export type Dispatch = (request: Request, channel: Channel) => Promise<unknown>;

/** Serves one connection, on which any number of requests may be open at once. */
export function serve(socket: Socket, dispatch: Dispatch): void {
  const connection = new AbortController();
  const open = new Map<string, AbortController>();
  setMaxListeners(0, connection.signal);
  socket.setMaxListeners(0);
  socket.on('error', () => {});
  socket.on('close', () => {
    connection.abort();
    for (const call of open.values()) call.abort(new CsError('interrupted', 'the caller went away'));
  });

  async function answer(request: Request): Promise<void> {
    const { id } = request;
    const call = new AbortController();
    open.set(id, call);
    const emit = async (event: unknown) => {
      if (!writeFrame(socket, { id, event })) await once(socket, 'drain', { signal: call.signal }).catch(() => {});
    };
    try {
      const result = await dispatch(request, { signal: call.signal, connection: connection.signal, emit });
      writeFrame(socket, { id, result: result ?? null });
    } catch (error) {
      if (!isCsError(error)) report(`${request.method} failed`, error);
      writeFrame(socket, { id, error: toWireError(error) });
    } finally {
      if (open.get(id) === call) open.delete(id);
    }
  }

  readFrames(socket, (raw) => {
    const frame = clientFrame.safeParse(raw).data;
    if (!frame) socket.destroy();
    else if ('cancel' in frame) open.get(frame.cancel)?.abort(new CsError('interrupted', 'cancelled by the caller'));
    else void answer(frame);
  });
}
