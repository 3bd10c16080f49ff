import { once, setMaxListeners } from 'node:events';
import type { Socket } from 'node:net';
import * as z from 'zod';
import { pause, Topic } from '../base/system/async.js';
import { report } from '../base/system/diagnostics.js';
import { CsError, isCsError, toWireError } from '../protocol/errors.js';
import { LinkCut, type Peer, type Request, readFrames, writeFrame } from '../protocol/frames.js';
import type { Dispatch } from '../protocol/handlers.js';

/** How many events of one request may be on a link before its handler waits. */
const EVENTS_AHEAD = 16;
const MOST_OPEN_FOR_GUEST = 256;

const path = z
  .string()
  .max(4096)
  .regex(/^[^\0]*$/);

const clientFrame = z.union([
  z.object({
    id: z.string().regex(/^[\w-]{1,64}$/),
    method: z.string().max(100),
    params: z.unknown(),
    protocol: z.number(),
    builtAt: z.number().optional(),
    resent: z.boolean().optional(),
    expiresAt: z.number().optional(),
    node: z.string().optional(),
    caller: z.object({
      cwd: path,
      user: z.string().regex(/^\P{Cc}{1,200}$/u),
      workspace: path.optional(),
      inheritedWorkspace: path.optional(),
      tabId: z.string().optional(),
      pane: z.string().optional(),
      everywhere: z.boolean().optional(),
      anyNode: z.boolean().optional(),
      sshAgent: path.optional(),
      isAgent: z.boolean().optional(),
    }),
  }),
  z.object({ cancel: z.string() }),
  z.object({ passed: z.string() }),
  z.object({ peer: z.object({ guest: z.object({ name: z.string(), key: z.string() }).optional() }) }),
]);

/** Serves one connection, on which any number of requests may be open at once. */
export function serve(socket: Socket, dispatch: Dispatch): void {
  const connection = new AbortController();
  const open = new Set<AbortController>();
  const byId = new Map<string, { call: AbortController; passed: Topic }>();
  let peer: Peer | undefined;
  let frames = 0;
  setMaxListeners(0, connection.signal);
  socket.setMaxListeners(0);
  socket.on('error', () => {});
  socket.on('close', () => {
    connection.abort();
    for (const call of open) call.abort(new CsError('interrupted', 'the caller went away'));
  });

  async function answer(request: Request): Promise<void> {
    const { id } = request;
    const call = new AbortController();
    const passed = new Topic();
    let ahead = 0;
    passed.on(() => ahead--);
    setMaxListeners(0, call.signal);
    open.add(call);
    byId.set(id, { call, passed });
    const emit = async (event: unknown) => {
      if (peer) ahead++;
      if (!writeFrame(socket, { id, event })) await once(socket, 'drain', { signal: call.signal }).catch(() => {});
      while (ahead >= EVENTS_AHEAD && !call.signal.aborted)
        await pause(Number.POSITIVE_INFINITY, call.signal, passed.on);
    };
    try {
      if (peer?.guest && open.size > MOST_OPEN_FOR_GUEST)
        throw new CsError('failed', `a guest may have ${MOST_OPEN_FOR_GUEST} requests open; let some end first`);
      const result = await dispatch(request, { signal: call.signal, connection: connection.signal, emit, peer });
      writeFrame(socket, { id, result: result ?? null });
    } catch (error) {
      if (error instanceof LinkCut) return void writeFrame(socket, { id, cut: error.message });
      if (!isCsError(error)) report(`${request.method} failed`, error);
      writeFrame(socket, { id, error: toWireError(error) });
    } finally {
      open.delete(call);
      if (byId.get(id)?.call === call) byId.delete(id);
      holdBackUnlessRead();
    }
  }

  /** Answers that nobody reads would otherwise pile up in the daemon. */
  function holdBackUnlessRead(): void {
    if (socket.writableNeedDrain && !socket.isPaused()) socket.pause().once('drain', () => socket.resume());
  }

  readFrames(socket, (raw) => {
    const frame = clientFrame.safeParse(raw).data;
    frames++;
    if (!frame || ('peer' in frame && frames > 1)) socket.destroy();
    else if ('peer' in frame) peer = frame.peer;
    else if ('passed' in frame) byId.get(frame.passed)?.passed.emit();
    else if ('cancel' in frame)
      byId.get(frame.cancel)?.call.abort(new CsError('interrupted', 'cancelled by the caller'));
    else void answer(frame);
  });
}
